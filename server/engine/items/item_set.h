#ifndef ENGRAM_SERVER_ENGINE_ITEMS_ITEM_SET_H_
#define ENGRAM_SERVER_ENGINE_ITEMS_ITEM_SET_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/items/segment.h"
#include "engine/ram/ram_budget.h"
#include "search/ranking.h"

namespace engram::engine {

// The items of one revision, as segments from oldest to newest. A copy is cheap, shares them, and
// is not affected by changes to the original.
class ItemSet {
 public:
  // A segment, and which of its items have not been removed.
  struct Part {
    explicit Part(std::shared_ptr<const Segment> whole);

    Footprint footprint() const;

    std::shared_ptr<const Segment> segment;
    std::shared_ptr<const bits::SlotSet> live;
    Extent live_extent;
  };

  explicit ItemSet(const bits::Layout& layout) : layout_(layout) {}

  const bits::Layout& layout() const { return layout_; }
  size_t size() const { return extent().items; }
  Extent extent() const;
  Footprint footprint() const;
  std::span<const Part> parts() const { return parts_; }
  std::vector<bits::TableView> Views() const;

  const Segment& segment(bits::Place place) const { return *parts_[place.table].segment; }
  record::View operator[](bits::Place place) const { return segment(place)[place.slot]; }
  uint64_t sequence(bits::Place place) const { return segment(place).sequences()[place.slot]; }

  // The place of the item with each encoded id, whose IdTable::Hash is given too.
  std::vector<std::optional<bits::Place>> Find(std::span<const std::string_view> ids,
                                               std::span<const uint64_t> hashes) const;
  // The places of those of the ascending `sequences` that are here.
  std::vector<bits::Place> Find(std::span<const uint64_t> sequences) const;

  // Visits the items numbered `sequence` and up, oldest first, until `visit` returns false.
  void ForEach(uint64_t sequence, absl::FunctionRef<bool(bits::Place)> visit) const;

  // The places of `count` <= size() items, evenly spread by age.
  std::vector<bits::Place> Sample(size_t count) const;

  // Takes distinct places in order. They stay readable, and other places stay as they are.
  void Remove(std::span<const bits::Place> places);
  // Takes items younger than all that are here. Places may change.
  void Append(std::shared_ptr<const Segment> segment);
  // The most RAM that changing a copy takes, beyond the segments that it is given.
  size_t BytesToChange(size_t added_bytes) const;

  // Keeping the parts few and free of removed items takes three steps, of which only the quick last
  // one needs the current set.

  // Neighbouring parts that are worth rewriting as one of at most `most_bytes`. Empty if there are
  // none.
  std::span<const Part> PlanMerge(size_t most_bytes) const;
  // For when RAM is short: the one part with the greatest share of removed items, if any has some.
  std::span<const Part> PlanCleanup() const;
  static size_t BytesToMerge(const bits::Layout& layout, std::span<const Part> parts);
  static Part Merge(const bits::Layout& layout, std::span<const Part> parts);
  // Puts `merged` in the place of `sources`, less what has been removed from them since. Returns
  // false if they are no longer here.
  bool Replace(std::span<const Part> sources, Part merged);

 private:
  bits::Layout layout_;
  std::vector<Part> parts_;
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_ITEMS_ITEM_SET_H_
