#include "search/ranking.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "search/measure.h"

namespace engram::bits {
namespace {

bool RanksByWildcards(const Layout& layout, const Wanted& wanted) {
  return layout.unknown == Unknown::kWildcard && wanted.prefer == Prefer::kSpecific;
}

uint32_t OnesIn(const uint64_t* words, size_t count) {
  uint64_t ones = 0;
  CountOnes(words, 0, count, 1, &ones);
  return ones;
}

}  // namespace

Ranking::Ranking(const Layout& layout, const Wanted& wanted, const CueRow& cue, uint32_t variant)
    : layout_(&layout), wanted_(&wanted), variant_(variant), cue_known_(cue.known_key_bits()) {
  if (wanted.has_score()) {
    cue_ones_ = OnesIn(cue.ones(), layout.key_words());
    SetLimit(RankOfScore(std::max(wanted.threshold, std::numeric_limits<double>::min())));
  } else {
    SetLimit(RankOfDistance(wanted.radius, UINT32_MAX));
  }
  if (!wanted.blank_cue_matches && cue_known_ + cue.known_value_bits() == 0) Close();
}

void Ranking::SetLimit(Rank limit) {
  limit_ = limit;
  bound_ = std::min(bound_, wanted_->has_score() ? GreatestDistance(wanted_->measure, cue_ones_,
                                                                    cue_known_, least_score())
                                                 : static_cast<int32_t>(limit >> 32));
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
  std::sort(hits.begin(), hits.end());
  if (hits.size() > wanted_->top) hits.resize(wanted_->top);
  return std::move(found_);
}

}  // namespace engram::bits
