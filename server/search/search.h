#ifndef ENGRAM_SERVER_SEARCH_SEARCH_H_
#define ENGRAM_SERVER_SEARCH_SEARCH_H_

#include <cstddef>
#include <functional>
#include <span>

#include "engram/layout.h"
#include "engram/types.h"
#include "search/ranking.h"
#include "search/table.h"

namespace engram::bits {

// When a search gives up.
struct SearchLimits {
  std::function<bool()> cancelled;  // may be empty; called from any thread
  size_t max_hits = Wanted::kAll;   // over all cues, give or take 64 for each
};

// Finds exactly what brute force would, order and ties included, spreading the work over the pool.
// For each cue and table it uses the index or a scan, whichever is cheaper. `cues` has the given
// variants of each entry of `found`. Returns false, with `found` unfinished, if it gave up.
bool Search(const Layout& layout, std::span<const TableView> tables, std::span<const Cue> cues,
            const Wanted& wanted, std::span<Found> found, const SearchLimits& limits = {});

// The most RAM that a search for that many cues takes, beside its hits. Each variant is a cue here.
size_t SearchBytes(const Layout& layout, size_t cues);
// The most that each hit adds, in a list that is growing.
inline constexpr size_t kBytesPerHit = 3 * sizeof(Hit);

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_SEARCH_H_
