#include "memory/segment.h"

#include <array>
#include <cstring>
#include <utility>

namespace engram::memory {
namespace {

// Gives back the room that growth left over, unless that is little.
template <typename T>
bits::Buffer<T>& Trim(bits::Buffer<T>& buffer) {
  if (buffer.capacity() - buffer.size() > buffer.size() / 16) {
    bits::Buffer<T> exact(buffer.size());
    std::copy(buffer.begin(), buffer.end(), exact.begin());
    buffer.swap(exact);
  }
  return buffer;
}

bits::SlotSet SetOf(const std::vector<uint32_t>& slots, size_t size) {
  bits::SlotSet set(size, false);
  for (const uint32_t slot : slots) set.Insert(slot);
  return set;
}

}  // namespace

size_t Segment::BytesFor(const ItemList& items) {
  constexpr size_t kSequenceStartAndId = 8 + 4 + 8;
  return items.size() * (bits::Table::BytesPerItem(items.layout()) + kSequenceStartAndId) +
         items.detail_bytes();
}

Segment::Segment(ItemList items)
    : items_(std::move(items)),
      table_(items_.layout(), std::move(Trim(items_.rows_))),
      ids_(table_.size()),
      bytes_(table_.bytes() + ids_.bytes() + bits::BytesOf(Trim(items_.sequences_)) +
             bits::BytesOf(Trim(items_.details_)) + bits::BytesOf(Trim(items_.starts_))) {
  IndexIds();
  bytes_ += IndexTags();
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

size_t Segment::IndexTags() {
  for (uint32_t slot = 0; slot < size(); ++slot) {
    const record::Details details = items_.details(slot);
    if (details.bytes().size() == details.encoded_id().size()) continue;
    for (std::string_view tags = details.encoded_tags(); !tags.empty();) {
      std::get<0>(tags_[record::Details::PopTag(tags)]).push_back(slot);
    }
  }
  size_t bytes = tags_.capacity() * sizeof(decltype(tags_)::value_type);
  for (auto& [tag, slots] : tags_) {
    const std::vector<uint32_t>& list = std::get<0>(slots);
    if (list.size() * 64 > size()) slots = SetOf(list, size());
    bytes += slots.index() == 0 ? bits::BytesOf(std::get<0>(slots)) : std::get<1>(slots).bytes();
  }
  return bytes;
}

void Segment::KeepTagged(std::string_view tag, bits::SlotSet& slots) const {
  const auto found = tags_.find(tag);
  if (found == tags_.end()) {
    slots = bits::SlotSet(size(), false);
  } else if (const auto* set = std::get_if<bits::SlotSet>(&found->second)) {
    slots.Intersect(*set);
  } else {
    slots.Intersect(SetOf(std::get<0>(found->second), size()));
  }
}

}  // namespace engram::memory
