#ifndef ENGRAM_SERVER_SEARCH_GROUPS_H_
#define ENGRAM_SERVER_SEARCH_GROUPS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "absl/functional/function_ref.h"
#include "search/common/buffer.h"
#include "search/table.h"
#include "search/wanted.h"

namespace engram::bits {

// The sets of two or more items that chains of pairs join, in the order of their oldest items.
struct Groups {
  Buffer<Place> members;  // group after group, each oldest first
  Buffer<uint32_t> sizes;
};

struct GroupLimits {
  size_t step_bytes;                // about the most RAM for one search
  std::function<bool()> cancelled;  // may be empty; called from any thread
  // Called now and then with the share of the work that is done. It returns false to give up.
  absl::FunctionRef<bool(double done)> report;
};

// Two items are a pair if `wanted` takes the older for the key of the younger. Its `top` does not
// count, and the pairs are never listed. Gives nothing if it gave up.
std::optional<Groups> FindGroups(const Layout& layout, std::span<const TableView> tables,
                                 const Wanted& wanted, const GroupLimits& limits);

// How many stored keys to search with between two reports of progress, so that there is one every
// few seconds even where each key takes a whole scan.
size_t CuesBetweenReports(const Layout& layout, size_t slots, const Wanted& wanted);

// The most RAM that FindGroups takes for tables of that many slots, beside one search. It peaks
// at the end, with 8 bytes a slot for the sets, 4 for the cues, 4 for sorting, 12 for the answer,
// and some masks.
inline size_t GroupBytes(size_t slots) { return slots * 29; }

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_GROUPS_H_
