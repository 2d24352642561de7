#include "engine/items/item_set.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "search/common/parallel.h"

namespace engram::engine {
namespace {

// A part is rewritten to absorb younger neighbours that hold this fraction of its items...
constexpr size_t kAbsorbOneIn = 32;
// ...and to shed its removed items once they are this fraction of its items or of its RAM.
constexpr size_t kShedOneIn = 6;
// What a merge costs besides copying, in items.
constexpr size_t kMergeCost = 4096;

// A small last part is rewritten by the next small write, and left alone by merges.
constexpr size_t kSmallBytes = size_t{1} << 20;
bool IsSmall(const Segment& segment) {
  return segment.size() < bits::kBlockItems && segment.bytes() < kSmallBytes;
}

double RemovedShare(const ItemSet::Part& part) {
  const Footprint ram = part.footprint();
  return static_cast<double>(ram.held - ram.live) / static_cast<double>(ram.held);
}

Extent LiveExtent(std::span<const ItemSet::Part> parts) {
  Extent total;
  for (const ItemSet::Part& part : parts) total = total + part.live_extent;
  return total;
}

ItemList LiveItems(const bits::Layout& layout, std::span<const ItemSet::Part> parts) {
  const Extent extent = LiveExtent(parts);
  ItemList items(layout);
  items.Reserve(extent.items, extent.detail_bytes);
  for (const ItemSet::Part& part : parts) {
    const Segment& segment = *part.segment;
    for (size_t slot = 0; slot < segment.size(); ++slot) {
      if (part.live->contains(slot)) items.Add(segment[slot], segment.sequences()[slot]);
    }
  }
  return items;
}

uint32_t FirstSlotFrom(const Segment& segment, uint64_t sequence) {
  const std::span<const uint64_t> all = segment.sequences();
  if (all.empty() || sequence <= all.front()) return 0;
  // Numbers rise by at least one a slot, which leaves little to search where few are missing.
  const size_t latest = std::min(all.size(), sequence - all.front());
  const size_t earliest = sequence > all.back()
                              ? all.size()
                              : all.size() - 1 - std::min(all.size() - 1, all.back() - sequence);
  return std::lower_bound(all.begin() + earliest, all.begin() + latest, sequence) - all.begin();
}

}  // namespace

ItemSet::Part::Part(std::shared_ptr<const Segment> whole)
    : segment(std::move(whole)),
      live(std::make_shared<bits::SlotSet>(segment->size(), true)),
      live_extent(segment->extent()) {}

Footprint ItemSet::Part::footprint() const {
  return {segment->BytesOf(live_extent) + live->bytes(), segment->bytes() + live->bytes()};
}

Extent ItemSet::extent() const { return LiveExtent(parts_); }

Footprint ItemSet::footprint() const {
  Footprint total;
  for (const Part& part : parts_) total = total + part.footprint();
  return total;
}

std::vector<bits::TableView> ItemSet::Views() const {
  std::vector<bits::TableView> views;
  views.reserve(parts_.size());
  for (const Part& part : parts_) views.push_back({&part.segment->table(), part.live.get()});
  return views;
}

std::vector<std::optional<bits::Place>> ItemSet::Find(std::span<const std::string_view> ids,
                                                      std::span<const uint64_t> hashes) const {
  std::vector<std::optional<bits::Place>> places(ids.size());
  bits::ParallelFor(ids.size(), 4096, [&](size_t begin, size_t end) {
    for (uint32_t p = 0; p < parts_.size(); ++p) {
      const Segment& segment = *parts_[p].segment;
      for (size_t i = begin; i < end; ++i) {
        segment.ids().Prefetch(hashes[std::min(i + IdTable::kLookAhead, end - 1)]);
        const std::optional<uint32_t> slot = segment.ids().Find(hashes[i], [&](uint32_t candidate) {
          return parts_[p].live->contains(candidate) &&
                 segment[candidate].details.encoded_id() == ids[i];
        });
        if (slot) places[i] = {p, *slot};
      }
    }
  });
  return places;
}

std::vector<bits::Place> ItemSet::Find(std::span<const uint64_t> sequences) const {
  std::vector<bits::Place> places;
  uint32_t p = 0;
  for (const uint64_t wanted : sequences) {
    while (p < parts_.size() && parts_[p].segment->sequences().back() < wanted) ++p;
    if (p == parts_.size()) break;
    const bits::Place place{p, FirstSlotFrom(*parts_[p].segment, wanted)};
    if (sequence(place) == wanted && parts_[p].live->contains(place.slot)) places.push_back(place);
  }
  return places;
}

void ItemSet::ForEach(uint64_t sequence, absl::FunctionRef<bool(bits::Place)> visit) const {
  for (uint32_t p = 0; p < parts_.size(); ++p) {
    const Part& part = parts_[p];
    for (uint32_t slot = FirstSlotFrom(*part.segment, sequence); slot < part.segment->size();
         ++slot) {
      if (part.live->contains(slot) && !visit({p, slot})) return;
    }
  }
}

std::vector<bits::Place> ItemSet::Sample(size_t count) const {
  const size_t total = size();
  std::vector<bits::Place> places;
  size_t passed = 0;
  for (uint32_t p = 0; p < parts_.size(); ++p) {
    for (uint32_t w = 0; w < WordsFor(parts_[p].segment->size()); ++w) {
      const uint64_t live = parts_[p].live->words()[w];
      const size_t end = passed + std::popcount(live);
      for (uint64_t left = live; places.size() * total < end * count && left != 0;
           left &= left - 1) {
        const uint32_t slot = w * 64 + std::countr_zero(left);
        if (places.size() * total < ++passed * count) places.push_back({p, slot});
      }
      passed = end;
    }
  }
  return places;
}

void ItemSet::Remove(std::span<const bits::Place> places) {
  for (size_t i = 0; i < places.size();) {
    const uint32_t p = places[i].table;
    auto live = std::make_shared<bits::SlotSet>(*parts_[p].live);
    for (; i < places.size() && places[i].table == p; ++i) {
      live->Erase(places[i].slot);
      parts_[p].live_extent.Remove((*this)[places[i]].details);
    }
    parts_[p].live = std::move(live);
  }
}

void ItemSet::Append(std::shared_ptr<const Segment> segment) {
  const bool absorb = !parts_.empty() && IsSmall(*parts_.back().segment) && IsSmall(*segment);
  parts_.emplace_back(std::move(segment));
  if (!absorb) return;
  Part merged = Merge(layout_, parts().last(2));
  parts_.pop_back();
  parts_.back() = std::move(merged);
}

size_t ItemSet::BytesToChange(size_t added_bytes) const {
  size_t total = 0;
  for (const Part& part : parts_) total += part.live->bytes();
  if (parts_.empty() || !IsSmall(*parts_.back().segment)) return total;
  return total + BytesToMerge(layout_, parts().last(1)) + std::min(added_bytes, kSmallBytes);
}

std::span<const ItemSet::Part> ItemSet::PlanMerge(size_t most_bytes) const {
  const bool skip_last = !parts_.empty() && IsSmall(*parts_.back().segment);
  const std::span<const Part> settled = parts().first(parts_.size() - (skip_last ? 1 : 0));
  std::span<const Part> best;
  double best_gain = 0;
  for (size_t first = 0; first < settled.size(); ++first) {
    const Part& oldest = settled[first];
    Extent merged = oldest.live_extent;
    size_t end = first + 1;
    for (; end < settled.size(); ++end) {
      const Extent larger = merged + settled[end].live_extent;
      if (larger.items > bits::Table::kMaxItems) break;
      if (Segment::BytesFor(layout_, larger) > most_bytes) break;
      merged = larger;
    }
    const size_t kept = oldest.live_extent.items;
    const size_t removed = oldest.segment->size() - kept;
    if (removed * kShedOneIn >= oldest.segment->size() || RemovedShare(oldest) * kShedOneIn >= 1) {
      return settled.subspan(first, end - first);
    }
    const bool absorbs = kept <= kAbsorbOneIn * (merged.items - kept);
    // Every part costs each search and each store something, so first get rid of the most parts for
    // the least copying.
    const double gain =
        static_cast<double>(end - first - 1) / static_cast<double>(merged.items + kMergeCost);
    if (absorbs && gain > best_gain) {
      best = settled.subspan(first, end - first);
      best_gain = gain;
    }
  }
  return best;
}

std::span<const ItemSet::Part> ItemSet::PlanCleanup() const {
  const auto worst = std::ranges::max_element(parts_, {}, RemovedShare);
  if (worst == parts_.end() || RemovedShare(*worst) == 0) return {};
  return {&*worst, 1};
}

size_t ItemSet::BytesToMerge(const bits::Layout& layout, std::span<const Part> parts) {
  const Extent extent = LiveExtent(parts);
  return Segment::BytesFor(layout, extent) + Segment::ScratchBytes(layout, extent);
}

ItemSet::Part ItemSet::Merge(const bits::Layout& layout, std::span<const Part> parts) {
  return Part(std::make_shared<Segment>(LiveItems(layout, parts)));
}

bool ItemSet::Replace(std::span<const Part> sources, Part merged) {
  const auto first =
      std::search(parts_.begin(), parts_.end(), sources.begin(), sources.end(),
                  [](const Part& a, const Part& b) { return a.segment == b.segment; });
  if (first == parts_.end()) return false;
  std::vector<uint64_t> removed;
  for (size_t i = 0; i < sources.size(); ++i) {
    const Segment& segment = *sources[i].segment;
    for (size_t w = 0; w < WordsFor(segment.size()); ++w) {
      uint64_t gone = sources[i].live->words()[w] & ~first[i].live->words()[w];
      for (; gone != 0; gone &= gone - 1) {
        removed.push_back(segment.sequences()[w * 64 + std::countr_zero(gone)]);
      }
    }
  }
  const auto after = parts_.erase(first, first + sources.size());
  if (merged.live_extent.items != 0) parts_.insert(after, std::move(merged));
  Remove(Find(removed));
  return true;
}

}  // namespace engram::engine
