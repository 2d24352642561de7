#include "bits/overlaps.h"

#include <bit>

#include "bits/row_sum.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bits/overlaps.cc"
#include <hwy/foreach_target.h>  // must come before highway.h
#include <hwy/highway.h>

#include "bits/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace engram::bits::HWY_NAMESPACE {

using Counts = hn::Vec<Ints>;

uint32_t OnesOutside(std::span<const uint64_t> words, const uint64_t* others) {
  uint64_t count = 0;
  for (size_t w = 0; w < words.size(); ++w) count += std::popcount(words[w] & ~others[w]);
  return count;
}

// To the counts of four vectors of patterns adds the bits of `mask` at which each differs from
// `bits`.
HWY_INLINE void CountDiffering(const uint32_t* halves, uint32_t bits, uint32_t mask, Counts& a,
                               Counts& b, Counts& c, Counts& e) {
  const hn::RebindToUnsigned<Ints> d;
  const auto count = [&](size_t vector) HWY_ATTR {
    const auto differ = hn::Xor(hn::Load(d, halves + vector * hn::Lanes(d)), hn::Set(d, bits));
    return hn::BitCast(Ints(), hn::PopulationCount(hn::And(differ, hn::Set(d, mask))));
  };
  a = hn::Add(a, count(0));
  b = hn::Add(b, count(1));
  c = hn::Add(c, count(2));
  e = hn::Add(e, count(3));
}

// sum + factor * (compared - 2 * differing)
HWY_INLINE Counts AddProduct(Counts sum, int32_t factor, int32_t compared, Counts differing) {
  const Ints d;
  return hn::Sub(hn::Add(sum, hn::Set(d, factor * compared)),
                 hn::Mul(differing, hn::Set(d, 2 * factor)));
}

void Overlaps(const uint32_t* bundle, const uint64_t* ones, const uint64_t* known, size_t words,
              int32_t factor, int32_t* overlaps) {
  const Ints d;
  const size_t n = hn::Lanes(d);
  for (size_t i = 0; i < kBundlePatterns; i += 4 * n) {
    auto a = hn::Zero(d), b = a, c = a, e = a;
    int32_t compared = 0;
    for (size_t w = 0; w < words; ++w) {
      const uint32_t* low = bundle + w * kBundleStride + i;
      compared += std::popcount(known[w]);
      CountDiffering(low, ones[w], known[w], a, b, c, e);
      CountDiffering(low + kBundlePatterns, ones[w] >> 32, known[w] >> 32, a, b, c, e);
    }
    const auto add = [&](Counts differing, int32_t* sums) HWY_ATTR {
      hn::StoreU(AddProduct(hn::LoadU(d, sums), factor, compared, differing), d, sums);
    };
    add(a, overlaps + i);
    add(b, overlaps + i + n);
    add(c, overlaps + i + 2 * n);
    add(e, overlaps + i + 3 * n);
  }
}

Signs Couplings(std::span<const uint32_t* const> columns, int32_t items,
                std::span<const UnitChange> changes, size_t word, int32_t* nets) {
  const Ints d;
  const size_t n = hn::Lanes(d);
  Signs signs;
  for (size_t i = 0; i < kBundlePatterns; i += 4 * n) {
    auto net_a = hn::LoadU(d, nets + i), net_b = hn::LoadU(d, nets + i + n);
    auto net_c = hn::LoadU(d, nets + i + 2 * n), net_e = hn::LoadU(d, nets + i + 3 * n);
    for (const UnitChange change : changes) {
      const size_t own = change.unit / 64 * kBundleStride + change.unit % 64;
      auto a = hn::Zero(d), b = a, c = a, e = a;
      for (const uint32_t* column : columns) {
        const uint32_t* low = column + word * kBundleStride + i;
        CountDiffering(low, column[own], ~0U, a, b, c, e);
        CountDiffering(low + kBundlePatterns, column[own + kBundlePatterns], ~0U, a, b, c, e);
      }
      net_a = AddProduct(net_a, change.factor, items, a);
      net_b = AddProduct(net_b, change.factor, items, b);
      net_c = AddProduct(net_c, change.factor, items, c);
      net_e = AddProduct(net_e, change.factor, items, e);
    }
    const auto finish = [&](Counts net, size_t at) HWY_ATTR {
      hn::StoreU(net, d, nets + at);
      signs.above |= BitsOfMask(d, hn::Gt(net, hn::Zero(d))) << at;
      signs.below |= BitsOfMask(d, hn::Lt(net, hn::Zero(d))) << at;
    };
    finish(net_a, i);
    finish(net_b, i + n);
    finish(net_c, i + 2 * n);
    finish(net_e, i + 3 * n);
  }
  return signs;
}

}  // namespace engram::bits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace engram::bits {

HWY_EXPORT(OnesOutside);
HWY_EXPORT(Overlaps);
HWY_EXPORT(Couplings);

uint32_t CountOnes(std::span<const uint64_t> words) { return CountOnesOutside(words, ZeroRow()); }

uint32_t CountOnesOutside(std::span<const uint64_t> words, const uint64_t* others) {
  return HWY_DYNAMIC_DISPATCH(OnesOutside)(words, others);
}

void AddOverlaps(const uint32_t* bundle, const uint64_t* ones, const uint64_t* known, size_t words,
                 int32_t factor, int32_t* overlaps) {
  HWY_DYNAMIC_DISPATCH(Overlaps)(bundle, ones, known, words, factor, overlaps);
}

Signs AddCouplings(std::span<const uint32_t* const> columns, int32_t items,
                   std::span<const UnitChange> changes, size_t word, int32_t* nets) {
  return HWY_DYNAMIC_DISPATCH(Couplings)(columns, items, changes, word, nets);
}

}  // namespace engram::bits
#endif
