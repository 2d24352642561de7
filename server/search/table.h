#ifndef ENGRAM_SERVER_SEARCH_TABLE_H_
#define ENGRAM_SERVER_SEARCH_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "engram/layout.h"
#include "search/common/buffer.h"
#include "search/index/substring_index.h"
#include "search/scan/slices.h"

namespace engram::bits {

// A bit per slot of a table, covering whole blocks.
class SlotSet {
 public:
  SlotSet(size_t slots, bool full);

  bool contains(size_t slot) const { return (words_[slot / 64] >> (slot % 64) & 1) != 0; }
  void Insert(size_t slot) { words_[slot / 64] |= uint64_t{1} << (slot % 64); }
  void Erase(size_t slot) { words_[slot / 64] &= ~(uint64_t{1} << (slot % 64)); }
  void Intersect(const SlotSet& other);
  bool HasAtMost(size_t most) const;

  const uint64_t* words() const { return words_.data(); }
  size_t bytes() const { return BytesOf(words_); }

 private:
  Buffer<uint64_t> words_;
};

// Immutable rows, each at a slot, with the slices and the index that make them quick to search.
class Table {
 public:
  static constexpr size_t kMaxItems = SubstringIndex::kMaxItems;

  // The most RAM for each item, and for a table of that many.
  static size_t BytesPerItem(const Layout& layout);
  static size_t BytesFor(const Layout& layout, size_t items);
  // What making one takes beside that.
  static size_t ScratchBytes(const Layout& layout, size_t items);

  // Takes up to kMaxItems rows.
  Table(const Layout& layout, Buffer<uint64_t> rows);

  size_t size() const { return size_; }
  Row row(size_t slot) const { return rows_.data() + slot * stride_; }
  // Each is absent where the table is too small to gain by it. The index serves only Hamming
  // distance, so a memory whose measure has a score does without it.
  const std::optional<Slices>& slices() const { return slices_; }
  const std::optional<SubstringIndex>& index() const { return index_; }
  size_t bytes() const;

 private:
  static constexpr size_t kMostUnsliced = 32;

  size_t stride_;
  size_t size_;
  Buffer<uint64_t> rows_;
  std::optional<Slices> slices_;
  std::optional<SubstringIndex> index_;
};

// The items of a table that count.
struct TableView {
  const Table* table;
  const SlotSet* allowed;
};

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_TABLE_H_
