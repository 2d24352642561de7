#ifndef ENGRAM_SERVER_SEARCH_RANKING_H_
#define ENGRAM_SERVER_SEARCH_RANKING_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "engram/layout.h"
#include "search/distance.h"

namespace engram::bits {

// Where an item is. Tables and their slots are oldest first, so places compare by age.
struct Place {
  uint32_t table = 0;
  uint32_t slot = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the generated comparison with 0 for a pointer
  friend auto operator<=>(const Place&, const Place&) = default;
};

// Hits compare in the order of matches.
struct Hit {
  int32_t distance = 0;
  uint32_t wildcards = 0;
  Place place;

  bool TiesWith(const Hit& other) const {
    return distance == other.distance && wildcards == other.wildcards;
  }
  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the generated comparison with 0 for a pointer
  friend auto operator<=>(const Hit&, const Hit&) = default;
};

// Which items a search wants.
struct Wanted {
  static constexpr size_t kAll = std::numeric_limits<size_t>::max();
  static constexpr int32_t kAnyDistance = kNoDistance - 1;

  size_t top = 1;  // at least 1
  int32_t radius = kAnyDistance;
  bool ties = true;  // whether to account for every item that ties for first, even past `top`
};

// What a search found for one cue.
struct Found {
  absl::InlinedVector<Hit, 1> hits;  // best first
  // Empty unless items tie for first. Then a Row's worth of words, 1 where any two of them differ.
  std::vector<uint64_t> disagreement;
};

// Keeps the best of the items offered. The outcome does not depend on their order.
class Ranking {
 public:
  Ranking(const Layout& layout, const Wanted& wanted)
      : layout_(&layout), top_(wanted.top), ties_(wanted.ties), bound_(wanted.radius) {}

  // No item further than this can change the outcome.
  int32_t bound() const { return bound_; }
  // The same for items at `place` or younger. It may be -1.
  int32_t BoundFrom(Place place) const;
  // Says that `top` items, offered or not, are within `bound`.
  void Tighten(int32_t bound) { bound_ = std::min(bound_, bound); }

  // Each item at most once.
  void Offer(int32_t distance, Place place, Row row);

  // An empty ranking with the same bound, for another thread to fill and then Merge.
  Ranking Fork() const { return {*layout_, {top_, bound_, ties_}}; }
  void Merge(const Ranking& other);

  size_t size() const { return found_.hits.size(); }
  Found Finish() &&;

 private:
  void Keep(const Hit& hit);
  void NoteFirst(const Hit& hit, Row row);

  const Layout* layout_;
  size_t top_;
  bool ties_;
  int32_t bound_;
  Hit first_;
  Row first_row_ = nullptr;
  Found found_;  // once `top_` hits are in, they form a heap with the worst in front
};

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_RANKING_H_
