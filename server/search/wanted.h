#ifndef ENGRAM_SERVER_SEARCH_WANTED_H_
#define ENGRAM_SERVER_SEARCH_WANTED_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "engram/types.h"
#include "search/common/distance.h"
#include "search/variants.h"

namespace engram::bits {

// Where an item is. Tables and their slots are oldest first, so places compare by age.
struct Place {
  uint32_t table = 0;
  uint32_t slot = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the generated comparison with 0 for a pointer
  friend auto operator<=>(const Place&, const Place&) = default;
};

// Which items a search wants.
struct Wanted {
  static constexpr size_t kAll = std::numeric_limits<size_t>::max();
  static constexpr int32_t kAnyDistance = kNoDistance - 1;

  // The matches of a query with these options, which have passed CheckQuery.
  static Wanted Of(const MemorySpec& spec, const QueryOptions& options);

  bool has_score() const { return measure != Measure::kHamming; }

  size_t top = 1;                 // at least 1
  int32_t radius = kAnyDistance;  // by Hamming only
  bool ties = true;  // whether to account for every item that ties for first, even past `top`
  Measure measure = Measure::kHamming;
  double threshold = 0;  // by the other measures only
  Prefer prefer = Prefer::kSpecific;
  Variants variants;
  bool blank_cue_matches = true;  // whether a cue with no known bit is at distance 0 from all
  bool any_will_do = false;       // whether any `top` items will do, and not only the best
  // Empty, or a place for each cue: only the items that are older than it count.
  std::span<const Place> before;
};

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_WANTED_H_
