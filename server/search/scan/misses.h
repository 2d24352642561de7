#ifndef ENGRAM_SERVER_SEARCH_SCAN_MISSES_H_
#define ENGRAM_SERVER_SEARCH_SCAN_MISSES_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "search/scan/slices.h"

namespace engram::bits {

// Neighbouring blocks that one cue passes over together. An item misses each 1 of the cue that it
// lacks, and is out once it has missed more than its block's allowance.
struct Stretch {
  static constexpr size_t kMostBlocks = 32;

  // For a block that is still open: a slice of the items that are not out, and then `planes` slices
  // with the digits of how many more each of those could have missed.
  uint64_t* tally(size_t block) { return tallies.data() + block * (planes + 1) * kSliceWords; }

  size_t first = 0;     // the blocks below are counted from this one
  bool cached = false;  // whether other cues keep their slices in the cache
  size_t open_count = 0;
  std::array<uint32_t, kMostBlocks> open;
  std::array<uint32_t, kMostBlocks> allowances;  // by block
  uint32_t planes = 0;
  alignas(64) std::array<uint64_t, kMostBlocks*(SliceMap::kMostPlanes + 1) * kSliceWords> tallies;
};

// Counts the misses of the open blocks in the slices at `offsets`, which are in words from a
// block's start, and leaves open only those in which some item is not out.
void CountMisses(const Slices& slices, std::span<const uint32_t> offsets, Stretch& stretch);

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_SCAN_MISSES_H_
