// Moves between Highway's masks and the bits of a word. It is compiled once per instruction set.

#if defined(ENGRAM_SERVER_SEARCH_COMMON_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ENGRAM_SERVER_SEARCH_COMMON_LANES_INL_H_
#undef ENGRAM_SERVER_SEARCH_COMMON_LANES_INL_H_
#else
#define ENGRAM_SERVER_SEARCH_COMMON_LANES_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace engram::bits::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// At most 16 lanes, so that four vectors never pass the 64 units of a word.
using Ints = hn::CappedTag<int32_t, 16>;

// Lane i is bit i.
template <typename D>
HWY_INLINE auto MaskOfBits(D d, uint64_t bits) {
  return hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&bits));
}

template <typename D, typename Mask>
HWY_INLINE uint64_t BitsOfMask(D d, Mask mask) {
  uint64_t bits = 0;
  hn::StoreMaskBits(d, mask, reinterpret_cast<uint8_t*>(&bits));
  return bits;
}

}  // namespace engram::bits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
