#include "search/table.h"

#include <utility>

namespace engram::bits {

SlotSet::SlotSet(size_t slots, bool full) : words_(BlocksFor(slots) * kSliceWords, 0) {
  for (size_t w = 0; full && w < WordsFor(slots); ++w) words_[w] = WordMask(slots, w);
}

void SlotSet::Intersect(const SlotSet& other) {
  for (size_t w = 0; w < words_.size(); ++w) words_[w] &= other.words_[w];
}

bool SlotSet::HasAtMost(size_t most) const {
  size_t count = 0;
  for (size_t w = 0; w < words_.size() && count <= most; w += kSliceWords) {
    count += OnesIn(&words_[w], kSliceWords);
  }
  return count <= most;
}

size_t Table::BytesPerItem(const Layout& layout) {
  return layout.row_words() * 8 + Slices::BytesPerItem(layout) +
         (Slices::Sorts(layout) ? 0 : SubstringIndex::BytesPerItem(layout));
}

size_t Table::BytesFor(const Layout& layout, size_t items) {
  return items * BytesPerItem(layout) + (items > kMostUnsliced ? Slices::SpareBytes(layout) : 0);
}

// The index first deals every key into its substrings, of 2 bytes each.
size_t Table::ScratchBytes(const Layout& layout, size_t items) {
  return Slices::Sorts(layout) ? Slices::BytesToSort(layout, items)
                               : items * SubstringIndex::BytesPerItem(layout) / 3;
}

Table::Table(const Layout& layout, Buffer<uint64_t> rows)
    : stride_(layout.row_words()), size_(rows.size() / stride_), rows_(std::move(rows)) {
  if (!Slices::Sorts(layout) && SubstringIndex::Suits(layout, size_)) {
    index_.emplace(layout, rows_.data(), size_);
  }
  if (size_ > kMostUnsliced) slices_.emplace(layout, rows_.data(), size_);
}

size_t Table::bytes() const {
  return BytesOf(rows_) + (slices_ ? slices_->bytes() : 0) + (index_ ? index_->bytes() : 0);
}

}  // namespace engram::bits
