// A sparse cue spends its time waiting for memory, and is done with most blocks after a few slices.
// So it takes a few slices at a time over all open blocks. Each slice is then read in order, and no
// branch depends on what a block holds.

#include "search/scan/misses.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "search/scan/misses.cc"
#include <hwy/foreach_target.h>  // must come before highway.h
#include <hwy/highway.h>

#include "search/scan/adders-inl.h"

HWY_BEFORE_NAMESPACE();
namespace engram::bits::HWY_NAMESPACE {

// Longer passes spend less on keeping the tallies, but have too many slices to fetch ahead.
constexpr int kFetchedLevel = 4;
constexpr int kCachedLevel = 6;
constexpr size_t kAhead = 4;  // blocks whose slices are on their way from memory

template <int kLevel>
HWY_INLINE void Fetch(const uint64_t* block, const uint32_t* offsets) {
#pragma GCC unroll 16
  for (int s = 0; kLevel <= kFetchedLevel && s < 1 << kLevel; ++s)
    __builtin_prefetch(block + offsets[s]);
}

// Takes 2^kLevel slices. What is left of an allowance gains their sum and loses their number, so a
// sum that does not carry out of the low planes borrows from the high ones. An item is out when
// those have nothing to lend.
template <int kLevel, bool kFirst>
HWY_NOINLINE void Pass(const Slices& slices, const uint32_t* offsets, Stretch& stretch) {
  const uint64_t* const first = slices.block(stretch.first);
  const size_t stride = slices.block_stride();
  const size_t count = stretch.open_count;
  const int planes = static_cast<int>(stretch.planes);
  size_t kept = 0;
  for (size_t i = 1; count > kAhead && i < kAhead; ++i) {
    Fetch<kLevel>(first + stretch.open[i] * stride, offsets);
  }
  for (size_t i = 0; i < count; ++i) {
    if (i + kAhead < count) Fetch<kLevel>(first + stretch.open[i + kAhead] * stride, offsets);
    const uint32_t b = stretch.open[i];
    const uint32_t allowance = stretch.allowances[b];
    const uint64_t* const block = first + b * stride;
    uint64_t* const tally = stretch.tally(b);
    V any = hn::Zero(D());
#pragma GCC unroll 1
    for (size_t w = 0; w < kSliceWords; w += hn::Lanes(D())) {
      uint64_t* const digits = tally + kSliceWords + w;
      const auto plane = [&](int p) HWY_ATTR {
        return kFirst ? Digit(allowance, p) : hn::Load(D(), digits + p * kSliceWords);
      };
      V low[kLevel + 1];
#pragma GCC unroll 7
      for (int p = 0; p < kLevel; ++p) low[p] = plane(p);
      V borrow = hn::Not(AddTree<kLevel>(low, block + w, offsets));
#pragma GCC unroll 7
      for (int p = 0; p < kLevel; ++p) hn::Store(low[p], D(), digits + p * kSliceWords);
#pragma GCC unroll 1
      for (int p = kLevel; p < planes; ++p) {
        const V high = plane(p);
        hn::Store(hn::Xor(high, borrow), D(), digits + p * kSliceWords);
        borrow = hn::AndNot(high, borrow);
      }
      const V in = kFirst ? hn::Not(borrow) : hn::AndNot(borrow, hn::Load(D(), tally + w));
      hn::Store(in, D(), tally + w);
      any = hn::Or(any, in);
    }
    stretch.open[kept] = b;
    kept += IsZero(any) ? 0 : 1;
  }
  stretch.open_count = kept;
}

template <int kLevel>
HWY_INLINE void PassAt(int level, bool first, const Slices& slices, const uint32_t* offsets,
                       Stretch& stretch) {
  if (level == kLevel)
    return (first ? Pass<kLevel, true> : Pass<kLevel, false>)(slices, offsets, stretch);
  if constexpr (kLevel < kCachedLevel) PassAt<kLevel + 1>(level, first, slices, offsets, stretch);
}

void CountMissesOf(const Slices& slices, std::span<const uint32_t> offsets, Stretch& stretch) {
  uint32_t digits = 0;
  uint32_t sum = 0;
  for (size_t i = 0; i < stretch.open_count; ++i) {
    digits |= stretch.allowances[stretch.open[i]];
    sum += stretch.allowances[stretch.open[i]];
  }
  stretch.planes = std::max<uint32_t>(3, std::bit_width(digits));
  const int longest = std::min<int>(stretch.planes, stretch.cached ? kCachedLevel : kFetchedLevel);
  // An unrelated item misses as often as its key has a 0. So few blocks close before this many
  // slices, and a pass need not be short until then.
  const auto bits = static_cast<float>(slices.key_bits());
  const auto weight = static_cast<float>(slices.weights(stretch.first + stretch.open[0]).least);
  const float allowance = static_cast<float>(sum) / static_cast<float>(stretch.open_count);
  const auto usual = static_cast<int32_t>(allowance * bits / std::max(bits - weight, bits / 2));
  const auto count = static_cast<int32_t>(offsets.size());
  for (int32_t done = 0; done < count && stretch.open_count != 0;) {
    // The first pass goes a little past that, and later ones are short, so that a block is given up
    // soon after it can be. The numbers were found by measuring.
    const int32_t wanted = std::max({usual + 4 - done, usual / 8, done == 0 ? 4 : 8});
    const uint32_t length = std::min(wanted, count - done);
    const int level = std::min<int>(std::bit_width(length) - 1, longest);
    PassAt<0>(level, done == 0, slices, offsets.data() + done, stretch);
    done += 1 << level;
  }
}

}  // namespace engram::bits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace engram::bits {

HWY_EXPORT(CountMissesOf);

void CountMisses(const Slices& slices, std::span<const uint32_t> offsets, Stretch& stretch) {
  HWY_DYNAMIC_DISPATCH(CountMissesOf)(slices, offsets, stretch);
}

}  // namespace engram::bits
#endif
