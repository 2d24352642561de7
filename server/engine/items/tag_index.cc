#include "engine/items/tag_index.h"

namespace engram::engine {

std::string_view TagIndex::ByText::Text(uint32_t number) const {
  const char* const text = index->details_ + index->offsets_[number];
  return {text, static_cast<uint8_t>(text[-1])};  // a record gives the length just before the tag
}

TagIndex::TagIndex(const ItemList& items)
    : details_(items.empty() ? nullptr : items.details(0).bytes().data()),
      size_(items.size()),
      numbers_(0, ByText{this}, ByText{this}) {
  if (items.extent().tags == 0) return;
  bits::Buffer<uint32_t> met;  // the number of each tag of each item
  bits::Buffer<uint32_t> counts;
  met.reserve(items.extent().tags);
  for (size_t slot = 0; slot < size_; ++slot) {
    for (std::string_view tags = items.details(slot).encoded_tags(); !tags.empty();) {
      const std::string_view tag = record::Details::PopTag(tags);
      met.push_back(*numbers_.lazy_emplace(tag, [&](const auto& insert) {
        offsets_.push_back(tag.data() - details_);
        counts.push_back(0);
        insert(offsets_.size() - 1);
      }));
      ++counts[met.back()];
    }
  }
  bits::Trim(offsets_);

  // Each entry begins as the end of its list, which is then filled from the back.
  const auto is_common = [&](uint32_t number) { return counts[number] > size_ / 32 + 8; };
  starts_.resize(counts.size() + 1);
  uint32_t end = 0;
  for (uint32_t number = 0; number < counts.size(); ++number) {
    if (is_common(number)) common_.try_emplace(number, size_, false);
    starts_[number] = end += is_common(number) ? 0 : counts[number];
  }
  starts_.back() = end;
  slots_.resize(end);
  const uint32_t* number = met.data();
  for (uint32_t slot = 0; slot < size_; ++slot) {
    for (size_t left = items.details(slot).tag_count(); left != 0; --left, ++number) {
      if (is_common(*number)) {
        common_.at(*number).Insert(slot);
      } else {
        slots_[--starts_[*number]] = slot;
      }
    }
  }
}

void TagIndex::Keep(std::string_view tag, bits::SlotSet& slots) const {
  const auto number = numbers_.find(tag);
  if (number == numbers_.end()) {
    slots = bits::SlotSet(size_, false);
  } else if (const auto common = common_.find(*number); common != common_.end()) {
    slots.Intersect(common->second);
  } else {
    bits::SlotSet listed(size_, false);
    for (uint32_t i = starts_[*number]; i < starts_[*number + 1]; ++i) listed.Insert(slots_[i]);
    slots.Intersect(listed);
  }
}

size_t TagIndex::bytes() const {
  size_t total = bits::BytesOf(offsets_) + bits::BytesOf(starts_) + bits::BytesOf(slots_) +
                 numbers_.capacity() * (sizeof(uint32_t) + 1) +
                 common_.capacity() * (sizeof(decltype(common_)::value_type) + 1);
  for (const auto& [number, slots] : common_) total += slots.bytes();
  return total;
}

}  // namespace engram::engine
