#ifndef ENGRAM_SERVER_SEARCH_SLICES_H_
#define ENGRAM_SERVER_SEARCH_SLICES_H_

#include <cstddef>
#include <cstdint>

#include "engram/layout.h"
#include "search/buffer.h"
#include "search/transpose.h"

namespace engram::bits {

// Which slice of a block holds what. Slices [0, key_bits) are 1 where the key is 1.
struct SliceMap {
  static constexpr uint32_t kMostPlanes = 18;

  explicit SliceMap(const Layout& layout);

  uint32_t value;      // value_bits slices: 1 where the value is 1
  uint32_t key_zeros;  // key_bits slices if keys have unknown bits: 1 where the key is a known 0
  uint32_t planes;     // the bits that a counter needs to hold any distance: 7, 9, 11, 14 or 18
  uint32_t key_ones;   // `planes` slices: the complement of the number of 1 bits in the key
  uint32_t nothing;    // one slice of zeros, which pads lists of slices
  uint32_t count;
};

// Rows turned on their side in blocks of kBlockItems, so that one instruction works on one bit of
// many items.
class Slices {
 public:
  Slices(const Layout& layout, const uint64_t* rows, size_t count);

  const SliceMap& map() const { return map_; }
  size_t blocks() const { return blocks_; }
  size_t block_words() const { return map_.count * kSliceWords; }
  const uint64_t* block(size_t index) const { return words_.data() + index * block_words(); }
  size_t bytes() const { return BytesOf(words_); }

 private:
  SliceMap map_;
  size_t blocks_;
  Buffer<uint64_t> words_;
};

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_SLICES_H_
