#include "search/table.h"

#include <utility>

namespace engram::bits {

SlotSet::SlotSet(size_t slots, bool full)
    : words_((slots + kBlockItems - 1) / kBlockItems * kSliceWords, 0) {
  for (size_t w = 0; full && w < WordsFor(slots); ++w) words_[w] = WordMask(slots, w);
}

void SlotSet::Intersect(const SlotSet& other) {
  for (size_t w = 0; w < words_.size(); ++w) words_[w] &= other.words_[w];
}

size_t Table::BytesPerItem(const Layout& layout) {
  return layout.row_words() * 8 + engram::BytesFor(SliceMap(layout).count) +
         SubstringIndex::BytesPerItem(layout);
}

// Slices come in whole blocks.
size_t Table::BytesFor(const Layout& layout, size_t items) {
  const size_t block = items > kMostUnsliced ? SliceMap(layout).count * kSliceWords * 8 : 0;
  return items * BytesPerItem(layout) + block;
}

Table::Table(const Layout& layout, Buffer<uint64_t> rows)
    : stride_(layout.row_words()), size_(rows.size() / stride_), rows_(std::move(rows)) {
  if (SubstringIndex::Suits(layout, size_)) index_.emplace(layout, rows_.data(), size_);
  if (size_ > kMostUnsliced) slices_.emplace(layout, rows_.data(), size_);
}

size_t Table::bytes() const {
  return BytesOf(rows_) + (slices_ ? slices_->bytes() : 0) + (index_ ? index_->bytes() : 0);
}

}  // namespace engram::bits
