// The scan by distance. It takes a block at a time, and keeps its counters in registers.

#include "search/scan/scan.h"

#include <algorithm>
#include <optional>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "search/scan/scan.cc"
#include <hwy/foreach_target.h>  // must come before highway.h
#include <hwy/highway.h>

#include "search/scan/adders-inl.h"

HWY_BEFORE_NAMESPACE();
namespace engram::bits::HWY_NAMESPACE {

// A number per item: twice the counter in `planes`, plus `low`.
template <int kPlanes>
struct Scores {
  V low;
  V planes[kPlanes];

  // GCC compiles an implicit one without the instruction set that NEON's vectors need.
  HWY_INLINE Scores() {}  // NOLINT(modernize-use-equals-default)

  // Adds the next 32 slices, or the last 16, to the counter, and returns how many.
  ENGRAM_INLINE_TREE uint32_t Add(const uint64_t* block, const uint32_t* offsets, uint32_t left) {
    if (left > ScanCue::kPadding) {
      Carry<5>(AddTree<5>(planes, block, offsets));
      return 32;
    }
    Carry<4>(AddTree<4>(planes, block, offsets));
    return 16;
  }

  template <int kPlane>
  HWY_INLINE void Carry(V carry) {
    if constexpr (kPlane < kPlanes) {
      const V next = hn::And(planes[kPlane], carry);
      planes[kPlane] = hn::Xor(planes[kPlane], carry);
      Carry<kPlane + 1>(next);
    }
  }

  HWY_INLINE void Complement() {
    low = hn::Not(low);
#pragma GCC unroll 18
    for (int p = 0; p < kPlanes; ++p) planes[p] = hn::Not(planes[p]);
  }

  // The items whose score is above `limit`: the carry out of score + ~limit.
  ENGRAM_INLINE_TREE V Above(uint32_t limit) const {
    limit = ~std::min(limit, kGreatest);
    V carry = hn::And(low, Digit(limit, 0));
#pragma GCC unroll 18
    for (int p = 0; p < kPlanes; ++p) carry = Majority(carry, planes[p], Digit(limit, p + 1));
    return carry;
  }

  static constexpr uint32_t kGreatest = (uint32_t{2} << kPlanes) - 1;
};

// Both ways return the items within the bound, and leave scores that are in the order of distance,
// or their complements after adding up over the cue's ones.

template <int kPlanes>
ENGRAM_INLINE_TREE V ScoreByWeight(const ScanCue& cue, const uint64_t* block,
                                   const uint64_t* key_ones, V allowed, Scores<kPlanes>& scores) {
  scores.low = hn::Load(D(), key_ones);
#pragma GCC unroll 18
  for (int p = 1; p < kPlanes; ++p)
    scores.planes[p - 1] = hn::Load(D(), key_ones + p * kSliceWords);
  scores.planes[kPlanes - 1] = hn::Zero(D());

  const uint32_t count = cue.shorter_count;
  const uint32_t* offsets = cue.offsets.data() + cue.shorter_start;
  for (uint32_t done = 0; done < count;) done += scores.Add(block, offsets + done, count - done);

  const V over_ones = hn::Set(D(), cue.over_ones);
  V carry = Majority(over_ones, scores.low, hn::Set(D(), cue.addend[0]));
#pragma GCC unroll 18
  for (int p = 0; p < kPlanes; ++p) {
    carry = Majority(carry, scores.planes[p], hn::Set(D(), cue.addend[p + 1]));
  }
  return hn::AndNot(hn::Xor(carry, over_ones), allowed);
}

template <int kPlanes>
ENGRAM_INLINE_TREE V ScoreByBits(ScanCue& cue, const uint64_t* block, V allowed,
                                 Scores<kPlanes>& scores) {
  // Adding to a complement subtracts: this counts down from |agreeing|.
  scores.low = hn::Not(hn::Zero(D()));
#pragma GCC unroll 18
  for (int p = 0; p < kPlanes; ++p) scores.planes[p] = Digit(~cue.agreeing, p);
  const uint32_t* offsets = cue.offsets.data();
  for (uint32_t done = 0; done < cue.agreeing;) {
    done += scores.Add(block, offsets + done, cue.agreeing - done);
    if (done < cue.first_check || done <= static_cast<uint32_t>(cue.bound)) continue;
    const uint32_t left = cue.agreeing - std::min(done, cue.agreeing);
    const uint32_t too_low = Scores<kPlanes>::kGreatest - 1 - 2 * (cue.bound + left);
    if (2 * (cue.bound + left) < Scores<kPlanes>::kGreatest &&
        IsZero(hn::And(scores.Above(too_low), allowed))) {
      return hn::Zero(D());
    }
  }
  scores.Complement();
  if (cue.has_weight) cue.by_weight_for = 8;
  offsets += ScanCue::Padded(cue.agreeing);
  for (uint32_t done = 0; done < cue.differing;) {
    done += scores.Add(block, offsets + done, cue.differing - done);
    if (cue.agreeing + done >= cue.first_check &&
        IsZero(hn::AndNot(scores.Above(2 * cue.bound), allowed))) {
      return hn::Zero(D());
    }
  }
  return hn::AndNot(scores.Above(2 * cue.bound), allowed);
}

// A block of very wide keys does not fit the cache. Cues that read most of it, such as the shifts
// of an iris code, take it a stripe at a time, and keep their counters in RAM meanwhile.
template <int kPlanes>
class Stripes {
 public:
  Stripes(const Slices& slices, std::span<ScanCue* const> cues)
      : cues_(cues), block_words_(slices.block_stride()) {
    if (block_words_ < kLeastStripes * kStripeWords || cues.size() < 2) return;
    done_.resize(cues.size());
    sums_.resize(cues.size() * kSumWords);
  }

