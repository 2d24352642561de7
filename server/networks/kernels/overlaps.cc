#include "networks/kernels/overlaps.h"

#include <bit>
#include <cstring>

#include "networks/kernels/row_sum.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "networks/kernels/overlaps.cc"
#include <hwy/foreach_target.h>  // must come before highway.h
#include <hwy/highway.h>

#include "search/common/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace engram::bits::HWY_NAMESPACE {

using Counts = hn::Vec<Ints>;

uint32_t OnesOutside(std::span<const uint64_t> words, const uint64_t* others) {
  uint64_t count = 0;
  for (size_t w = 0; w < words.size(); ++w) count += std::popcount(words[w] & ~others[w]);
  return count;
}

// Read by itself, a half is spread over a vector straight from memory.
HWY_INLINE uint32_t HalfOf(const uint64_t& word, size_t half) {
  uint32_t bits = 0;
  std::memcpy(&bits, reinterpret_cast<const char*>(&word) + half * sizeof(bits), sizeof(bits));
  return bits;
}

// To the counts of four vectors of patterns adds the bits of `mask` at which a word of each differs
// from `bits`.
HWY_INLINE void CountDiffering(const uint32_t* low, const uint64_t& bits, const uint64_t& mask,
                               Counts& a, Counts& b, Counts& c, Counts& e) {
  const hn::RebindToUnsigned<Ints> d;
  const auto count_half = [&](size_t vector, size_t half) HWY_ATTR {
    const auto patterns = hn::Load(d, low + half * kBundlePatterns + vector * hn::Lanes(d));
    const auto differ = hn::Xor(patterns, hn::Set(d, HalfOf(bits, half)));
    return hn::PopulationCount(hn::And(differ, hn::Set(d, HalfOf(mask, half))));
  };
  const auto count = [&](size_t vector) HWY_ATTR {
    return hn::BitCast(Ints(), hn::Add(count_half(vector, 0), count_half(vector, 1)));
  };
  a = hn::Add(a, count(0));
  b = hn::Add(b, count(1));
  c = hn::Add(c, count(2));
  e = hn::Add(e, count(3));
}

void Overlaps(const uint32_t* bundle, const uint64_t* ones, const uint64_t* known, size_t words,
              int32_t* overlaps) {
  const Ints d;
  const size_t n = hn::Lanes(d);
  for (size_t i = 0; i < kBundlePatterns; i += 4 * n) {
    auto a = hn::Zero(d), b = a, c = a, e = a;
    int32_t compared = 0;
    for (size_t w = 0; w < words; ++w) {
      compared += std::popcount(known[w]);
      CountDiffering(bundle + w * kBundleStride + i, ones[w], known[w], a, b, c, e);
    }
    const auto add = [&](Counts differing, int32_t* sums) HWY_ATTR {
      const auto product = hn::Sub(hn::Set(d, compared), hn::Add(differing, differing));
      hn::StoreU(hn::Add(hn::LoadU(d, sums), product), d, sums);
    };
    add(a, overlaps + i);
    add(b, overlaps + i + n);
    add(c, overlaps + i + 2 * n);
    add(e, overlaps + i + 3 * n);
  }
}

Signs Couplings(std::span<const uint32_t* const> columns, int32_t items,
                std::span<const Coupling> couplings, size_t word, const int32_t* nets,
                int32_t* sums) {
  const Ints d;
  const size_t n = hn::Lanes(d);
  Signs signs;
  for (size_t i = 0; i < kBundlePatterns; i += 4 * n) {
    auto net_a = hn::LoadU(d, nets + i), net_b = hn::LoadU(d, nets + i + n);
    auto net_c = hn::LoadU(d, nets + i + 2 * n), net_e = hn::LoadU(d, nets + i + 3 * n);
    for (const Coupling& coupling : couplings) {
      auto a = hn::Zero(d), b = a, c = a, e = a;
      const uint64_t* other = coupling.column;
      for (const uint32_t* column : columns) {
        CountDiffering(column + word * kBundleStride + i, *other++, ~uint64_t{0}, a, b, c, e);
      }
      const auto add = [&](Counts& net, Counts differing, size_t at) HWY_ATTR {
        const auto product = hn::Sub(hn::Set(d, int64_t{coupling.factor} * items),
                                     hn::Mul(differing, hn::Set(d, 2 * coupling.factor)));
        net = hn::IfThenElse(MaskOfBits(d, coupling.units >> at), hn::Add(net, product), net);
      };
      add(net_a, a, i);
      add(net_b, b, i + n);
      add(net_c, c, i + 2 * n);
      add(net_e, e, i + 3 * n);
    }
    const auto finish = [&](Counts net, size_t at) HWY_ATTR {
      hn::StoreU(net, d, sums + at);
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

void Ripple(const uint64_t* column, size_t words, uint64_t* planes, size_t count) {
  const hn::CappedTag<uint64_t, 8> d;
  for (size_t w = 0; w < words; w += hn::Lanes(d)) {
    auto carry = hn::LoadU(d, column + w);
    for (size_t p = 0; p < count; ++p) {
      const auto plane = hn::LoadU(d, planes + p * words + w);
      hn::StoreU(hn::Xor(plane, carry), d, planes + p * words + w);
      carry = hn::And(plane, carry);
    }
  }
}

}  // namespace engram::bits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace engram::bits {

HWY_EXPORT(OnesOutside);
HWY_EXPORT(Overlaps);
HWY_EXPORT(Couplings);
HWY_EXPORT(Ripple);

uint32_t CountOnes(std::span<const uint64_t> words) { return CountOnesOutside(words, ZeroRow()); }

uint32_t CountOnesOutside(std::span<const uint64_t> words, const uint64_t* others) {
  return HWY_DYNAMIC_DISPATCH(OnesOutside)(words, others);
}

void AddOverlaps(const uint32_t* bundle, const uint64_t* ones, const uint64_t* known, size_t words,
                 int32_t* overlaps) {
  HWY_DYNAMIC_DISPATCH(Overlaps)(bundle, ones, known, words, overlaps);
}

Signs AddCouplings(std::span<const uint32_t* const> columns, int32_t items,
                   std::span<const Coupling> couplings, size_t word, const int32_t* nets,
                   int32_t* sums) {
  return HWY_DYNAMIC_DISPATCH(Couplings)(columns, items, couplings, word, nets, sums);
}

void CountUp(const uint64_t* column, size_t words, uint64_t* planes, size_t count) {
  HWY_DYNAMIC_DISPATCH(Ripple)(column, words, planes, count);
}

}  // namespace engram::bits
#endif
