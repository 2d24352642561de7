#include "networks/hebb/factored_synapses.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>

#include "networks/common/matrix.h"
#include "networks/hebb/sweep_changes.h"
#include "networks/kernels/dense.h"
#include "networks/kernels/overlaps.h"
#include "search/common/parallel.h"

namespace engram::networks {
namespace {

using bits::kBlockItems;
using bits::kSliceWords;

// An odd number of cache lines, so that one block of all rows spreads over the cache's sets.
size_t RowStride(uint32_t width) { return bits::PaddedWords(width) | kSliceWords; }

size_t WordsInBlock(const State& state, size_t block) {
  return std::min(kSliceWords, state.words() - block * kSliceWords);
}

}  // namespace

PatternBlock::PatternBlock(std::span<const uint64_t* const> patterns, uint32_t width,
                           bool recurrent)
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

size_t PatternBlock::Bytes(uint32_t width) {
  return 64 * sizeof(uint64_t) * (2 * RowStride(width) + 2 * WordsFor(width) + 2);
}

FactoredSynapses::FactoredSynapses(const PatternBlocks& from, uint32_t inputs,
                                   const PatternBlocks& to, uint32_t outputs, size_t items,
                                   Coding coding)
    : from_(from), inputs_(inputs), outputs_(outputs), items_(items), coding_(coding) {
  table_.reserve(2 * items + 1);
  table_.push_back(bits::ZeroRow());
  for (const auto& pattern_block : to) {
    for (size_t at = 0; at < pattern_block->rows.size(); at += pattern_block->stride) {
      table_.push_back(&pattern_block->rows[at]);
    }
    columns_.push_back(pattern_block->columns.data());
  }
}

void FactoredSynapses::Overlaps(const State& input, bits::Buffer<int32_t>& overlaps) const {
  // In 0/1 only the cue's 1s count, and each adds (±1 + 1) / 2.
  const bool binary = coding_ == Coding::kBinary;
  overlaps.assign(from_.size() * 64, binary ? bits::CountOnes({input.ones, input.words()}) : 0);
  bits::ParallelFor(from_.size(), GrainFor(inputs_ / 8), [&](size_t begin, size_t end) {
    for (size_t s = begin; s < end; ++s) {
      bits::AddOverlaps(from_[s]->bundle.data(), input.ones, binary ? input.ones : input.known,
                        input.words(), &overlaps[s * 64]);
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

bits::BlockSigns FactoredSynapses::SignsOf(const bits::Planes& planes, const bits::RowSum& sum,
                                           int32_t twice_loss, const State& state,
                                           size_t block) const {
  // Four times the sum that stands for a net input of 0.
  const int64_t level = coding_ == Coding::kBinary ? 4 * sum.negative() : 2 * sum.total();
  bits::BlockSigns signs;
  planes.Compare(level, signs);
  if (twice_loss == 0) return signs;
  for (const int x : {1, -1}) {
    bits::BlockSigns shifted;
    planes.Compare(level + x * twice_loss, shifted);
    for (size_t i = 0; i < WordsInBlock(state, block); ++i) {
      const Word word = state.word(block * kSliceWords + i);
      const uint64_t units = x > 0 ? word.ones : word.known & ~word.ones;
      signs.above[i] ^= units & (signs.above[i] ^ shifted.above[i]);
      signs.below[i] ^= units & (signs.below[i] ^ shifted.below[i]);
    }
  }
  return signs;
}

template <typename Visit>
void FactoredSynapses::ForEachBlock(const bits::RowSum& sum, size_t begin, size_t end,
                                    Visit visit) const {
  for (size_t first = begin; first < end; first += 2) {
    bits::Planes planes[2];
    const size_t count = std::min<size_t>(2, end - first);
    sum.Sum(table_.data(), first, {planes, count});
    for (size_t i = 0; i < count; ++i) visit(first + i, planes[i]);
  }
}

void FactoredSynapses::Fire(std::span<CueStep* const> jobs, const Rule& rule) const {
  const int32_t twice_loss = TwiceDiagonalLoss(rule.diagonal);
  bits::Buffer<int32_t> overlaps;
  bits::RowSum sum;
  for (CueStep* job : jobs) {
    // In 0/1 each unit has a diagonal weight of its own, so no one threshold serves a block.
    if (coding_ == Coding::kBinary && rule.diagonal != 1) {
      job->changed = SettleAll(NetInputs(job->input, rule.diagonal), rule.tie, job->output);
      continue;
    }
    Overlaps(job->input, overlaps);
    sum.Weigh(overlaps);
    std::atomic<bool> changed = false;
    bits::ParallelFor(blocks(), 2 * GrainFor(4 * items_), [&](size_t begin, size_t end) {
      State output = job->output;
      const Tie tie = rule.tie;
      bool any = false;
      ForEachBlock(sum, begin, end, [&](size_t block, const bits::Planes& planes) {
        const bits::BlockSigns signs = SignsOf(planes, sum, twice_loss, job->output, block);
        for (size_t i = 0; i < WordsInBlock(output, block); ++i) {
          any |= output.Settle(block * kSliceWords + i, signs[i], tie);
        }
      });
      if (any) changed.store(true, std::memory_order_relaxed);
    });
    job->changed = changed;
  }
}

// Until a unit changes, a sweep is a synchronous step, and whole blocks are passed by their signs.
void FactoredSynapses::Sweep(std::span<CueStep* const> jobs, const Rule& rule) const {
  const int32_t twice_loss = TwiceDiagonalLoss(rule.diagonal);
  alignas(64) std::array<int32_t, kBlockItems> self;
  self.fill(-twice_loss);
  bits::Buffer<int32_t> overlaps;
  bits::RowSum sum;
  SweepChanges changes(columns_, items_);
  for (CueStep* job : jobs) {
    if (rule.cancelled()) return;
    State& state = job->output;
    Overlaps(state, overlaps);
    sum.Weigh(overlaps);
    changes.Clear();
    ForEachBlock(sum, 0, blocks(), [&](size_t block, const bits::Planes& planes) {
      const size_t first = block * kSliceWords;
      const size_t words = WordsInBlock(state, block);
      size_t i = 0;
      if (changes.empty()) {
        const bits::BlockSigns signs = SignsOf(planes, sum, twice_loss, state, block);
        for (; i < words; ++i) {
          const Word word = state.word(first + i);
          if ((word.After(signs[i], rule.tie, state.free[first + i]) ^ word) != 0) break;
        }
        if (i == words) return;
      }
      alignas(64) std::array<int32_t, kBlockItems> nets;
      planes.Unpack(2, -2 * sum.total(), nets.data());
      bits::AddSigned(self.data(), state.ones + first, state.known + first, words, nets.data());
      for (size_t w = first + i; w < first + words; ++w) {
        state.Set(
            w, changes.Sweep(w, state.word(w), state.free[w], rule.tie, &nets[(w - first) * 64]));
      }
    });
    job->changed = !changes.empty();
  }
}

std::vector<double> FactoredSynapses::Combine(std::span<const int32_t> overlaps) const {
  bits::RowSum sum;
  sum.Weigh(overlaps);
  return coding_ == Coding::kBinary ? sum.Values(table_.data(), outputs_, 0, -sum.negative())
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

}  // namespace engram::networks
