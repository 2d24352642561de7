// What the parts of one call of Search share.

#ifndef ENGRAM_SERVER_SEARCH_SEARCH_JOB_H_
#define ENGRAM_SERVER_SEARCH_SEARCH_JOB_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/container/inlined_vector.h"
#include "search/search.h"

namespace engram::bits {

// How far the search for one cue has come in one table.
struct Progress {
  int32_t covered = -1;  // every item within this distance has been offered
  bool index_failed = false;
};

// The search for one variant of a cue.
struct CueSearch {
  CueSearch(const Layout& layout, const Wanted& wanted, const Cue& pattern, uint32_t variant)
      : cue(layout, pattern), ranking(layout, wanted, cue, variant) {}

  // The same search with an empty ranking, for another thread.
  CueSearch Fork() const {
    CueSearch fork = *this;
    fork.ranking.Forget();
    return fork;
  }

  // How many slots of table `t`, from the first, are old enough to count.
  size_t SlotsIn(uint32_t t, const Table& table) const {
    return t < before.table ? table.size() : t == before.table ? before.slot : 0;
  }

  CueRow cue;
  Ranking ranking;
  Place before{.table = UINT32_MAX};
  absl::InlinedVector<Progress, 6> progress;
};

struct SearchJob {
  // Only a measure with a score needs `shared`.
  void Offer(CueSearch& search, int32_t distance, uint32_t shared, Place place) {
    Ranking& ranking = search.ranking;
    const size_t before = ranking.size();
    ranking.Offer(distance, shared, place, tables[place.table].table->row(place.slot));
    if (ranking.size() != before && ranking.size() % 64 == 0) hits += 64;
  }

  bool overfull() const { return hits > limits.max_hits; }
  // Asks whether to give up.
  bool Stopped() {
    if (overfull() || (limits.cancelled && limits.cancelled())) stopped = true;
    return stopped;
  }

  const Layout& layout;
  std::span<const TableView> tables;
  const Wanted& wanted;
  const SearchLimits& limits;
  std::atomic<size_t> hits = 0;
  std::atomic<bool> stopped = false;
};

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_SEARCH_JOB_H_
