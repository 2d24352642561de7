#include "memory/snapshot.h"

#include <algorithm>
#include <utility>

#include "engram/status.h"
#include "memory/checks.h"

namespace engram::memory {
namespace {

constexpr size_t kSampleSize = 64;

std::vector<bits::Row> RowsFrom(const ItemSet& items, uint64_t sequence) {
  std::vector<bits::Row> rows;
  items.ForEach(sequence, [&](bits::Place place) {
    rows.push_back(items.segment(place).table().row(place.slot));
    return true;
  });
  return rows;
}

}  // namespace

Snapshot::Snapshot(const MemorySpec& spec)
    : Snapshot(spec, {}, ItemSet(bits::Layout::Of(spec)), models::MakeModel(spec)) {}

Snapshot::Snapshot(MemorySpec spec, storage::Position position, ItemSet items,
                   std::shared_ptr<const models::Model> model)
    : spec_(std::move(spec)),
      position_(position),
      items_(std::move(items)),
      views_(items_.Views()),
      model_(std::move(model)) {}

std::shared_ptr<const Snapshot> Snapshot::Apply(std::span<const uint64_t> removed,
                                                std::vector<ItemList> added,
                                                storage::Position position) const {
  const std::vector<bits::Place> places = items_.Find(removed);
  std::vector<bits::Row> removed_rows;
  removed_rows.reserve(places.size());
  for (const bits::Place place : places) {
    removed_rows.push_back(items_.segment(place).table().row(place.slot));
  }
  ItemSet items = items_;
  items.Remove(places);
  for (ItemList& list : added) items.Append(std::move(list));

  const std::vector<bits::Row> added_rows = RowsFrom(items, position_.next_sequence);
  auto model = model_->Updated({.removed = removed_rows,
                                .added = added_rows,
                                .all = [&] { return RowsFrom(items, 0); },
                                .count = items.size()});
  return std::make_shared<Snapshot>(spec_, position, std::move(items), std::move(model));
}

std::shared_ptr<const Snapshot> Snapshot::With(ItemSet items) const {
  return std::make_shared<Snapshot>(spec_, position_, std::move(items), model_);
}

MemoryInfo Snapshot::Describe(bool measure) const {
  MemoryInfo info{spec_, items_.size(), revision(), bytes(), model_->load()};
  if (measure && info.load) Measure(*info.load);
  return info;
}

// An item counts as recalled if its whole key gives its value or, in an auto memory, stays put.
void Snapshot::Measure(Load& load) const {
  const bits::Layout& layout = items_.layout();
  const size_t sampled = std::min(kSampleSize, items_.size());
  std::vector<Cue> cues;
  std::vector<Pattern> values;
  for (const bits::Place place : items_.Sample(sampled)) {
    cues.push_back({.key = layout.KeyPattern(items_[place].row)});
    values.push_back(layout.ValuePattern(items_[place].row));
  }

  models::Question question;
  if (!spec_.hetero() && spec_.coding != Coding::kBinary) {
    question.call = models::Call::kComplete;
    // Energy only falls, so a state that leaves the key never comes back.
    if (spec_.model != Model::kWillshaw) question.options.max_steps = 1;
  }
  std::vector<models::Outcome> outcomes(sampled);
  const models::Stored no_items{layout};
  model_->Ask(no_items, question, {}, {}, cues, outcomes);
  load.sampled = sampled;
  for (size_t i = 0; i < sampled; ++i) {
    const models::Output& output = outcomes[i].output;
    load.recalled +=
        (spec_.hetero() ? output.value == values[i] : output.key == cues[i].key) ? 1 : 0;
  }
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

}  // namespace engram::memory
