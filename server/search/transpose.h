#ifndef ENGRAM_SERVER_SEARCH_TRANSPOSE_H_
#define ENGRAM_SERVER_SEARCH_TRANSPOSE_H_

#include <cstddef>
#include <cstdint>

namespace engram::bits {

// A bit-sliced block holds this many items: each of its slices has one bit of each.
inline constexpr size_t kBlockItems = 512;
inline constexpr size_t kSliceWords = kBlockItems / 64;

// Slices `count` <= kBlockItems patterns of `bits` bits that lie `stride` words apart. Slice b, the
// kSliceWords words at slices + b * kSliceWords, gets bit b of pattern i as its bit i, and 0 past
// `count`. `slices` is aligned to 64 bytes.
void TransposeBlock(const uint64_t* patterns, size_t stride, size_t count, size_t bits,
                    uint64_t* slices);

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_TRANSPOSE_H_
