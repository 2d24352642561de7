#include "networks/naive_network.h"

#include <Eigen/QR>
#include <cmath>
#include <set>
#include <tuple>

namespace engram::networks {
namespace {

Table Learn(Model model, const Eigen::MatrixXd& s, const Eigen::MatrixXd& t) {
  Eigen::MatrixXd w = s.transpose() * t;
  if (model == Model::kWillshaw) w = w.cwiseMin(1);
  if (model == Model::kDelta && s.rows() > 0) {
    Eigen::CompleteOrthogonalDecomposition<Eigen::MatrixXd> pseudoinverse;
    w = pseudoinverse.setThreshold(1e-10).compute(s).solve(t);
  }
  Table table;
  for (const auto& row : w.rowwise()) table.emplace_back(row.begin(), row.end());
  return table;
}

char Fire(double net, Tie tie, char before) {
  if (net != 0) return net > 0 ? '1' : '0';
  return tie == Tie::kLow ? '0' : tie == Tie::kHigh ? '1' : tie == Tie::kUnknown ? '?' : before;
}

}  // namespace

NaiveNetwork::NaiveNetwork(const MemorySpec& spec, const std::vector<Pair>& items)
    : spec_(spec), binary_(spec.model == Model::kWillshaw || spec.coding == Coding::kBinary) {
  Eigen::MatrixXd s(items.size(), spec.key_bits);
  Eigen::MatrixXd t(items.size(), spec.value_bits);
  for (size_t p = 0; p < items.size(); ++p) {
    for (size_t i = 0; i < spec.key_bits; ++i) s(p, i) = Number(items[p].key[i]);
    for (size_t j = 0; j < spec.value_bits; ++j) t(p, j) = Number(items[p].value[j]);
  }
  forward_ = Learn(spec.model, s, spec.hetero() ? t : s);
  if (spec.hetero()) backward_ = Learn(spec.model, t, s);
}

double NaiveNetwork::Number(char bit) const {
  if (bit == '1') return 1;
  return bit == '0' && !binary_ ? -1 : 0;
}

double NaiveNetwork::NetInput(const Table& weights, const std::string& input, size_t unit,
                              double diagonal) const {
  double net = 0;
  for (size_t i = 0; i < input.size(); ++i) {
    net += Number(input[i]) * weights[i][unit] * (i == unit ? diagonal : 1);
  }
  return std::abs(net) <= 1e-7 ? 0 : net;
}

Step NaiveNetwork::Advance(const Question& question, Layer layer, const Pair& cue,
                           Pair& state) const {
  const QueryOptions& options = question.options;
  const bool hetero = spec_.hetero();
  const bool completes = question.call == QueryCall::kComplete;
  const Tie tie = options.tie.value_or(completes            ? Tie::kKeep
                                       : hetero && !binary_ ? Tie::kUnknown
                                                            : Tie::kLow);
  const double diagonal = options.diagonal.value_or(!completes || hetero           ? 1
                                                    : spec_.model == Model::kDelta ? 0.15
                                                                                   : 0);
  const bool back = hetero && layer == Layer::kKey;
  const bool async = completes && !hetero && options.update != Update::kSync;
  const Table& weights = back ? backward_ : forward_;
  const std::string before = back ? state.value : state.key;
  const std::string& given = layer == Layer::kKey ? cue.key : cue.value;
  std::string& units = layer == Layer::kKey ? state.key : state.value;

  Step step{layer};
  for (size_t j = 0; j < units.size(); ++j) {
    const double net = NetInput(weights, async ? units : before, j, diagonal);
    step.net_inputs.push_back(net);
    if (spec_.model == Model::kWillshaw) {
      units[j] = net == std::ranges::count(before, '1') ? '1' : '0';
    } else if (!options.clamp || given[j] == '?') {
      units[j] = Fire(net, tie, units[j]);
    }
  }
  for (size_t j = 0; j < units.size(); ++j) {
    step.energy -= Number(units[j]) *
                   (hetero ? step.net_inputs[j] : NetInput(weights, units, j, diagonal) / 2);
  }
  step.state = PatternOf(units);
  return step;
}

Output NaiveNetwork::Ask(const Question& question, Pair cue) const {
  if (cue.key.empty()) cue.key.assign(spec_.key_bits, '?');
  if (cue.value.empty()) cue.value.assign(spec_.value_bits, '?');
  const char* heard = spec_.model == Model::kWillshaw ? "1" : "01";
  const bool has_key = cue.key.find_first_of(heard) != std::string::npos;
  if (!has_key && cue.value.find_first_of(heard) == std::string::npos) return {};

  Output output;
  Pair state = cue;
  Layer layer = spec_.hetero() && has_key ? Layer::kValue : Layer::kKey;
  if (question.call == QueryCall::kRecall) {
    output.trace.push_back(Advance(question, layer, cue, state));
    (spec_.hetero() ? output.value : output.key) = output.trace[0].state;
    return output;
  }
  std::set<std::tuple<std::string, std::string, Layer>> seen;
  while (!output.stop) {
    seen.emplace(state.key, state.value, layer);
    const Pair before = state;
    output.trace.push_back(Advance(question, layer, cue, state));
    if (spec_.hetero()) layer = layer == Layer::kKey ? Layer::kValue : Layer::kKey;
    ++output.steps;
    if (before.key == state.key && before.value == state.value &&
        output.steps >= (spec_.hetero() ? 2 : 1)) {
      output.stop = Stop::kStable;
    } else if (seen.contains({state.key, state.value, layer})) {
      output.stop = Stop::kCycle;
    } else if (output.steps == question.options.max_steps.value_or(100)) {
      output.stop = Stop::kStepLimit;
    }
  }
  output.key = PatternOf(state.key);
  output.value = PatternOf(state.value);
  return output;
}

}  // namespace engram::networks
