// Counts for all items of a block at once. A counter per item is kept as planes, one vector per
// binary digit, and slices are added to it with carry-save adders: two instructions a slice on
// AVX-512, and no popcount. It is compiled once per instruction set.

#if defined(ENGRAM_SERVER_SEARCH_SCAN_ADDERS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ENGRAM_SERVER_SEARCH_SCAN_ADDERS_INL_H_
#undef ENGRAM_SERVER_SEARCH_SCAN_ADDERS_INL_H_
#else
#define ENGRAM_SERVER_SEARCH_SCAN_ADDERS_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "search/scan/transpose.h"

// With a sanitizer's checks on each load, the inlined trees take many minutes to compile.
#if HWY_IS_ASAN || HWY_IS_TSAN
#define ENGRAM_INLINE_TREE HWY_NOINLINE
#else
#define ENGRAM_INLINE_TREE HWY_INLINE
#endif

HWY_BEFORE_NAMESPACE();
namespace engram::bits::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using D = hn::CappedTag<uint64_t, kSliceWords>;
using V = hn::Vec<D>;

// Digit `place` of `number`, in every bit.
HWY_INLINE V Digit(uint32_t number, int place) {
  static constexpr uint64_t kFill[] = {0, ~uint64_t{0}};
  return hn::Set(D(), kFill[(number >> place) & 1]);
}

HWY_INLINE V Majority(V a, V b, V c) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return V{_mm512_ternarylogic_epi64(a.raw, b.raw, c.raw, 0xe8)};  // Highway has no word for it
#else
  return hn::Or(hn::And(a, b), hn::And(hn::Xor(a, b), c));
#endif
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

// Adds two vectors to a plane, and returns the carry.
HWY_INLINE V FullAdd(V& plane, V a, V b) {
  // The instruction overwrites an operand. Taking the carry from the sum spares a copy.
  plane = hn::Xor3(plane, a, b);
  return V{_mm512_ternarylogic_epi64(a.raw, b.raw, plane.raw, 0xd4)};
}

// Adds 2^kLevel slices to planes [0, kLevel), and returns the carry into plane kLevel.
template <int kLevel>
ENGRAM_INLINE_TREE V AddTree(V* planes, const uint64_t* block, const uint32_t* offsets) {
  const auto slice = [&](int i) HWY_ATTR { return hn::Load(D(), block + offsets[i]); };
  if constexpr (kLevel == 0) {
    return slice(0);
  } else if constexpr (kLevel == 2) {
    // Three slices meet before they reach plane 0, which halves the chain of dependent steps.
    V sum = slice(0);
    const V first = FullAdd(sum, slice(1), slice(2));
    return FullAdd(planes[1], first, FullAdd(planes[0], sum, slice(3)));
  } else {
    const V first = AddTree<kLevel - 1>(planes, block, offsets);
    const V second = AddTree<kLevel - 1>(planes, block, offsets + (1 << (kLevel - 1)));
    return FullAdd(planes[kLevel - 1], first, second);
  }
}

#else

// With only two inputs to an instruction, a full adder takes five. Two of them take eight if bits
// come and go in pairs of this form.
struct BitPair {
  V first;
  V differ;  // the first XOR the second
};

// Adds 2^kLevel slices to planes [0, kLevel - 1), and returns the two carries into the next.
template <int kLevel>
ENGRAM_INLINE_TREE BitPair AddPairs(V* planes, const uint64_t* block, const uint32_t* offsets) {
  if constexpr (kLevel == 1) {
    const V first = hn::Load(D(), block + offsets[0]);
    return {first, hn::Xor(first, hn::Load(D(), block + offsets[1]))};
  } else {
    V& plane = planes[kLevel - 2];
    const BitPair a = AddPairs<kLevel - 1>(planes, block, offsets);
    const V sum = hn::Xor(plane, a.differ);
    // Each of these is 1 where its pair's carry differs from `sum`.
    const V from_a = hn::Or(hn::Xor(a.first, plane), a.differ);
    const BitPair b = AddPairs<kLevel - 1>(planes, block, offsets + (1 << (kLevel - 1)));
    const V from_b = hn::AndNot(b.differ, hn::Xor(b.first, sum));
    plane = hn::Xor(sum, b.differ);
    return {hn::Xor(from_a, sum), hn::Xor(from_a, from_b)};
  }
}

// Adds them to one plane more, and returns the one carry into plane kLevel.
template <int kLevel>
ENGRAM_INLINE_TREE V AddTree(V* planes, const uint64_t* block, const uint32_t* offsets) {
  if constexpr (kLevel == 0) {
    return hn::Load(D(), block + offsets[0]);
  } else {
    const BitPair pair = AddPairs<kLevel>(planes, block, offsets);
    V& plane = planes[kLevel - 1];
    const V carry = hn::Or(hn::And(pair.differ, plane), hn::AndNot(pair.differ, pair.first));
    plane = hn::Xor(plane, pair.differ);
    return carry;
  }
}

#endif

HWY_INLINE bool IsZero(V v) { return hn::AllTrue(D(), hn::Eq(v, hn::Zero(D()))); }

}  // namespace engram::bits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
