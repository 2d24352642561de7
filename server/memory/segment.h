#ifndef ENGRAM_SERVER_MEMORY_SEGMENT_H_
#define ENGRAM_SERVER_MEMORY_SEGMENT_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "bits/table.h"
#include "memory/id_table.h"
#include "memory/item_list.h"

namespace engram::memory {

// An immutable run of items with distinct ids, oldest first, searchable by pattern, id and tag.
class Segment {
 public:
  // The bounds keep the time and the extra RAM of rewriting one small.
  static bool Fits(size_t items, size_t bytes) {
    return items <= bits::Table::kMaxItems && bytes <= size_t{256} << 20;
  }
  // About the RAM that a segment of these items takes.
  static size_t BytesFor(const ItemList& items);

  explicit Segment(ItemList items);
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;

  size_t size() const { return table_.size(); }
  size_t bytes() const { return bytes_; }
  size_t detail_bytes() const { return items_.detail_bytes(); }
  const bits::Table& table() const { return table_; }
  const IdTable& ids() const { return ids_; }
  std::span<const uint64_t> sequences() const { return items_.sequences_; }
  record::View operator[](size_t slot) const { return {table_.row(slot), items_.details(slot)}; }

  // Starts fetching what reading that item will need: first where it lies, then the item.
  void PrefetchStart(size_t slot) const { __builtin_prefetch(&items_.starts_[slot]); }
  void PrefetchDetails(size_t slot) const {
    __builtin_prefetch(&items_.details_[items_.starts_[slot]]);
  }

  // Erases from `slots` the items that lack `tag`.
  void KeepTagged(std::string_view tag, bits::SlotSet& slots) const;

 private:
  void IndexIds();
  // Returns the RAM that it took.
  size_t IndexTags();

  ItemList items_;  // but for their rows, which the table took
  bits::Table table_;
  IdTable ids_;
  // The slots with each tag: as a list while that is the smaller.
  absl::flat_hash_map<std::string_view, std::variant<std::vector<uint32_t>, bits::SlotSet>> tags_;
  size_t bytes_;
};

}  // namespace engram::memory

#endif  // ENGRAM_SERVER_MEMORY_SEGMENT_H_
