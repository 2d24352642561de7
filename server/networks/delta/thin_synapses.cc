#include "networks/delta/thin_synapses.h"

#include "networks/delta/algebra.h"

namespace engram::networks {
namespace {

// x·gains, with a row for each of the states that `state(i)` gives.
template <typename StateOf>
Dense Projections(const Solution& factors, Index count, StateOf state) {
  Dense inputs(count, factors.gains->rows);
  for (Index c = 0; c < count; ++c) {
    for (Index i = 0; i < inputs.cols(); ++i) inputs(c, i) = state(c)[i];
  }
  if (count == 1) return inputs.row(0) * ViewOf(*factors.gains);
  Dense projections = Dense::Zero(count, factors.gains->columns);
  AddProduct(projections, 1, inputs, false, ViewOf(*factors.gains));
  return projections;
}

// What scaling the diagonal takes from the net input of each unit, if that is +1.
Eigen::VectorXd Losses(const Solution& factors, double diagonal) {
  return (1 - diagonal) *
         ViewOf(factors.weights).cwiseProduct(ViewOf(*factors.gains)).rowwise().sum();
}

// The net inputs, with a row for each state.
template <typename StateOf>
Dense Nets(const Solution& factors, double diagonal, Index count, StateOf state) {
  Dense columns = Dense::Zero(factors.weights.rows, count);
  AddProduct(columns, 1, ViewOf(factors.weights), false,
             Dense(Projections(factors, count, state).transpose()));
  if (diagonal != 1) {
    const Eigen::VectorXd losses = Losses(factors, diagonal);
    for (Index j = 0; j < columns.rows(); ++j) {
      for (Index c = 0; c < count; ++c) columns(j, c) -= losses[j] * state(c)[j];
    }
  }
  return columns.transpose();
}

}  // namespace

void ThinSynapses::Fire(std::span<CueStep* const> jobs, const Rule& rule) const {
  const Dense nets = Nets(factors_, rule.diagonal, jobs.size(),
                          [&](Index c) -> const State& { return jobs[c]->input; });
  for (size_t c = 0; c < jobs.size(); ++c) {
    State& output = jobs[c]->output;
    jobs[c]->changed = SettleAll({nets.row(c).data(), output.width}, rule.tie, output);
  }
}

void ThinSynapses::Sweep(std::span<CueStep* const> jobs, const Rule& rule) const {
  const auto weights = ViewOf(factors_.weights);
  const auto gains = ViewOf(*factors_.gains);
  const Eigen::VectorXd losses = Losses(factors_, rule.diagonal);
  Dense projections =
      Projections(factors_, jobs.size(), [&](Index c) -> const State& { return jobs[c]->output; });
  for (Index unit = 0; unit < weights.rows(); ++unit) {
    const size_t w = unit / 64;
    if (unit % 1024 == 1023 && rule.cancelled()) return;
    for (size_t c = 0; c < jobs.size(); ++c) {
      State& state = jobs[c]->output;
      const int before = state[unit];
      bits::Signs signs;
      AddSign(unit, weights.row(unit).dot(projections.row(c)) - losses[unit] * before, signs);
      const uint64_t bit = state.free[w] & uint64_t{1} << (unit % 64);
      if (!state.Set(w, state.word(w).After(signs, rule.tie, bit))) continue;
      projections.row(c) += (state[unit] - before) * gains.row(unit);
      jobs[c]->changed = true;
    }
  }
}

std::vector<double> ThinSynapses::NetInputs(const State& input, double diagonal) const {
  const Dense nets = Nets(factors_, diagonal, 1, [&](Index) -> const State& { return input; });
  return {nets.data(), nets.data() + nets.size()};
}

std::vector<double> ThinSynapses::Weights(uint32_t input) const {
  const Eigen::VectorXd row =
      ViewOf(factors_.weights) * ViewOf(*factors_.gains).row(input).transpose();
  return {row.begin(), row.end()};
}

}  // namespace engram::networks
