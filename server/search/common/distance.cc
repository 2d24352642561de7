#include "search/common/distance.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "search/common/distance.cc"
#include <hwy/foreach_target.h>  // must come before highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace engram::bits::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// The number of 1 bits in (a ^ b) & mask_a & mask_b.
HWY_INLINE uint64_t CountDiffering(const uint64_t* a, const uint64_t* b, const uint64_t* mask_a,
                                   const uint64_t* mask_b, size_t words) {
  uint64_t count = 0;
  size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<uint64_t> d;
  if (hn::Lanes(d) >= 4 && words >= 8) {
    const hn::Repartition<uint8_t, decltype(d)> bytes;
    auto sum = hn::Zero(d);
    while (i + hn::Lanes(d) <= words) {
      // A byte has room for the counts of this many vectors.
      const size_t end = std::min(words, i + 31 * hn::Lanes(d));
      auto counts = hn::Zero(bytes);
      for (; i + hn::Lanes(d) <= end; i += hn::Lanes(d)) {
        const auto mask = hn::And(hn::LoadU(d, mask_a + i), hn::LoadU(d, mask_b + i));
        const auto differing = hn::And(hn::Xor(hn::LoadU(d, a + i), hn::LoadU(d, b + i)), mask);
        counts = hn::Add(counts, hn::PopulationCount(hn::BitCast(bytes, differing)));
      }
      sum = hn::Add(sum, hn::SumsOf8(counts));
    }
    count = hn::GetLane(hn::SumOfLanes(d, sum));
  }
#endif
  for (; i < words; ++i) count += hwy::PopCount((a[i] ^ b[i]) & mask_a[i] & mask_b[i]);
  return count;
}

// The key's share of the distance where keys have unknown bits.
HWY_INLINE uint64_t MaskedDistance(const Layout& layout, const CueRow& cue, Row row) {
  const size_t words = layout.key_words();
  const uint64_t* known = layout.known(row);
  const uint64_t differing = CountDiffering(cue.ones(), row, cue.known(), known, words);
  if (layout.unknown == Unknown::kWildcard) return differing;
  if (cue.known_key_bits() == 0) return cue.known_value_bits() == 0 ? kNoDistance : 0;
  const uint64_t unshared = CountDiffering(cue.known(), known, cue.known(), cue.known(), words);
  const uint64_t compared = cue.known_key_bits() - unshared;
  if (2 * compared < cue.known_key_bits()) return kNoDistance;
  return (differing * layout.key_bits + compared - 1) / compared;
}

void DistancesOf(const Layout& layout, const CueRow& cue, const uint64_t* rows,
                 std::span<const uint32_t> slots, int32_t* distances) {
  const size_t stride = layout.row_words();
  const size_t begin = layout.unknown ? layout.key_words() : 0;
  const size_t end = layout.key_words() + (cue.known_value_bits() == 0 ? 0 : layout.value_words());
  const uint64_t* ones = cue.ones() + begin;
  const uint64_t* known = cue.known() + begin;
  for (const uint32_t slot : slots) __builtin_prefetch(rows + slot * stride);
  for (const uint32_t slot : slots) {
    const Row row = rows + slot * stride;
    uint64_t distance = CountDiffering(ones, row + begin, known, known, end - begin);
    if (layout.unknown) distance += MaskedDistance(layout, cue, row);
    *distances++ = static_cast<int32_t>(std::min<uint64_t>(distance, kNoDistance));
  }
}

void KeyDistancesOf(const Layout& layout, std::span<const std::pair<Row, Row>> pairs,
                    int32_t* distances) {
  constexpr size_t kAhead = 24;
  const size_t words = layout.key_words();
  for (size_t i = 0; i < pairs.size(); ++i) {
    const std::pair<Row, Row>& later = pairs[std::min(i + kAhead, pairs.size() - 1)];
    __builtin_prefetch(later.first);
    __builtin_prefetch(later.second);
    int32_t distance = 0;
    for (size_t w = 0; w < words; ++w)
      distance += hwy::PopCount(pairs[i].first[w] ^ pairs[i].second[w]);
    distances[i] = distance;
  }
}

uint32_t SharedOf(const uint64_t* a, const uint64_t* b, size_t words) {
  uint32_t count = 0;
  for (size_t w = 0; w < words; ++w) count += hwy::PopCount(a[w] & b[w]);
  return count;
}

void OnesOf(const uint64_t* patterns, size_t stride, size_t words, size_t count, uint64_t* ones) {
  for (size_t i = 0; i < count; ++i) {
    uint64_t sum = 0;
    for (size_t w = 0; w < words; ++w) sum += hwy::PopCount(patterns[i * stride + w]);
    ones[i] = sum;
  }
}

}  // namespace engram::bits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace engram::bits {
namespace {

void Place(const Pattern& pattern, uint64_t* ones, uint64_t* known) {
  for (size_t w = 0; w < pattern.ones().size(); ++w) {
    ones[w] = pattern.ones()[w];
    known[w] = pattern.has_unknown() ? pattern.known()[w] : WordMask(pattern.width(), w);
  }
}

}  // namespace

CueRow::CueRow(const Layout& layout, const Cue& cue)
    : words_(2 * (layout.key_words() + layout.value_words())),
      known_key_bits_(cue.key.known_count()),
      known_value_bits_(cue.value.known_count()) {
  uint64_t* mask = words_.data() + words_.size() / 2;
  Place(cue.key, words_.data(), mask);
  Place(cue.value, words_.data() + layout.key_words(), mask + layout.key_words());
}

HWY_EXPORT(DistancesOf);
HWY_EXPORT(KeyDistancesOf);
HWY_EXPORT(SharedOf);
HWY_EXPORT(OnesOf);

void Distances(const Layout& layout, const CueRow& cue, const uint64_t* rows,
               std::span<const uint32_t> slots, int32_t* distances) {
  HWY_DYNAMIC_DISPATCH(DistancesOf)(layout, cue, rows, slots, distances);
}

void KeyDistances(const Layout& layout, std::span<const std::pair<Row, Row>> pairs,
                  int32_t* distances) {
  HWY_DYNAMIC_DISPATCH(KeyDistancesOf)(layout, pairs, distances);
}

uint32_t CountShared(const Layout& layout, const CueRow& cue, Row row) {
  return HWY_DYNAMIC_DISPATCH(SharedOf)(row, cue.ones(), layout.key_words());
}

void CountOnes(const uint64_t* patterns, size_t stride, size_t words, size_t count,
               uint64_t* ones) {
  HWY_DYNAMIC_DISPATCH(OnesOf)(patterns, stride, words, count, ones);
}

}  // namespace engram::bits
#endif
