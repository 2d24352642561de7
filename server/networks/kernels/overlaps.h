// Inner products of patterns of +1 and -1, by popcount, 64 patterns at a time.

#ifndef ENGRAM_SERVER_NETWORKS_KERNELS_OVERLAPS_H_
#define ENGRAM_SERVER_NETWORKS_KERNELS_OVERLAPS_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "networks/kernels/signs.h"

namespace engram::bits {

// How many bits are set in `words`; and how many of those are not set in `others`.
uint32_t CountOnes(std::span<const uint64_t> words);
uint32_t CountOnesOutside(std::span<const uint64_t> words, const uint64_t* others);

// A bundle interleaves 64 patterns: for each of their words, the 64 low halves and then the 64 high
// ones. It is aligned to 64 bytes.
inline constexpr size_t kBundlePatterns = 64;
inline constexpr size_t kBundleStride = 2 * kBundlePatterns;  // halves per word

inline uint64_t GetFromBundle(const uint32_t* bundle, size_t pattern, size_t word) {
  const uint32_t* low = bundle + word * kBundleStride + pattern;
  return *low | uint64_t{low[kBundlePatterns]} << 32;
}

inline void PutInBundle(uint32_t* bundle, size_t pattern, size_t word, uint64_t bits) {
  bundle[word * kBundleStride + pattern] = static_cast<uint32_t>(bits);
  bundle[word * kBundleStride + kBundlePatterns + pattern] = bits >> 32;
}

// To each of the 64 `overlaps` adds the inner product of that pattern and `ones`,
// over the bits that `known` has among the first `words` words.
void AddOverlaps(const uint32_t* bundle, const uint64_t* ones, const uint64_t* known, size_t words,
                 int32_t* overlaps);

// A column of bits, one for each item, that acts `factor` times on those of a word's `units`.
struct Coupling {
  const uint64_t* column;
  uint64_t units;
  int32_t factor;
};

// Each entry of `columns` covers 64 of `items` items, with a word for each unit, as one-word
// bundles back to back. For each of the 64 units of `word`, sets `sums` to `nets` plus the inner
// products of its column with those of the couplings, times their factors. Returns their signs.
Signs AddCouplings(std::span<const uint32_t* const> columns, int32_t items,
                   std::span<const Coupling> couplings, size_t word, const int32_t* nets,
                   int32_t* sums);

// Adds each bit of `column` to a counter whose bits are in the `count` planes that follow one
// another from `planes`. All have `words` words, a multiple of 8.
void CountUp(const uint64_t* column, size_t words, uint64_t* planes, size_t count);

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_NETWORKS_KERNELS_OVERLAPS_H_
