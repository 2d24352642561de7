#include "engine/snapshot.h"

#include <algorithm>
#include <utility>

#include "engram/checks.h"
#include "engram/status.h"

namespace engram::engine {
namespace {

// The rows of the `count` items that are numbered `sequence` and up.
std::vector<bits::Row> RowsFrom(const ItemSet& items, uint64_t sequence, size_t count) {
  std::vector<bits::Row> rows;
  rows.reserve(count);
  items.ForEach(sequence, [&](bits::Place place) {
    rows.push_back(items.segment(place).table().row(place.slot));
    return true;
  });
  return rows;
}

}  // namespace

Snapshot::Snapshot(const MemorySpec& spec, std::optional<Unloaded> unloaded)
    : Snapshot(spec, {}, ItemSet(bits::Layout::Of(spec)), MakeResponder(spec)) {
  unloaded_ = unloaded;
}

Snapshot::Snapshot(MemorySpec spec, journal::Position position, ItemSet items,
                   std::shared_ptr<const Responder> model)
    : spec_(std::move(spec)),
      position_(position),
      items_(std::move(items)),
      views_(items_.Views()),
      model_(std::move(model)) {}

std::shared_ptr<const Snapshot> Snapshot::Apply(std::span<const uint64_t> removed, Segments added,
                                                journal::Position position,
                                                const networks::Cancelled& cancelled) const {
  const std::vector<bits::Place> places = items_.Find(removed);
  ItemSet items = items_;
  items.Remove(places);
  const size_t kept = items.size();
  for (std::shared_ptr<const Segment>& segment : added) items.Append(std::move(segment));

  std::vector<bits::Row> removed_rows;
  std::vector<bits::Row> added_rows;
  auto model = model_->Updated([&] {
    removed_rows.reserve(places.size());
    for (const bits::Place place : places) removed_rows.push_back(items_[place].row);
    added_rows = RowsFrom(items, position_.next_sequence, items.size() - kept);
    return networks::Change{.removed = removed_rows,
                            .added = added_rows,
                            .all = [&] { return RowsFrom(items, 0, items.size()); },
                            .count = items.size(),
                            .cancelled = std::cref(cancelled)};
  });
  if (cancelled()) return nullptr;
  return std::make_shared<Snapshot>(spec_, position, std::move(items), std::move(model));
}

size_t Snapshot::BytesToApply(size_t removed, size_t added, size_t added_bytes) const {
  // A network may be larger with fewer items, where that changes its form.
  const size_t most = items_.size() + added;
  const size_t model =
      std::max(ModelBytes(spec_, most), ModelBytes(spec_, most - std::min(most, removed)));
  return model - std::min(model, model_->bytes()) + items_.BytesToChange(added_bytes) +
         removed * (2 * sizeof(bits::Place) + sizeof(bits::Row));
}

std::shared_ptr<const Snapshot> Snapshot::With(ItemSet items) const {
  return std::make_shared<Snapshot>(spec_, position_, std::move(items), model_);
}

void Snapshot::Retire(const Snapshot* successor, RamBudget& budget) const {
  if (model_->bytes() != 0 && (successor == nullptr || successor->model_ != model_)) {
    budget.Retire(model_, model_->bytes());
  }
  std::span<const ItemSet::Part> rest;
  if (successor != nullptr) rest = successor->items_.parts();
  for (const ItemSet::Part& part : items_.parts()) {
    const auto same = std::ranges::find(rest, part.segment, &ItemSet::Part::segment);
    if (same == rest.end()) budget.Retire(part.segment, part.segment->bytes());
    if (same == rest.end() || same->live != part.live) budget.Retire(part.live, part.live->bytes());
    if (same != rest.end()) rest = {same + 1, rest.end()};
  }
}

Footprint Snapshot::footprint() const {
  const size_t weights = model_->bytes();
  const size_t peak = std::max(weights, ModelBytes(spec_, items_.size()));
  return items_.footprint() + Footprint{weights, weights, peak - weights};
}

absl::Status Snapshot::CheckLoaded() const {
  if (!unloaded_) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "memory %s is not loaded: its %d items need about %s of RAM, which is more than the server "
      "has left; raise engramd's --max-memory and give it that RAM, or drop this memory or another",
      Quoted(spec_.name), unloaded_->items, ReadableSize(unloaded_->bytes)));
}

MemoryInfo Snapshot::Describe() const {
  if (!unloaded_) return {spec_, items_.size(), revision(), footprint().held, model_->load()};
  return {spec_, unloaded_->items, unloaded_->position.revision, unloaded_->bytes, {}, true};
}

absl::StatusOr<std::vector<std::optional<bits::Place>>> Snapshot::Find(
    std::span<const std::string_view> ids) const {
  std::vector<std::string> encoded(ids.size());
  std::vector<uint64_t> hashes(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    ENGRAM_RETURN_IF_ERROR(At("ids", i, CheckId(ids[i])));
    record::AppendId(ids[i], encoded[i]);
    hashes[i] = IdTable::Hash(encoded[i]);
  }
  return items_.Find(std::vector<std::string_view>(encoded.begin(), encoded.end()), hashes);
}

size_t Snapshot::BytesToFind(std::span<const std::string_view> ids) {
  constexpr size_t kListEntryBytes = 128;
  size_t total = 0;
  for (const std::string_view id : ids) total += kListEntryBytes + id.size();
  return total;
}

}  // namespace engram::engine