  bool Takes(const ScanCue& cue) const {
    return !done_.empty() && cue.reads_all && cue.unscanned_for == 0;
  }

  HWY_NOINLINE void AddUp(const uint64_t* block) {
    std::fill(done_.begin(), done_.end(), 0);
    std::fill(sums_.begin(), sums_.end(), 0);
    for (size_t end = kStripeWords; end < block_words_ + kStripeWords; end += kStripeWords) {
      for (size_t c = 0; c < done_.size(); ++c) {
        const ScanCue& cue = *cues_[c];
        if (!Takes(cue)) continue;
        // Each cue fetches a share of the next stripe.
        const size_t share = kStripeWords / kSliceWords / done_.size() + 1;
        for (size_t i = c * share; i < (c + 1) * share; ++i) {
          __builtin_prefetch(block + std::min(end + i * kSliceWords, block_words_ - 1), 0, 2);
        }
        const uint32_t begin = done_[c];
        for (size_t w = 0; w < kSliceWords; w += hn::Lanes(D())) {
          Scores<kPlanes> scores;
          Load(c, w, scores);
          uint32_t done = begin;
          while (done < cue.differing && cue.offsets[done] < end) {
            done += scores.Add(block + w, &cue.offsets[done], cue.differing - done);
          }
          for (int p = 0; p < kPlanes; ++p) hn::Store(scores.planes[p], D(), Sum(c, p) + w);
          done_[c] = done;
        }
      }
    }
  }

  HWY_INLINE void Load(size_t cue, size_t w, Scores<kPlanes>& scores) {
    scores.low = hn::Zero(D());
#pragma GCC unroll 18
    for (int p = 0; p < kPlanes; ++p) scores.planes[p] = hn::Load(D(), Sum(cue, p) + w);
  }

 private:
  static constexpr size_t kStripeWords = 768 * kSliceWords;
  static constexpr size_t kLeastStripes = 8;
  static constexpr size_t kSumWords = kPlanes * kSliceWords;

  uint64_t* Sum(size_t cue, int plane) { return &sums_[cue * kSumWords + plane * kSliceWords]; }

