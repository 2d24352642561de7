#include "models/factored_synapses.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>

#include "bits/dense.h"
#include "bits/overlaps.h"
#include "bits/parallel.h"
#include "models/dynamics.h"
#include "models/matrix.h"

namespace engram::models {
namespace {

using bits::kBlockItems;
using bits::kSliceWords;

// An odd number of cache lines, so that one block of all rows spreads over the cache's sets.
size_t RowStride(uint32_t width) { return bits::PaddedWords(width) | kSliceWords; }

size_t WordsInBlock(const State& state, size_t block) {
  return std::min(kSliceWords, state.words() - block * kSliceWords);
}

}  // namespace

Shelf::Shelf(std::span<const uint64_t* const> patterns, uint32_t width, bool recurrent)
    : stride(RowStride(width)),
      rows(2 * patterns.size() * stride, 0),
      bundle(WordsFor(width) * bits::kBundleStride, 0) {
  for (size_t i = 0; i < patterns.size(); ++i) {
    for (size_t w = 0; w < WordsFor(width); ++w) {
      rows[2 * i * stride + w] = patterns[i][w];
      rows[(2 * i + 1) * stride + w] = ~patterns[i][w];
      bits::PutInBundle(bundle.data(), i, w, patterns[i][w]);
    }
  }
  if (!recurrent) return;
  const bits::Buffer<uint64_t> words = Columns(patterns, width);
  columns.resize(bundle.size());
  for (size_t unit = 0; unit < words.size(); ++unit) {
    bits::PutInBundle(columns.data(), unit % 64, unit / 64, words[unit]);
  }
}

size_t Shelf::Bytes(uint32_t width) {
  return 64 * sizeof(uint64_t) * (2 * RowStride(width) + 2 * WordsFor(width) + 2);
}

FactoredSynapses::FactoredSynapses(const Shelves& from, uint32_t inputs, const Shelves& to,
                                   uint32_t outputs, size_t items, Coding coding)
    : from_(from), inputs_(inputs), outputs_(outputs), items_(items), coding_(coding) {
  table_.reserve(2 * items + 1);
  table_.push_back(bits::ZeroRow());
  for (const auto& shelf : to) {
    for (size_t at = 0; at < shelf->rows.size(); at += shelf->stride) {
      table_.push_back(&shelf->rows[at]);
    }
    columns_.push_back(shelf->columns.data());
  }
}

void FactoredSynapses::Overlaps(const State& input, bits::Buffer<int32_t>& overlaps) const {
  // In 0/1 only the cue's 1s count, and each adds (±1 + 1) / 2.
  const bool binary = coding_ == Coding::kBinary;
  overlaps.assign(from_.size() * 64, binary ? bits::CountOnes({input.ones, input.words()}) : 0);
  bits::ParallelFor(from_.size(), GrainFor(inputs_ / 8), [&](size_t begin, size_t end) {
    for (size_t s = begin; s < end; ++s) {
      bits::AddOverlaps(from_[s]->bundle.data(), input.ones, binary ? input.ones : input.known,
                        input.words(), 1, &overlaps[s * 64]);
    }
  });
  std::fill(overlaps.begin() + items_, overlaps.end(), 0);
  if (!binary) return;
  for (int32_t& overlap : overlaps) overlap /= 2;
}

int32_t FactoredSynapses::TwiceDiagonalLoss(double diagonal) const {
  const double loss = (1 - diagonal) * items_;
  return static_cast<int32_t>(std::floor(loss + kTolerance) + std::ceil(loss - kTolerance));
}

// A column's sum s counts the weight that votes for 1, so its net input is 2s - total.
void FactoredSynapses::BlockSigns(const bits::Planes& planes, int32_t total, int32_t twice_loss,
                                  const State& state, size_t block,
                                  std::span<bits::Signs> signs) const {
  if (coding_ == Coding::kBinary) total = 0;
  const size_t first = block * kSliceWords;
  const size_t words = WordsInBlock(state, block);
  std::fill(signs.begin(), signs.end(), bits::Signs());
  for (const int x : {0, 1, -1}) {
    std::array<uint64_t, kSliceWords> units;
    uint64_t any = 0;
    for (size_t i = 0; i < words; ++i) {
      const uint64_t ones = state.ones[first + i];
      const uint64_t known = twice_loss == 0 ? 0 : state.known[first + i];
      any |= units[i] = x == 0 ? ~known : known & (x > 0 ? ones : ~ones);
    }
    if (any == 0) continue;
    const int64_t level = 2 * int64_t{total} + x * twice_loss;  // 4s at a net input of 0
    std::array<uint64_t, kSliceWords> above;
    std::array<uint64_t, kSliceWords> not_below;
    planes.AtLeast((level >> 2) + 1, above.data());
    planes.AtLeast((level + 3) >> 2, not_below.data());
    for (size_t i = 0; i < words; ++i) {
      signs[i].above |= units[i] & above[i];
      signs[i].below |= units[i] & ~not_below[i];
    }
    if (twice_loss == 0) return;
  }
}

// In 0/1 each unit has a diagonal weight of its own, so no one threshold serves a block.
void FactoredSynapses::FireByNetInputs(Job& job, const Rule& rule) const {
  const std::vector<double> nets = NetInputs(job.input, rule.diagonal);
  for (size_t j = 0; j < nets.size(); ++j) {
    const uint64_t bit = uint64_t{1} << (j % 64);
    job.changed |= job.output.Settle(j / 64, {nets[j] > kTolerance ? bit : 0, 0}, rule.tie, bit);
  }
}

void FactoredSynapses::Fire(std::span<Job* const> jobs, const Rule& rule) const {
  const int32_t twice_loss = TwiceDiagonalLoss(rule.diagonal);
  bits::Buffer<int32_t> overlaps;
  bits::RowSum sum;
  for (Job* job : jobs) {
    if (coding_ == Coding::kBinary && rule.diagonal != 1) {
      FireByNetInputs(*job, rule);
      continue;
    }
    Overlaps(job->input, overlaps);
    sum.Weigh(overlaps);
    std::atomic<bool> changed = false;
    bits::ParallelFor(blocks(), GrainFor(4 * items_), [&](size_t begin, size_t end) {
      bool any = false;
      for (size_t block = begin; block < end; ++block) {
        bits::Planes planes;
        std::array<bits::Signs, kSliceWords> signs;
        sum.Sum(table_.data(), block, planes);
        BlockSigns(planes, sum.total(), twice_loss, job->output, block, signs);
        for (size_t i = 0; i < WordsInBlock(job->output, block); ++i) {
          any |= job->output.Settle(block * kSliceWords + i, signs[i], rule.tie);
        }
      }
      if (any) changed.store(true, std::memory_order_relaxed);
    });
    job->changed = changed;
  }
}

// The sums of a block are right until one of its units changes. From there on, each unit adds its
// couplings to the units that changed before it. Net inputs are doubled here, like the loss.
void FactoredSynapses::SweepBlock(const bits::Planes& planes, int32_t total,
                                  std::span<const int32_t> self, size_t block, Tie tie,
                                  Job& job) const {
  State& state = job.output;
  const size_t first = block * kSliceWords;
  const size_t words = WordsInBlock(state, block);
  std::array<uint64_t, kSliceWords> old_ones;
  std::array<uint64_t, kSliceWords> old_known;
  std::copy_n(state.ones + first, words, old_ones.begin());
  std::copy_n(state.known + first, words, old_known.begin());

  alignas(64) std::array<int32_t, kBlockItems> nets;
  planes.Unpack(2, -2 * total, nets.data());
  bits::AddSigned(self.data(), old_ones.data(), old_known.data(), words, nets.data());
  std::array<bits::UnitChange, kBlockItems> changes;
  size_t count = 0;
  for (size_t w = first; w < first + words; ++w) {
    size_t applied = 0;
    for (uint64_t ahead = ~uint64_t{0}; ahead != 0;) {
      const bits::Signs signs = bits::AddCouplings(
          columns_, items_, {&changes[applied], count - applied}, w, &nets[(w - first) * 64]);
      const uint64_t restless = ahead & state.Unsettled(w, signs, tie);
      if (restless == 0) break;
      const uint64_t bit = restless & -restless;
      const uint32_t unit = w * 64 + std::countr_zero(restless);
      const int before = state[unit];
      state.Settle(w, signs, tie, bit);
      applied = count;
      changes[count++] = {unit, 2 * (state[unit] - before)};
      ahead = ~(bit | (bit - 1));
    }
  }

  for (size_t s = 0; s < from_.size(); ++s) {
    const uint32_t* bundle = &from_[s]->bundle[first * bits::kBundleStride];
    bits::AddOverlaps(bundle, old_ones.data(), old_known.data(), words, -1, &job.memo[s * 64]);
    bits::AddOverlaps(bundle, state.ones + first, state.known + first, words, 1, &job.memo[s * 64]);
  }
  std::fill(job.memo.begin() + items_, job.memo.end(), 0);
}

void FactoredSynapses::Sweep(std::span<Job* const> jobs, const Rule& rule) const {
  const int32_t twice_loss = TwiceDiagonalLoss(rule.diagonal);
  alignas(64) std::array<int32_t, kBlockItems> self;
  self.fill(-twice_loss);
  bits::RowSum sum;
  for (Job* job : jobs) {
    if (job->steps == 0) Overlaps(job->output, job->memo);
    bool stale = true;
    for (size_t block = 0; block < blocks(); ++block) {
      if (stale) sum.Weigh(job->memo);
      bits::Planes planes;
      std::array<bits::Signs, kSliceWords> signs;
      sum.Sum(table_.data(), block, planes);
      BlockSigns(planes, sum.total(), twice_loss, job->output, block, signs);
      stale = false;
      for (size_t i = 0; i < WordsInBlock(job->output, block); ++i) {
        stale |= job->output.Unsettled(block * kSliceWords + i, signs[i], rule.tie) != 0;
      }
      if (!stale) continue;
      if (rule.cancelled()) return;
      SweepBlock(planes, sum.total(), self, block, rule.tie, *job);
      job->changed = true;
    }
  }
}

std::vector<double> FactoredSynapses::Combine(std::span<const int32_t> overlaps) const {
  bits::RowSum sum;
  sum.Weigh(overlaps);
  return coding_ == Coding::kBinary ? sum.Values(table_.data(), outputs_, 0, 0)
                                    : sum.Values(table_.data(), outputs_, 1, -sum.total());
}

std::vector<double> FactoredSynapses::NetInputs(const State& input, double diagonal) const {
  bits::Buffer<int32_t> overlaps;
  Overlaps(input, overlaps);
  std::vector<double> nets = Combine(overlaps);
  if (diagonal == 1) return nets;
  if (coding_ == Coding::kBipolar) {
    for (size_t j = 0; j < nets.size(); ++j) nets[j] -= (1 - diagonal) * items_ * input[j];
    return nets;
  }
  std::fill_n(overlaps.begin(), items_, 1);
  const std::vector<double> own = Combine(overlaps);
  ForEachOne({input.ones, input.words()}, [&](size_t j) { nets[j] -= (1 - diagonal) * own[j]; });
  return nets;
}

std::vector<double> FactoredSynapses::Weights(uint32_t input) const {
  const int32_t low = coding_ == Coding::kBinary ? 0 : -1;
  std::vector<int32_t> column(from_.size() * 64);
  for (size_t i = 0; i < items_; ++i) {
    column[i] = TestBit(from_[i / 64]->pattern(i % 64), input) ? 1 : low;
  }
  return Combine(column);
}

}  // namespace engram::models
