#ifndef ENGRAM_SERVER_ENGINE_ITEMS_SEGMENT_H_
#define ENGRAM_SERVER_ENGINE_ITEMS_SEGMENT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/items/id_table.h"
#include "engine/items/item_list.h"
#include "engine/items/tag_index.h"
#include "search/table.h"

namespace engram::engine {

// An immutable run of items with distinct ids, oldest first, searchable by pattern, id and tag.
class Segment {
 public:
  // The most RAM that a segment of such items takes.
  static size_t BytesFor(const bits::Layout& layout, const Extent& extent);
  // What building it takes besides, for a while.
  static size_t ScratchBytes(const bits::Layout& layout, const Extent& extent);

  explicit Segment(ItemList items);
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;

  size_t size() const { return table_.size(); }
  size_t bytes() const { return bytes_; }
  const Extent& extent() const { return items_.extent(); }
  // The part of bytes() that is due to some of its items.
  size_t BytesOf(const Extent& some) const;

  const bits::Table& table() const { return table_; }
  const IdTable& ids() const { return ids_; }
  const TagIndex& tags() const { return tags_; }
  std::span<const uint64_t> sequences() const { return items_.sequences_; }
  record::View operator[](size_t slot) const { return {table_.row(slot), items_.details(slot)}; }

  // Starts fetching what reading that item will need: first where it lies, then the item.
  void PrefetchStart(size_t slot) const { __builtin_prefetch(&items_.starts_[slot]); }
  void PrefetchDetails(size_t slot) const {
    __builtin_prefetch(&items_.details_[items_.starts_[slot]]);
  }

 private:
  static ItemList Trimmed(ItemList items);
  void IndexIds();

  ItemList items_;  // but for their rows, which the table took
  bits::Table table_;
  IdTable ids_;
  TagIndex tags_;
  size_t tag_bytes_;
  size_t bytes_;
};

using Segments = std::vector<std::shared_ptr<const Segment>>;

// Makes as few segments of items, which come oldest first, as keep each within `most_bytes`.
class SegmentBuilder {
 public:
  SegmentBuilder(const bits::Layout& layout, size_t most_bytes);

  // The list to add the next item to.
  ItemList& Next();
  // The segments that are complete, and the items that are not in one yet.
  const Segments& built() const { return built_; }
  const Extent& open() const { return open_.extent(); }

  Segments Finish() &&;

 private:
  size_t most_bytes_;
  size_t bytes_per_item_;
  ItemList open_;
  Segments built_;
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_ITEMS_SEGMENT_H_
