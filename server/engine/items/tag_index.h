#ifndef ENGRAM_SERVER_ENGINE_ITEMS_TAG_INDEX_H_
#define ENGRAM_SERVER_ENGINE_ITEMS_TAG_INDEX_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "engine/items/item_list.h"
#include "search/table.h"

namespace engram::engine {

// Finds the slots of the items that have a tag. Tags are numbered as they are met, and their text
// stays in the items, so even a tag that only one item has costs little.
class TagIndex {
 public:
  // The most that it holds for each tag of each item. Building it takes half as much again.
  static constexpr size_t kBytesPerTag = 24;

  // `items` must stay where it is, unchanged.
  explicit TagIndex(const ItemList& items);
  TagIndex(const TagIndex&) = delete;
  TagIndex& operator=(const TagIndex&) = delete;

  // Erases from `slots` the items that lack `tag`.
  void Keep(std::string_view tag, bits::SlotSet& slots) const;

  size_t bytes() const;

 private:
  // Lets the set of numbers hash and compare the tags that they stand for.
  struct ByText {
    using is_transparent = void;

    std::string_view Text(std::string_view tag) const { return tag; }
    std::string_view Text(uint32_t number) const;
    size_t operator()(const auto& tag) const { return absl::Hash<std::string_view>()(Text(tag)); }
    bool operator()(const auto& a, const auto& b) const { return Text(a) == Text(b); }

    const TagIndex* index;
  };

  const char* details_;
  size_t size_;
  bits::Buffer<uint32_t> offsets_;  // for each number, where in `details_` its tag is first found
  absl::flat_hash_set<uint32_t, ByText, ByText> numbers_;
  // A common tag has a bit for each item. The slots of a rare one are listed in `slots_`, from its
  // entry in `starts_` up to the next.
  absl::flat_hash_map<uint32_t, bits::SlotSet> common_;
  bits::Buffer<uint32_t> starts_;
  bits::Buffer<uint32_t> slots_;
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_ITEMS_TAG_INDEX_H_
