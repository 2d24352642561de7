#include "search/transpose.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "search/transpose.cc"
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

void Transpose(const uint64_t* patterns, size_t stride, size_t count, size_t bits,
               uint64_t* slices) {
  alignas(64) uint64_t tile[64 * kSliceWords];
  for (size_t word = 0; word * 64 < bits; ++word) {
    if (count < kBlockItems) std::memset(tile, 0, sizeof(tile));
    for (size_t i = 0; i < count; ++i) {
      tile[i % 64 * kSliceWords + i / 64] = patterns[i * stride + word];
    }
    SwapQuadrants<32>(tile);
    SwapQuadrants<16>(tile);
    SwapQuadrants<8>(tile);
    SwapQuadrants<4>(tile);
    SwapQuadrants<2>(tile);
    SwapQuadrants<1>(tile);
    std::copy_n(tile, std::min<size_t>(64, bits - word * 64) * kSliceWords,
                slices + word * 64 * kSliceWords);
  }
}

}  // namespace engram::bits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace engram::bits {

HWY_EXPORT(Transpose);

void TransposeBlock(const uint64_t* patterns, size_t stride, size_t count, size_t bits,
                    uint64_t* slices) {
  HWY_DYNAMIC_DISPATCH(Transpose)(patterns, stride, count, bits, slices);
}

}  // namespace engram::bits
#endif
