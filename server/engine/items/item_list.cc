#include "engine/items/item_list.h"

#include <algorithm>
#include <cstring>

#include "engram/checks.h"
#include "engram/status.h"

namespace engram::engine {

void ItemList::Reserve(size_t items, size_t detail_bytes) {
  rows_.reserve(items * layout_.row_words());
  sequences_.reserve(items);
  starts_.reserve(items + 1);
  details_.reserve(detail_bytes);
}

uint64_t* ItemList::AddRow() {
  const size_t at = rows_.size();
  rows_.resize(at + layout_.row_words());
  return &rows_[at];
}

void ItemList::Finish(std::string_view details, uint64_t sequence) {
  details_.resize(starts_.back() + details.size());
  std::memcpy(&details_[starts_.back()], details.data(), details.size());
  starts_.push_back(details_.size());
  sequences_.push_back(sequence);
  extent_.Add(record::Details(details));
}

absl::Status ItemList::Add(const Item& item) {
  ENGRAM_RETURN_IF_ERROR(CheckItem(layout_, item));
  uint64_t* const row = AddRow();
  uint64_t* next = std::copy(item.key.ones().begin(), item.key.ones().end(), row);
  next = std::copy(item.value.ones().begin(), item.value.ones().end(), next);
  for (size_t w = 0; layout_.unknown && w < layout_.key_words(); ++w) {
    next[w] = item.key.has_unknown() ? item.key.known()[w] : WordMask(layout_.key_bits, w);
  }

  const size_t pattern_bytes = record::PatternBytes(layout_);
  content_.resize(pattern_bytes);
  record::AppendExtras(item, content_);
  encoded_.clear();
  if (item.id.empty()) {
    record::EncodePatterns(layout_, row, content_.data());
    record::AppendHashId(content_, encoded_);
  } else {
    record::AppendId(item.id, encoded_);
  }
  encoded_.append(content_, pattern_bytes);
  Finish(encoded_, 0);
  return absl::OkStatus();
}

void ItemList::Add(const record::View& item, uint64_t sequence) {
  std::copy_n(item.row, layout_.row_words(), AddRow());
  Finish(item.details.bytes(), sequence);
}

absl::Status ItemList::AddRecord(std::string_view bytes, uint64_t sequence) {
  const size_t pattern_bytes = record::PatternBytes(layout_);
  if (bytes.size() < pattern_bytes ||
      !record::Details(bytes.substr(pattern_bytes)).IsWellFormed()) {
    return absl::DataLossError(absl::StrFormat("stored item %d is malformed", sequence));
  }
  // None of the kinds of memory that this server has holds a part.
  if (const record::Details details(bytes.substr(pattern_bytes));
      details.has_extras() && !details.encoded_parts().empty()) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "stored item %d has a part of kind %d, which this engramd cannot use; run a newer one",
        sequence, static_cast<uint8_t>(details.encoded_parts().front())));
  }
  record::DecodePatterns(layout_, bytes.data(), AddRow());
  Finish(bytes.substr(pattern_bytes), sequence);
  return absl::OkStatus();
}

std::vector<std::string_view> ItemList::Encode(bits::Buffer<char>& storage,
                                               std::span<const uint32_t> positions) const {
  const size_t pattern_bytes = record::PatternBytes(layout_);
  storage.resize(size() * pattern_bytes + details_.size());
  std::vector<std::string_view> records;
  records.reserve(size());
  char* next = storage.data();
  for (size_t i = 0; i < (positions.empty() ? size() : positions.size()); ++i) {
    const record::View item = (*this)[positions.empty() ? i : positions[i]];
    const std::string_view rest = item.details.bytes();
    record::EncodePatterns(layout_, item.row, next);
    std::memcpy(next + pattern_bytes, rest.data(), rest.size());
    next += records.emplace_back(next, pattern_bytes + rest.size()).size();
  }
  return records;
}

}  // namespace engram::engine
