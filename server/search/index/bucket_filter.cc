#include "search/index/bucket_filter.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "search/index/bucket_filter.cc"
#include <hwy/foreach_target.h>  // must come before highway.h
#include <hwy/highway.h>

#include "search/common/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace engram::bits::HWY_NAMESPACE {

bool Filter(const uint32_t* entries, std::span<const BucketProbe> probes, int shift, size_t most,
            std::vector<uint32_t>& slots) {
  const hn::CappedTag<uint32_t, kFilterOverread> d;
  const hn::RebindToSigned<decltype(d)> di;
  slots.clear();
  for (const BucketProbe& probe : probes) {
    const auto ones = hn::Set(d, probe.ones);
    const auto known = hn::Set(d, probe.known);
    const auto too_far = hn::Set(di, probe.limit + 1);
    uint32_t at = probe.begin;
    do {
      const auto differing = hn::And(hn::Xor(hn::LoadU(d, entries + at), ones), known);
      const auto near = hn::Lt(hn::BitCast(di, hn::PopulationCount(differing)), too_far);
      uint32_t set = BitsOfMask(di, near) & ((1U << std::min(probe.end - at, 16U)) - 1);
      for (; HWY_UNLIKELY(set != 0); set &= set - 1) {
        if (slots.size() == most) return false;
        slots.push_back(entries[at + hwy::Num0BitsBelowLS1Bit_Nonzero32(set)] >> shift);
      }
      at += hn::Lanes(d);
    } while (at < probe.end);
  }
  return true;
}

}  // namespace engram::bits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace engram::bits {

HWY_EXPORT(Filter);

bool FilterBuckets(const uint32_t* entries, std::span<const BucketProbe> probes, int shift,
                   size_t most, std::vector<uint32_t>& slots) {
  return HWY_DYNAMIC_DISPATCH(Filter)(entries, probes, shift, most, slots);
}

}  // namespace engram::bits
#endif
