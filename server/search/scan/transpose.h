#ifndef ENGRAM_SERVER_SEARCH_SCAN_TRANSPOSE_H_
#define ENGRAM_SERVER_SEARCH_SCAN_TRANSPOSE_H_

#include <cstddef>
#include <cstdint>
#include <span>

namespace engram::bits {

// A bit-sliced block holds this many items: each of its slices has one bit of each.
inline constexpr size_t kBlockItems = 512;
inline constexpr size_t kSliceWords = kBlockItems / 64;

constexpr size_t BlocksFor(size_t items) { return (items + kBlockItems - 1) / kBlockItems; }

// Slices `count` <= kBlockItems patterns of `bits` bits that lie `stride` words apart. Slice b, the
// kSliceWords words at slices + b * kSliceWords, gets bit b of pattern i as its bit i, and 0 past
// `count`. `slices` is aligned to 64 bytes.
void TransposeBlock(const uint64_t* patterns, size_t stride, size_t count, size_t bits,
                    uint64_t* slices);

// The same for the patterns with the `chosen` numbers, into slices `slice_stride` words apart.
void TransposeChosen(const uint64_t* patterns, size_t stride, std::span<const uint32_t> chosen,
                     size_t bits, uint64_t* slices, size_t slice_stride);

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_SCAN_TRANSPOSE_H_
