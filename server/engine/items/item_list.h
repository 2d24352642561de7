#ifndef ENGRAM_SERVER_ENGINE_ITEMS_ITEM_LIST_H_
#define ENGRAM_SERVER_ENGINE_ITEMS_ITEM_LIST_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "journal/record.h"
#include "search/common/buffer.h"

namespace engram::engine {

// The sizes from which the RAM of some items follows.
struct Extent {
  void Add(const record::Details& details) {
    ++items;
    detail_bytes += details.bytes().size();
    tags += details.tag_count();
  }
  void Remove(const record::Details& details) {
    --items;
    detail_bytes -= details.bytes().size();
    tags -= details.tag_count();
  }
  friend Extent operator+(const Extent& a, const Extent& b) {
    return {a.items + b.items, a.detail_bytes + b.detail_bytes, a.tags + b.tags};
  }

  size_t items = 0;
  size_t detail_bytes = 0;
  size_t tags = 0;
};

// Items in canonical form, by column: a batch on its way in, or the makings of a Segment.
class ItemList {
 public:
  explicit ItemList(const bits::Layout& layout) : layout_(layout), starts_(1, 0) {}

  // The RAM that Reserve takes.
  static size_t BytesFor(const bits::Layout& layout, size_t items, size_t detail_bytes) {
    return items * (8 * layout.row_words() + sizeof(uint64_t) + sizeof(uint32_t)) + detail_bytes;
  }
  void Reserve(size_t items, size_t detail_bytes);

  // Checks a user's item against the layout and the limits, and gives it an id if it has none.
  // After a refusal the list is as it was.
  absl::Status Add(const Item& item);
  void Add(const record::View& item, uint64_t sequence);
  absl::Status AddRecord(std::string_view bytes, uint64_t sequence);

  // Encodes the items at `positions`, or else every item, into `storage`, and returns the records.
  std::vector<std::string_view> Encode(bits::Buffer<char>& storage,
                                       std::span<const uint32_t> positions = {}) const;

  const bits::Layout& layout() const { return layout_; }
  size_t size() const { return sequences_.size(); }
  bool empty() const { return sequences_.empty(); }
  const Extent& extent() const { return extent_; }
  record::View operator[](size_t i) const { return {&rows_[i * layout_.row_words()], details(i)}; }
  record::Details details(size_t i) const {
    return record::Details({&details_[starts_[i]], starts_[i + 1] - starts_[i]});
  }

 private:
  friend class Segment;

  uint64_t* AddRow();
  void Finish(std::string_view details, uint64_t sequence);

  bits::Layout layout_;
  Extent extent_;
  bits::Buffer<uint64_t> rows_;
  bits::Buffer<uint64_t> sequences_;
  bits::Buffer<char> details_;
  bits::Buffer<uint32_t> starts_;  // of each item's details; then the end
  std::string content_;            // scratch space for Add
  std::string encoded_;
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_ITEMS_ITEM_LIST_H_
