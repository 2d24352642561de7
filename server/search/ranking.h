#ifndef ENGRAM_SERVER_SEARCH_RANKING_H_
#define ENGRAM_SERVER_SEARCH_RANKING_H_

#include <atomic>
#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "engram/layout.h"
#include "search/common/distance.h"
#include "search/common/measure.h"
#include "search/scan/slices.h"
#include "search/wanted.h"

namespace engram::bits {

// How good an item is for a cue, by any measure. Lower is better, and equal ranks tie.
using Rank = uint64_t;

constexpr Rank RankOfDistance(int32_t distance, uint32_t wildcards) {
  return static_cast<Rank>(distance) << 32 | wildcards;
}
// The bits of doubles that are not negative are in the order of their values.
constexpr Rank RankOfScore(double score) { return ~std::bit_cast<Rank>(score); }
constexpr double ScoreOf(Rank rank) { return std::bit_cast<double>(~rank); }

// Hits compare in the order of matches.
struct Hit {
  Rank rank = 0;
  Place place;
  uint32_t variant = 0;  // its number among the cue's Variants
  int32_t distance = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the generated comparison with 0 for a pointer
  friend auto operator<=>(const Hit&, const Hit&) = default;
};

// What a search found for one cue.
struct Found {
  absl::InlinedVector<Hit, 1> hits;  // best first
  // Empty unless items tie for first. Then a Row's worth of words, 1 where any two of them differ.
  std::vector<uint64_t> disagreement;
};

// Keeps the best of the items offered for one pattern. The outcome does not depend on their order.
class Ranking {
 public:
  // `layout` and `wanted` must outlive it.
  Ranking(const Layout& layout, const Wanted& wanted, const CueRow& cue, uint32_t variant = 0);

  // No item further than this can change the outcome. It may be -1. A score sets no such bound.
  int32_t bound() const { return bound_; }
  // The same for items at `place` or younger.
  int32_t BoundFrom(Place place) const;
  // The worst rank that can.
  Rank limit() const { return limit_; }
  // Whether the search counts the 1s that a key shares with the cue, and not its distance.
  static bool GoesByOverlap(const Layout& layout, const Wanted& wanted) {
    return wanted.has_score() || Slices::Sorts(layout);
  }
  // If so, the 1s of the cue's key, and how many of them an item needs to change the outcome.
  uint32_t cue_ones() const { return cue_ones_; }
  LeastShared least_shared() const;
  // Says that `top` items, offered or not, have this rank or a better one.
  void Tighten(Rank limit);
  // From now on it wants nothing.
  void Close() { bound_ = -1; }

  // Each item at most once. Only a measure with a score needs `shared`, the 1s in both patterns.
  void Offer(int32_t distance, uint32_t shared, Place place, Row row);

  // Drops the hits and keeps the bound, so that another thread can fill a copy and then Merge it.
  void Forget();
  void Merge(const Ranking& fork);

  // The variants of one cue each have a ranking, and what one finds bounds the others. Each takes
  // note of that when it is refreshed, which any thread may do with its own.
  void Link(Ranking& other);
  void Refresh() {
    if (linked_limit_) Tighten(linked_limit_->load(std::memory_order_relaxed));
  }
  // Takes over the hits of another variant. After that, only Finish may be called.
  void Absorb(Ranking&& variant);

  size_t size() const { return found_.hits.size(); }
  Found Finish() &&;

 private:
  void SetLimit(Rank limit);
  void Keep(const Hit& hit);
  void NoteFirst(const Hit& hit, Row row);
  void MergeTies(const Ranking& other);

  const Layout* layout_;
  const Wanted* wanted_;
  uint32_t variant_;
  uint32_t cue_ones_ = 0;
  int32_t bound_ = kNoDistance;
  Rank limit_ = 0;  // the worst that can still change the outcome
  std::shared_ptr<std::atomic<Rank>> linked_limit_;
  Hit first_;
  Row first_row_ = nullptr;
  Found found_;  // once `top` hits are in, they form a heap with the worst in front
};

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_RANKING_H_
