#include "search/ranking.h"

#include <algorithm>
#include <utility>

namespace engram::bits {

int32_t Ranking::BoundFrom(Place place) const {
  if (size() < top_ || layout_->unknown == Unknown::kWildcard) return bound_;
  const Hit& worst = found_.hits.front();
  const bool equal_counts = place < worst.place || (ties_ && worst.TiesWith(first_));
  return std::min(bound_, worst.distance - (equal_counts ? 0 : 1));
}

void Ranking::Offer(int32_t distance, Place place, Row row) {
  if (distance > bound_) return;
  Hit hit{.distance = distance, .place = place};
  if (layout_->unknown == Unknown::kWildcard) {
    uint64_t known = 0;
    CountOnes(layout_->known(row), 0, layout_->key_words(), 1, &known);
    hit.wildcards = layout_->key_bits - known;
  }
  if (ties_) NoteFirst(hit, row);
  Keep(hit);
}

void Ranking::NoteFirst(const Hit& hit, Row row) {
  if (first_row_ != nullptr && hit.TiesWith(first_)) {
    found_.disagreement.resize(layout_->row_words());
    for (size_t w = 0; w < layout_->row_words(); ++w) {
      found_.disagreement[w] |= row[w] ^ first_row_[w];
    }
  } else if (first_row_ == nullptr || hit < first_) {
    first_ = hit;
    first_row_ = row;
    found_.disagreement.clear();
  }
}

void Ranking::Keep(const Hit& hit) {
  auto& hits = found_.hits;
  if (hits.size() < top_) {
    hits.push_back(hit);
    if (hits.size() < top_) return;
    std::make_heap(hits.begin(), hits.end());
  } else if (hit < hits.front()) {
    std::pop_heap(hits.begin(), hits.end());
    hits.back() = hit;
    std::push_heap(hits.begin(), hits.end());
  }
  Tighten(hits.front().distance);
}

void Ranking::Merge(const Ranking& other) {
  for (const Hit& hit : other.found_.hits) Keep(hit);
  if (other.first_row_ == nullptr) return;
  NoteFirst(other.first_, other.first_row_);
  if (other.found_.disagreement.empty() || !other.first_.TiesWith(first_)) return;
  found_.disagreement.resize(layout_->row_words());
  for (size_t w = 0; w < layout_->row_words(); ++w) {
    found_.disagreement[w] |= other.found_.disagreement[w];
  }
}

Found Ranking::Finish() && {
  if (size() > 1) std::sort(found_.hits.begin(), found_.hits.end());
  return std::move(found_);
}

}  // namespace engram::bits
