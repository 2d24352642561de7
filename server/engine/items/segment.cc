#include "engine/items/segment.h"

#include <algorithm>
#include <array>
#include <utility>

namespace engram::engine {
namespace {

// An item's sequence number, the start of its details, and its cells in the table of ids.
constexpr size_t kBookkeepingBytes = 8 + 4 + 8;

size_t DetailAndTagBytes(const Extent& extent) {
  return extent.detail_bytes + extent.tags * TagIndex::kBytesPerTag;
}

}  // namespace

size_t Segment::BytesFor(const bits::Layout& layout, const Extent& extent) {
  return bits::Table::BytesFor(layout, extent.items) + extent.items * kBookkeepingBytes +
         DetailAndTagBytes(extent);
}

size_t Segment::ScratchBytes(const bits::Layout& layout, const Extent& extent) {
  return std::max(bits::Table::ScratchBytes(layout, extent.items),
                  extent.tags * TagIndex::kBytesPerTag / 2);
}

ItemList Segment::Trimmed(ItemList items) {
  bits::Trim(items.rows_);
  bits::Trim(items.sequences_);
  bits::Trim(items.details_);
  bits::Trim(items.starts_);
  return items;
}

Segment::Segment(ItemList items)
    : items_(Trimmed(std::move(items))),
      table_(items_.layout(), std::move(items_.rows_)),
      ids_(table_.size()),
      tags_(items_),
      tag_bytes_(tags_.bytes()),
      bytes_(table_.bytes() + ids_.bytes() + tag_bytes_ + bits::BytesOf(items_.sequences_) +
             bits::BytesOf(items_.details_) + bits::BytesOf(items_.starts_)) {
  IndexIds();
}

size_t Segment::BytesOf(const Extent& some) const {
  const Extent& all = extent();
  if (some.items == all.items) return bytes_;
  return (bytes_ - all.detail_bytes - tag_bytes_) * some.items / all.items + some.detail_bytes +
         (some.tags == 0 ? 0 : tag_bytes_ * some.tags / all.tags);
}

void Segment::IndexIds() {
  std::array<uint64_t, 4 * IdTable::kLookAhead> hashes;
  for (size_t begin = 0; begin < size(); begin += hashes.size()) {
    const size_t count = std::min(hashes.size(), size() - begin);
    for (size_t i = 0; i < count; ++i) {
      hashes[i] = IdTable::Hash(items_.details(begin + i).encoded_id());
      ids_.Prefetch(hashes[i]);
    }
    for (size_t i = 0; i < count; ++i) ids_.Insert(hashes[i], begin + i);
  }
}

SegmentBuilder::SegmentBuilder(const bits::Layout& layout, size_t most_bytes)
    : most_bytes_(most_bytes),
      bytes_per_item_(bits::Table::BytesPerItem(layout) + kBookkeepingBytes),
      open_(layout) {}

ItemList& SegmentBuilder::Next() {
  const Extent full = open();
  if (full.items < bits::Table::kMaxItems &&
      full.items * bytes_per_item_ + DetailAndTagBytes(full) < most_bytes_) {
    return open_;
  }
  built_.push_back(std::make_shared<Segment>(std::exchange(open_, ItemList(open_.layout()))));
  // The next is likely to be much the same.
  open_.Reserve(full.items, full.detail_bytes + full.detail_bytes / 32);
  return open_;
}

Segments SegmentBuilder::Finish() && {
  if (!open_.empty()) built_.push_back(std::make_shared<Segment>(std::move(open_)));
  return std::move(built_);
}

}  // namespace engram::engine
