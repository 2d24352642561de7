#include "models/dense_synapses.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "bits/dense.h"
#include "bits/parallel.h"
#include "models/dynamics.h"

namespace engram::models {
namespace {

using bits::kStripColumns;

size_t StripsFor(size_t outputs) { return (outputs + kStripColumns - 1) / kStripColumns; }

}  // namespace

DenseSynapses::DenseSynapses(Matrix weights, Coding coding, bool recurrent)
    : weights_(std::move(weights)),
      coding_(coding),
      recurrent_(recurrent),
      strips_(StripsFor(weights_.rows)),
      strip_size_(weights_.columns * kStripColumns),
      rounded_(strips_ * strip_size_),
      totals_(strips_ * kStripColumns),
      margins_(totals_.size()),
      diagonal_(recurrent ? totals_.size() : 0) {
  bits::ParallelFor(strips_, GrainFor(2 * strip_size_), [&](size_t begin, size_t end) {
    for (size_t strip = begin; strip < end; ++strip) RoundStrip(strip);
  });
}

size_t DenseSynapses::Bytes(size_t inputs, size_t outputs) {
  return inputs * outputs * sizeof(double) +
         StripsFor(outputs) * kStripColumns * (inputs * sizeof(int16_t) + 16);
}

void DenseSynapses::RoundStrip(size_t strip) {
  constexpr size_t kLine = 32;  // units whose weights from one input fill a cache line
  const size_t inputs = weights_.columns;
  bits::Buffer<int16_t> rows(kLine * inputs);
  for (size_t first = 0; first < kStripColumns; first += kLine) {
    for (size_t k = 0; k < kLine; ++k) {
      const size_t unit = strip * kStripColumns + first + k;
      if (unit >= weights_.rows) {
        std::fill_n(&rows[k * inputs], inputs, 0);
        continue;
      }
      const bits::Rounding rounding =
          bits::RoundWeights(weights_[unit], inputs, recurrent_ ? unit : inputs, &rows[k * inputs]);
      totals_[unit] = -rounding.sum;
      // One more for the rounding of the diagonal, and one for that of this bound.
      margins_[unit] = static_cast<int32_t>(rounding.error + kTolerance * rounding.scale) + 2;
      if (recurrent_) diagonal_[unit] = weights_[unit][unit] * rounding.scale;
    }
    for (size_t i = 0; i < inputs; ++i) {
      int16_t* line = &rounded_[strip * strip_size_ + i * kStripColumns + first];
      for (size_t k = 0; k < kLine; ++k) line[k] = rows[k * inputs + i];
    }
  }
}

std::vector<int32_t> DenseSynapses::SelfWeights(double diagonal) const {
  std::vector<int32_t> self(diagonal_.size());
  for (size_t j = 0; j < self.size(); ++j) self[j] = static_cast<int32_t>(diagonal * diagonal_[j]);
  return self;
}

// A net input is twice the weights from the 1s, plus those from the silent units, less all of them.
void DenseSynapses::Estimate(std::span<Job* const> jobs, std::span<const int32_t> self) const {
  for (Job* job : jobs) {
    job->memo.assign(totals_.begin(), totals_.end());
    if (!recurrent_) continue;
    bits::AddSigned(self.data(), job->input.ones, Active(job->input), job->input.words(),
                    job->memo.data());
  }
  const size_t grain = GrainFor(jobs.size() * strip_size_ / 64);
  bits::ParallelFor(strips_, grain, [&](size_t begin, size_t end) {
    for (size_t strip = begin; strip < end; ++strip) {
      for (size_t w = 0; w < WordsFor(weights_.columns); ++w) {
        const int16_t* rows = &rounded_[strip * strip_size_ + w * 64 * kStripColumns];
        const uint64_t inside = WordMask(weights_.columns, w);
        for (Job* job : jobs) {
          int32_t* sums = &job->memo[strip * kStripColumns];
          bits::AddStripRows(rows, job->input.ones[w], 2, sums);
          bits::AddStripRows(rows, inside & ~Active(job->input)[w], 1, sums);
        }
      }
    }
  });
}

double DenseSynapses::NetInput(const State& input, size_t unit, double diagonal) const {
  const double net = bits::SignedSum(weights_[unit], weights_.columns, input.ones, Active(input));
  if (diagonal == 1 || !TestBit(Active(input), unit)) return net;
  return net - (1 - diagonal) * weights_[unit][unit] * input[unit];
}

void DenseSynapses::Decide(const State& input, size_t unit, double diagonal,
                           bits::Signs& signs) const {
  const double net = NetInput(input, unit, diagonal);
  signs.above |= static_cast<uint64_t>(net > kTolerance) << (unit % 64);
  signs.below |= static_cast<uint64_t>(net < -kTolerance) << (unit % 64);
}

void DenseSynapses::Fire(std::span<Job* const> jobs, const Rule& rule) const {
  Estimate(jobs, SelfWeights(rule.diagonal));
  for (Job* job : jobs) {
    if (rule.cancelled()) return;
    for (size_t w = 0; w < job->output.words(); ++w) {
      bits::Signs signs = bits::SignsBeyond(&job->memo[w * 64], &margins_[w * 64]);
      const uint64_t open = job->output.free[w] & ~(signs.above | signs.below);
      ForEachOne({&open, 1},
                 [&](size_t i) { Decide(job->input, w * 64 + i, rule.diagonal, signs); });
      job->changed |= job->output.Settle(w, signs, rule.tie);
    }
  }
}

// The estimates are integers, so following each change leaves them as a fresh sum would.
void DenseSynapses::Sweep(std::span<Job* const> jobs, const Rule& rule) const {
  const std::vector<int32_t> self = SelfWeights(rule.diagonal);
  if (jobs.front()->steps == 0) Estimate(jobs, self);
  for (Job* job : jobs) {
    State& state = job->output;
    for (size_t w = 0; w < state.words(); ++w) {
      for (uint64_t ahead = state.free[w]; ahead != 0;) {
        bits::Signs signs = bits::SignsBeyond(&job->memo[w * 64], &margins_[w * 64]);
        const uint64_t open = ~(signs.above | signs.below);
        const uint64_t restless = ahead & (open | state.Unsettled(w, signs, rule.tie));
        if (restless == 0) break;
        const uint64_t bit = restless & -restless;
        const size_t unit = w * 64 + std::countr_zero(restless);
        ahead &= ~(bit | (bit - 1));
        if ((open & bit) != 0) Decide(state, unit, rule.diagonal, signs);
        const int before = state[unit];
        if (!state.Settle(w, signs, rule.tie, bit)) continue;
        const int change = state[unit] - before;
        bits::AddStripedRow(&rounded_[unit * kStripColumns], strip_size_, strips_, change,
                            job->memo.data());
        job->memo[unit] += change * self[unit];
        job->changed = true;
      }
    }
    if (rule.cancelled()) return;
  }
}

std::vector<double> DenseSynapses::NetInputs(const State& input, double diagonal) const {
  std::vector<double> nets(weights_.rows);
  for (size_t j = 0; j < nets.size(); ++j) nets[j] = NetInput(input, j, diagonal);
  return nets;
}

std::vector<double> DenseSynapses::Weights(uint32_t input) const {
  std::vector<double> row(weights_.rows);
  for (size_t j = 0; j < row.size(); ++j) row[j] = weights_[j][input];
  return row;
}

}  // namespace engram::models
