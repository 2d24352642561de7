#include "search/ranking.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

namespace engram::bits {
namespace {

bool RanksByWildcards(const Layout& layout, const Wanted& wanted) {
  return layout.unknown == Unknown::kWildcard && wanted.prefer == Prefer::kSpecific;
}

// Deals many hits into about as many buckets by rank, which leaves little to compare.
void Sort(std::span<Hit> hits) {
  constexpr size_t kFewHits = 48;
  constexpr size_t kMostBuckets = 2048;
  if (hits.size() <= kFewHits) return std::sort(hits.begin(), hits.end());
  const std::vector<Hit> unsorted(hits.begin(), hits.end());
  Rank best = UINT64_MAX;
  Rank worst = 0;
  for (const Hit& hit : hits) {
    best = std::min(best, hit.rank);
    worst = std::max(worst, hit.rank);
  }
  const size_t buckets = std::min(kMostBuckets, std::bit_ceil(hits.size()));
  const auto shift = std::bit_width((worst - best) / buckets);
  std::array<uint32_t, kMostBuckets + 1> ends;
  std::fill_n(ends.begin(), buckets + 1, 0);
  for (const Hit& hit : unsorted) ++ends[((hit.rank - best) >> shift) + 1];
  std::partial_sum(ends.begin(), ends.begin() + buckets, ends.begin());
  for (const Hit& hit : unsorted) hits[ends[(hit.rank - best) >> shift]++] = hit;
  for (size_t b = 0, begin = 0; b < buckets; begin = ends[b++]) {
    if (ends[b] - begin > 1) std::sort(hits.begin() + begin, hits.begin() + ends[b]);
  }
}

}  // namespace

Ranking::Ranking(const Layout& layout, const Wanted& wanted, const CueRow& cue, uint32_t variant)
    : layout_(&layout), wanted_(&wanted), variant_(variant) {
  if (GoesByOverlap(layout, wanted)) cue_ones_ = OnesIn(cue.ones(), layout.key_words());
  if (wanted.has_score()) {
    if (cue_ones_ == 0) Close();
    SetLimit(RankOfScore(std::max(wanted.threshold, std::numeric_limits<double>::min())));
  } else {
    SetLimit(RankOfDistance(wanted.radius, UINT32_MAX));
  }
  if (!wanted.blank_cue_matches && cue.known_key_bits() + cue.known_value_bits() == 0) Close();
}

void Ranking::SetLimit(Rank limit) {
  limit_ = limit;
  if (!wanted_->has_score()) bound_ = std::min(bound_, static_cast<int32_t>(limit >> 32));
}

LeastShared Ranking::least_shared() const {
  return wanted_->has_score() && bound_ >= 0
             ? LeastShared::ForScore(wanted_->measure, cue_ones_, ScoreOf(limit_))
             : LeastShared::ForDistance(cue_ones_, bound_);
}

void Ranking::Tighten(Rank limit) {
  if (limit >= limit_) return;
  SetLimit(limit);
  // If threads race here, the limit that stays may not be the best, but it is a true one.
  if (linked_limit_ && limit < linked_limit_->load(std::memory_order_relaxed)) {
    linked_limit_->store(limit, std::memory_order_relaxed);
  }
}

int32_t Ranking::BoundFrom(Place place) const {
  if (size() < wanted_->top || wanted_->has_score() || RanksByWildcards(*layout_, *wanted_)) {
    return bound_;
  }
  const Hit& worst = found_.hits.front();
  const bool equal_counts = place < worst.place || (wanted_->ties && worst.rank == first_.rank);
  return std::min(bound_, worst.distance - (equal_counts ? 0 : 1));
}

void Ranking::Offer(int32_t distance, uint32_t shared, Place place, Row row) {
  if (distance > bound_) return;
  Hit hit{RankOfDistance(distance, 0), place, variant_, distance};
  if (wanted_->has_score()) {
    const uint32_t key_ones = distance + 2 * shared - cue_ones_;
    hit.rank = RankOfScore(Score(wanted_->measure, cue_ones_, key_ones, shared));
  } else if (RanksByWildcards(*layout_, *wanted_)) {
    const uint32_t known = OnesIn(layout_->known(row), layout_->key_words());
    hit.rank = RankOfDistance(distance, layout_->key_bits - known);
  }
  if (hit.rank > limit_) return;
  if (wanted_->ties) NoteFirst(hit, row);
  Keep(hit);
}

void Ranking::NoteFirst(const Hit& hit, Row row) {
  if (first_row_ == nullptr || hit.rank < first_.rank) {
    first_ = hit;
    first_row_ = row;
    found_.disagreement.clear();
  } else if (hit.rank == first_.rank && hit.place != first_.place) {
    found_.disagreement.resize(layout_->row_words());
    for (size_t w = 0; w < layout_->row_words(); ++w) {
      found_.disagreement[w] |= row[w] ^ first_row_[w];
    }
  }
}

void Ranking::Keep(const Hit& hit) {
  auto& hits = found_.hits;
  if (hits.size() < wanted_->top) {
    hits.push_back(hit);
    if (hits.size() < wanted_->top) return;
    std::make_heap(hits.begin(), hits.end());
  } else if (hit < hits.front()) {
    std::pop_heap(hits.begin(), hits.end());
    hits.back() = hit;
    std::push_heap(hits.begin(), hits.end());
  }
  Tighten(hits.front().rank);
  if (wanted_->any_will_do) Close();
}

void Ranking::Forget() {
  first_row_ = nullptr;
  found_.hits.clear();
  found_.disagreement.clear();
}

void Ranking::Merge(const Ranking& fork) {
  for (const Hit& hit : fork.found_.hits) Keep(hit);
  MergeTies(fork);
}

void Ranking::MergeTies(const Ranking& other) {
  if (other.first_row_ == nullptr) return;
  NoteFirst(other.first_, other.first_row_);
  if (other.found_.disagreement.empty() || other.first_.rank != first_.rank) return;
  found_.disagreement.resize(layout_->row_words());
  for (size_t w = 0; w < layout_->row_words(); ++w) {
    found_.disagreement[w] |= other.found_.disagreement[w];
  }
}

void Ranking::Link(Ranking& other) {
  if (!linked_limit_) linked_limit_ = std::make_shared<std::atomic<Rank>>(limit_);
  other.linked_limit_ = linked_limit_;
}

void Ranking::Absorb(Ranking&& variant) {
  MergeTies(variant);
  const Found taken = std::move(variant.found_);
  found_.hits.insert(found_.hits.end(), taken.hits.begin(), taken.hits.end());
}

Found Ranking::Finish() && {
  auto& hits = found_.hits;
  if (hits.size() <= 1) return std::move(found_);
  if (linked_limit_) {
    // Of the hits that several variants have for one item, the best stays.
    std::sort(hits.begin(), hits.end(), [](const Hit& a, const Hit& b) {
      return std::tie(a.place, a.rank, a.variant) < std::tie(b.place, b.rank, b.variant);
    });
    const auto same_item = [](const Hit& a, const Hit& b) { return a.place == b.place; };
    hits.erase(std::unique(hits.begin(), hits.end(), same_item), hits.end());
  }
  Sort({hits.data(), hits.size()});
  if (hits.size() > wanted_->top) hits.resize(wanted_->top);
  return std::move(found_);
}

}  // namespace engram::bits
