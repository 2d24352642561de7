#include "search/scan/transpose.h"

#include <algorithm>
#include <cstring>
#include <functional>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "search/scan/transpose.cc"
#include <hwy/foreach_target.h>  // must come before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace engram::bits::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// One stage of the butterfly that transposes a 64 x 64 bit matrix, on eight matrices side by side.
template <int kShift>
HWY_INLINE void SwapQuadrants(uint64_t* tile) {
  const hn::CappedTag<uint64_t, kSliceWords> d;
  const auto low = hn::Set(d, ~uint64_t{0} / ((uint64_t{1} << kShift) + 1));
  for (size_t group = 0; group < 64; group += size_t{2} * kShift) {
    uint64_t* upper = tile + group * kSliceWords;
    uint64_t* lower = upper + kShift * kSliceWords;
    for (size_t i = 0; i < kShift * kSliceWords; i += hn::Lanes(d)) {
      const auto a = hn::Load(d, upper + i);
      const auto b = hn::Load(d, lower + i);
      const auto moved = hn::And(hn::Xor(hn::ShiftRight<kShift>(a), b), low);
      hn::Store(hn::Xor(a, hn::ShiftLeft<kShift>(moved)), d, upper + i);
      hn::Store(hn::Xor(b, moved), d, lower + i);
    }
  }
}

// Pattern i is at patterns + order(i) * stride.
template <typename Order>
HWY_INLINE void Transpose(const uint64_t* patterns, size_t stride, const Order& order, size_t count,
                          size_t bits, uint64_t* slices, size_t slice_stride) {
  alignas(64) uint64_t tile[64 * kSliceWords];
  for (size_t word = 0; word * 64 < bits; ++word) {
    if (count < kBlockItems) std::memset(tile, 0, sizeof(tile));
    for (size_t i = 0; i < count; ++i) {
      tile[i % 64 * kSliceWords + i / 64] = patterns[order(i) * stride + word];
    }
    SwapQuadrants<32>(tile);
    SwapQuadrants<16>(tile);
    SwapQuadrants<8>(tile);
    SwapQuadrants<4>(tile);
    SwapQuadrants<2>(tile);
    SwapQuadrants<1>(tile);
    for (size_t bit = word * 64; bit < std::min(bits, word * 64 + 64); ++bit) {
      std::memcpy(slices + bit * slice_stride, tile + bit % 64 * kSliceWords, 8 * kSliceWords);
    }
  }
}

void TransposeInOrder(const uint64_t* patterns, size_t stride, size_t count, size_t bits,
                      uint64_t* slices) {
  Transpose(patterns, stride, std::identity(), count, bits, slices, kSliceWords);
}

void TransposeListed(const uint64_t* patterns, size_t stride, std::span<const uint32_t> chosen,
                     size_t bits, uint64_t* slices, size_t slice_stride) {
  const auto order = [chosen](size_t i) { return chosen[i]; };
  Transpose(patterns, stride, order, chosen.size(), bits, slices, slice_stride);
}

}  // namespace engram::bits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace engram::bits {

HWY_EXPORT(TransposeInOrder);
HWY_EXPORT(TransposeListed);

void TransposeBlock(const uint64_t* patterns, size_t stride, size_t count, size_t bits,
                    uint64_t* slices) {
  HWY_DYNAMIC_DISPATCH(TransposeInOrder)(patterns, stride, count, bits, slices);
}

void TransposeChosen(const uint64_t* patterns, size_t stride, std::span<const uint32_t> chosen,
                     size_t bits, uint64_t* slices, size_t slice_stride) {
  HWY_DYNAMIC_DISPATCH(TransposeListed)(patterns, stride, chosen, bits, slices, slice_stride);
}

}  // namespace engram::bits
#endif