  std::span<ScanCue* const> cues_;
  size_t block_words_;
  std::vector<uint32_t> done_;  // of each cue's list
  Buffer<uint64_t> sums_;
};

// Leaves in `passed` the `keep` lowest scores and their ties. `digits` has the lowest first.
HWY_NOINLINE void KeepLowest(const uint64_t (*digits)[kSliceWords], int count, size_t keep,
                             uint64_t* passed) {
  uint64_t lower[kSliceWords] = {};
  for (int p = count - 1; p >= 0; --p) {
    size_t zeros = 0;
    for (size_t w = 0; w < kSliceWords; ++w) zeros += hwy::PopCount(passed[w] & ~digits[p][w]);
    const bool enough = zeros >= keep;
    if (!enough) keep -= zeros;
    for (size_t w = 0; w < kSliceWords; ++w) {
      if (!enough) lower[w] |= passed[w] & ~digits[p][w];
      passed[w] &= enough ? ~digits[p][w] : digits[p][w];
    }
  }
  for (size_t w = 0; w < kSliceWords; ++w) passed[w] |= lower[w];
}

// Returns how many it reported.
HWY_NOINLINE size_t Report(const uint64_t (*digits)[kSliceWords], int digit_count, uint64_t* passed,
                           size_t keep, size_t block, size_t cue, CandidateSink sink) {
  size_t count = 0;
  for (size_t w = 0; w < kSliceWords; ++w) count += hwy::PopCount(passed[w]);
  if (keep != 0 && count > keep + 4) KeepLowest(digits, digit_count, keep, passed);
  uint32_t slots[kBlockItems];
  count = 0;
  for (size_t w = 0; w < kSliceWords; ++w) {
    for (uint64_t set = passed[w]; set != 0; set &= set - 1) {
      slots[count++] = block * kBlockItems + w * 64 + hwy::Num0BitsBelowLS1Bit_Nonzero64(set);
    }
  }
  sink(cue, {slots, count});
  return count;
}

template <int kPlanes>
void ScanWith(const Slices& slices, const uint64_t* allowed, size_t begin, size_t end,
              std::span<ScanCue* const> cues, CandidateSink sink) {
  const size_t key_ones = slices.map().key_ones * kSliceWords;
  // Many cues touch every slice of a block, so each fetches a share of the next one.
  const size_t share = cues.size() < 8 ? 0 : slices.map().count / cues.size() + 1;
  alignas(64) uint64_t passed[kSliceWords] = {};
  alignas(64) uint64_t digits[kPlanes + 1][kSliceWords] = {};
  constexpr bool kWide = kPlanes >= 14;
  std::optional<Stripes<kPlanes>> stripes;
  if constexpr (kWide) stripes.emplace(slices, cues);
  for (size_t b = begin; b < end; ++b) {
    const uint64_t* block = slices.block(b);
    const uint64_t* block_allowed = allowed + b * kSliceWords;
    if (std::all_of(block_allowed, block_allowed + kSliceWords, std::logical_not())) continue;
    if constexpr (kWide) stripes->AddUp(block);
    const uint64_t* ahead = slices.block(b + 1);
    const uint64_t* const ahead_end = slices.block(std::min(b + 2, slices.blocks()));
    for (size_t c = 0; c < cues.size(); ++c) {
      ScanCue& cue = *cues[c];
      if (cue.bound < 0) continue;
      if (kWide && cue.unscanned_for != 0) {
        --cue.unscanned_for;
        std::copy_n(block_allowed, kSliceWords, passed);
        Report(digits, kPlanes + 1, passed, /*keep=*/0, b, c, sink);
        std::fill_n(passed, kSliceWords, 0);
        continue;
      }
      const bool added_up = kWide && stripes->Takes(cue);
      for (size_t i = 0; i < share && !added_up && ahead < ahead_end; ++i, ahead += kSliceWords) {
        __builtin_prefetch(ahead, 0, 2);
      }
      const bool by_weight = cue.by_weight || cue.by_weight_for != 0;
      if (cue.by_weight_for != 0) --cue.by_weight_for;
      bool any = false;
      for (size_t w = 0; w < kSliceWords; w += hn::Lanes(D())) {
        const V wanted = hn::LoadU(D(), block_allowed + w);
        Scores<kPlanes> scores;
        if (added_up) stripes->Load(c, w, scores);
        const V within = added_up ? hn::AndNot(scores.Above(2 * cue.bound), wanted)
                         : by_weight
                             ? ScoreByWeight(cue, block + w, block + key_ones + w, wanted, scores)
                             : ScoreByBits(cue, block + w, wanted, scores);
        if (HWY_LIKELY(IsZero(within))) continue;
        any = true;
        if (by_weight && cue.over_ones != 0) scores.Complement();
        hn::Store(within, D(), passed + w);
        hn::Store(scores.low, D(), digits[0] + w);
#pragma GCC unroll 18
        for (int p = 0; p < kPlanes; ++p) hn::Store(scores.planes[p], D(), digits[p + 1] + w);
      }
      if (HWY_UNLIKELY(any)) {
        const size_t count = Report(digits, kPlanes + 1, passed, cue.keep, b, c, sink);
        if (kWide && cue.scaled && count > kBlockItems / 3 * 2) cue.unscanned_for = 8;
        std::fill_n(passed, kSliceWords, 0);
      }
    }
  }
}

void ScanBlocks(const Slices& slices, const uint64_t* allowed, size_t begin, size_t end,
                std::span<ScanCue* const> cues, CandidateSink sink) {
  switch (slices.map().planes) {
    case 7:
      return ScanWith<7>(slices, allowed, begin, end, cues, sink);
    case 9:
      return ScanWith<9>(slices, allowed, begin, end, cues, sink);
    case 11:
      return ScanWith<11>(slices, allowed, begin, end, cues, sink);
    case 14:
      return ScanWith<14>(slices, allowed, begin, end, cues, sink);
    default:
      return ScanWith<18>(slices, allowed, begin, end, cues, sink);
  }
}

const char* TargetName() { return hwy::TargetName(HWY_TARGET); }

}  // namespace engram::bits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace engram::bits {

HWY_EXPORT(ScanBlocks);
HWY_EXPORT(TargetName);

void Scan(const Slices& slices, const uint64_t* allowed, size_t begin, size_t end,
          std::span<ScanCue* const> cues, CandidateSink sink) {
  HWY_DYNAMIC_DISPATCH(ScanBlocks)(slices, allowed, begin, end, cues, sink);
}

std::string_view InstructionSet() { return HWY_DYNAMIC_DISPATCH(TargetName)(); }

}  // namespace engram::bits
#endif
