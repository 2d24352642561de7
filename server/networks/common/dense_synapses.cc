#include "networks/common/dense_synapses.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "networks/kernels/dense.h"
#include "search/common/parallel.h"

namespace engram::networks {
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
void DenseSynapses::Estimate(std::span<CueStep* const> jobs, std::span<const int32_t> self) const {
  for (CueStep* job : jobs) {
    job->memo.resize(totals_.size());
    std::ranges::copy(totals_, job->memo.begin());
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
        for (CueStep* job : jobs) {
          int32_t* sums = &job->memo[strip * kStripColumns];
          bits::AddStripRows(rows, job->input.ones[w], 0, 2, sums);
          const uint64_t silent = inside & ~Active(job->input)[w];
          if (silent != 0) bits::AddStripRows(rows, silent, 0, 1, sums);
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

void DenseSynapses::Fire(std::span<CueStep* const> jobs, const Rule& rule) const {
  Estimate(jobs, SelfWeights(rule.diagonal));
  for (CueStep* job : jobs) {
    if (rule.cancelled()) return;
    for (size_t w = 0; w < job->output.words(); ++w) {
      bits::Signs signs = bits::SignsBeyond(&job->memo[w * 64], &margins_[w * 64]);
      const uint64_t open = job->output.free[w] & ~(signs.above | signs.below);
      ForEachOne({&open, 1}, [&](size_t i) {
        AddSign(i, NetInput(job->input, w * 64 + i, rule.diagonal), signs);
      });
      job->changed |= job->output.Settle(w, signs, rule.tie);
    }
  }
}

// The units of the word feel each change at once, and all others when the word is done.
void DenseSynapses::SweepWord(size_t word, std::span<const int32_t> self, const Rule& rule,
                              CueStep& job) const {
  const size_t first = word * 64;
  const uint64_t free = job.output.free[word];
  const Word before = job.output.word(word);
  const Tie tie = rule.tie;
  Word now = before;
  bits::Signs signs = bits::SignsBeyond(&job.memo[first], &margins_[first]);
  // Those that are not known to have the sign of their state.
  const auto restless = [&] {
    return free & ~(now.known & ((signs.above & now.ones) | (signs.below & ~now.ones)));
  };
  uint64_t ahead = restless();
  if (ahead == 0) return;

  const int16_t* couplings = &rounded_[first / kStripColumns * strip_size_ + first % kStripColumns];
  alignas(64) std::array<int32_t, 64> sums;
  std::memcpy(sums.data(), &job.memo[first], sizeof(sums));
  while (ahead != 0) {
    const size_t i = std::countr_zero(ahead);
    const size_t unit = first + i;
    const uint64_t bit = ahead & -ahead;
    if (((signs.above | signs.below) & bit) == 0) {
      job.output.Set(word, now);
      AddSign(i, NetInput(job.output, unit, rule.diagonal), signs);
    }
    now = now.After(signs, tie, bit);
    const int change = now[i] - before[i];
    job.memo[unit] += change * self[unit];
    signs =
        bits::SignsAfter(couplings + unit * kStripColumns, change, sums.data(), &margins_[first]);
    ahead = restless() & ~(bit | (bit - 1));
  }
  job.output.Set(word, now);
  job.changed |= (now ^ before) != 0;
  // A unit is 2 * one - known.
  for (size_t strip = 0; strip < strips_; ++strip) {
    const int16_t* rows = &rounded_[strip * strip_size_ + first * kStripColumns];
    int32_t* nets = &job.memo[strip * kStripColumns];
    bits::AddStripRows(rows, now.ones & ~before.ones, before.ones & ~now.ones, 2, nets);
    if (now.known == before.known) continue;
    bits::AddStripRows(rows, now.known & ~before.known, before.known & ~now.known, -1, nets);
  }
}

// The estimates are integers, so following the changes leaves them as a fresh sum would. All cues
// take a word in turn, while its weights are in the cache.
void DenseSynapses::Sweep(std::span<CueStep* const> jobs, const Rule& rule) const {
  const std::vector<int32_t> self = SelfWeights(rule.diagonal);
  if (jobs.front()->steps == 0) Estimate(jobs, self);
  for (size_t word = 0; word < WordsFor(weights_.rows); ++word) {
    if (word % 64 == 63 && rule.cancelled()) return;
    for (CueStep* job : jobs) SweepWord(word, self, rule, *job);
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

}  // namespace engram::networks
