#ifndef ENGRAM_SERVER_SEARCH_SCAN_SLICES_H_
#define ENGRAM_SERVER_SEARCH_SCAN_SLICES_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engram/layout.h"
#include "search/common/buffer.h"
#include "search/scan/transpose.h"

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

// The number that one item of a block has in `count` slices of binary digits, the lowest first.
inline int32_t NumberAt(const uint64_t* digits, uint32_t count, size_t item) {
  uint64_t number = 0;
  for (uint32_t d = 0; d < count; ++d) {
    number |= (digits[d * kSliceWords + item / 64] >> (item % 64) & 1) << d;
  }
  return static_cast<int32_t>(number);
}

// Of the 64 items whose digits are in one word of each slice, those with at least `least`.
inline uint64_t AtLeast(const uint64_t* digits, uint32_t count, uint32_t least) {
  if (least >> count != 0) return 0;
  uint64_t enough = ~uint64_t{0};
  for (uint32_t d = 0; d < count; ++d) {
    const uint64_t digit = digits[d * kSliceWords];
    enough = (least >> d & 1) != 0 ? enough & digit : enough | digit;
  }
  return enough;
}

// Rows turned on their side in blocks of kBlockItems, so that one instruction works on one bit of
// many items. An item's position is its block's number times kBlockItems, plus its bit in a slice.
// A key's weight is its number of 1s. There are two arrangements:
//
// For Hamming distance, positions are slots, and a block's slices lie together as its map says.
//
// For a score, each chunk of kChunkItems slots is sorted by weight, so that the keys of a block are
// of much the same weight, while the chunks are still in the order of age. There are only the
// slices of the key. A sparse cue reads few of them, so each runs on through all blocks.
class Slices {
 public:
  static constexpr int kChunkBits = 15;  // which leaves 17 of 32 for a weight
  static constexpr size_t kChunkItems = size_t{1} << kChunkBits;

  struct Weights {
    int32_t least;
    int32_t most;
  };

  static bool Sorts(const Layout& layout) { return layout.measure != Measure::kHamming; }
  // The most RAM for each item; beside that, as blocks come whole; and while it is being made.
  static size_t BytesPerItem(const Layout& layout);
  static size_t SpareBytes(const Layout& layout);
  static size_t BytesToSort(const Layout& layout, size_t count);

  Slices(const Layout& layout, const uint64_t* rows, size_t count);

  bool sorted() const { return !order_.empty(); }
  // Of slices that are not sorted.
  const SliceMap& map() const { return map_; }
  uint32_t key_bits() const { return map_.value; }
  size_t size() const { return size_; }
  size_t blocks() const { return weights_.size(); }
  // How many blocks, from the first, hold all of the first `slots` slots.
  size_t BlocksOf(size_t slots) const {
    if (sorted()) slots = (slots + kChunkItems - 1) / kChunkItems * kChunkItems;
    return BlocksFor(std::min(slots, size_));
  }

  // Slice s of block b starts at block(b) + s * slice_stride().
  const uint64_t* block(size_t index) const { return words_.data() + index * block_stride_; }
  size_t block_stride() const { return block_stride_; }
  size_t slice_stride() const { return slice_stride_; }

  Weights weights(size_t block) const { return weights_[block]; }
  uint32_t SlotAt(size_t position) const {
    return sorted() ? position - position % kChunkItems + order_[position] % kChunkItems : position;
  }
  int32_t WeightAt(size_t position) const {
    if (sorted()) return static_cast<int32_t>(order_[position] >> kChunkBits);
    return Complement(NumberAt(WeightDigits(position), map_.planes, position % kBlockItems));
  }
  // Which of the 64 items in the word of that position have less than `weight`. Not if sorted.
  uint64_t LighterThan(int32_t weight, size_t position) const {
    const uint64_t* digits = WeightDigits(position) + position % kBlockItems / 64;
    return AtLeast(digits, map_.planes, Complement(weight) + 1);
  }

  // For each bit of the key, a grade below kGrades that grows with the share of keys that have a 1
  // there. It is empty where the table is too small to gain by it.
  static constexpr size_t kGrades = 64;
  std::span<const uint8_t> grades() const { return grades_; }

  size_t bytes() const {
    return BytesOf(words_) + BytesOf(weights_) + BytesOf(order_) + BytesOf(grades_);
  }

 private:
  const uint64_t* WeightDigits(size_t position) const {
    return block(position / kBlockItems) + map_.key_ones * kSliceWords;
  }
  int32_t Complement(int32_t number) const { return (1 << map_.planes) - 1 - number; }

  void SortChunk(const Layout& layout, const uint64_t* rows, size_t chunk);
  void SliceBlock(const Layout& layout, const uint64_t* rows, size_t index);
  void SliceSortedBlock(const Layout& layout, const uint64_t* rows, size_t index);
  void Grade(const Layout& layout);

  SliceMap map_;
  size_t size_;
  size_t block_stride_;
  size_t slice_stride_;
  Buffer<uint64_t> words_;
  std::vector<Weights> weights_;
  Buffer<uint32_t> order_;  // for each position, weight << kChunkBits | slot % kChunkItems
  std::vector<uint8_t> grades_;
};

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_SCAN_SLICES_H_
