// Inner products of patterns of +1 and -1, by popcount, 64 patterns at a time.

#ifndef ENGRAM_SERVER_BITS_OVERLAPS_H_
#define ENGRAM_SERVER_BITS_OVERLAPS_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "bits/signs.h"

namespace engram::bits {

// How many bits are set in `words`; and how many of those are not set in `others`.
uint32_t CountOnes(std::span<const uint64_t> words);
uint32_t CountOnesOutside(std::span<const uint64_t> words, const uint64_t* others);

// A bundle interleaves 64 patterns: for each of their words, the 64 low halves and then the 64 high
// ones. It is aligned to 64 bytes.
inline constexpr size_t kBundlePatterns = 64;
inline constexpr size_t kBundleStride = 2 * kBundlePatterns;  // halves per word

inline void PutInBundle(uint32_t* bundle, size_t pattern, size_t word, uint64_t bits) {
  bundle[word * kBundleStride + pattern] = static_cast<uint32_t>(bits);
  bundle[word * kBundleStride + kBundlePatterns + pattern] = bits >> 32;
}

// To each of the 64 `overlaps` adds `factor` times the inner product of that pattern and `ones`,
// over the bits that `known` has among the first `words` words.
void AddOverlaps(const uint32_t* bundle, const uint64_t* ones, const uint64_t* known, size_t words,
                 int32_t factor, int32_t* overlaps);

// A unit of a Hebbian network has changed, and feeds `factor` more times its weights.
struct UnitChange {
  uint32_t unit;
  int32_t factor;
};

// The weight between two units is the inner product of their columns over `items` items. Each entry
// of `columns` covers 64 items, as one-word bundles of 64 units back to back. Applies `changes` to
// the 64 `nets` of the units of `word`, and returns their signs.
Signs AddCouplings(std::span<const uint32_t* const> columns, int32_t items,
                   std::span<const UnitChange> changes, size_t word, int32_t* nets);

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_BITS_OVERLAPS_H_
