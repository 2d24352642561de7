#ifndef ENGRAM_SERVER_SEARCH_COMMON_DISTANCE_H_
#define ENGRAM_SERVER_SEARCH_COMMON_DISTANCE_H_

#include <cstdint>
#include <limits>
#include <span>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "engram/layout.h"
#include "engram/types.h"

namespace engram::bits {

// The distance of an item that does not count at all. It is past every radius.
inline constexpr int32_t kNoDistance = std::numeric_limits<int32_t>::max();

// A cue laid out like the key and value of a Row.
class CueRow {
 public:
  // Each side of `cue` is empty or has the layout's width.
  CueRow(const Layout& layout, const Cue& cue);

  const uint64_t* ones() const { return words_.data(); }
  const uint64_t* known() const { return words_.data() + words_.size() / 2; }
  uint32_t known_key_bits() const { return known_key_bits_; }
  uint32_t known_value_bits() const { return known_value_bits_; }

 private:
  absl::InlinedVector<uint64_t, 8> words_;
  uint32_t known_key_bits_;
  uint32_t known_value_bits_;
};

// The definition of distance, for the rows at `slots`. The scan by distance and the index
// only choose which rows to look at.
void Distances(const Layout& layout, const CueRow& cue, const uint64_t* rows,
               std::span<const uint32_t> slots, int32_t* distances);

// The distance between the keys of the two rows of each pair. Neither has unknown bits.
void KeyDistances(const Layout& layout, std::span<const std::pair<Row, Row>> pairs,
                  int32_t* distances);

// How many 1s the key of a row shares with the cue.
uint32_t CountShared(const Layout& layout, const CueRow& cue, Row row);

// The number of 1 bits in each of `count` patterns of `words` words that lie `stride` words apart.
void CountOnes(const uint64_t* patterns, size_t stride, size_t words, size_t count, uint64_t* ones);

inline uint32_t OnesIn(const uint64_t* pattern, size_t words) {
  uint64_t ones = 0;
  CountOnes(pattern, 0, words, 1, &ones);
  return ones;
}

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_COMMON_DISTANCE_H_
