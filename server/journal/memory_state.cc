#include "journal/memory_state.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "engram/checks.h"
#include "engram/status.h"
#include "journal/coding.h"
#include "journal/restore_marker.h"
#include "journal/spec.h"

namespace engram::journal {
namespace {

// The places in the sealed list. Two numbers follow for each lane, and two for each recent edit.
enum Field : uint8_t { kRevision, kNextSequence, kAge, kHorizon, kLanes, kFields };

absl::Status CheckStored(const MemorySpec& spec) {
  return spec == RestoreMarkerSpec() ? absl::OkStatus() : CheckSpec(spec);
}

// Sorts edits that are in the order made, and keeps the last of each item.
absl::Status KeepLastEdits(std::vector<ItemEdit>& edits) {
  if (!std::ranges::is_sorted(edits, {}, &ItemEdit::sequence)) {
    std::ranges::stable_sort(edits, {}, &ItemEdit::sequence);
  }
  size_t kept = 0;
  for (const ItemEdit& edit : edits) {
    if (kept > 0 && edits[kept - 1].sequence == edit.sequence && !edits[--kept].record) {
      return absl::InternalError(
          absl::StrFormat("item number %d was already removed", edit.sequence));
    }
    edits[kept++] = edit;
  }
  edits.resize(kept);
  return absl::OkStatus();
}

// Adds what a revision does to the lanes' lists.
absl::Status Deal(const Revision& revision, Lanes lanes, std::vector<LaneEdit>& plan) {
  if (lanes.count > 1 && revision.removed_hashes.size() != revision.removed.size()) {
    return absl::InternalError("a removal lacks the hash of its id");
  }
  for (size_t i = 0; i < revision.removed.size(); ++i) {
    const uint32_t lane = lanes.count > 1 ? Shard::Of(revision.removed_hashes[i], lanes.count) : 0;
    plan[lane].edits.push_back({revision.removed[i]});
  }
  for (const Record& record : revision.rewritten) {
    plan[lanes.Of(record.bytes)].edits.push_back({record.sequence, record.bytes});
  }
  uint64_t sequence = revision.from.next_sequence;
  for (const std::string_view record : revision.added) {
    plan[lanes.Of(record)].added.push_back({sequence++, record});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<MemoryState> MemoryState::Decode(MemoryId id, std::string_view name,
                                                std::string_view sealed_spec,
                                                std::string_view sealed) {
  const std::optional<std::vector<uint64_t>> numbers = Unseal(sealed, id);
  if (!numbers || !UnsealBytes(sealed_spec, Checksum(name, id))) return BadDescription(name);
  ENGRAM_ASSIGN_OR_RETURN(MemorySpec spec, ParseSpec(sealed_spec));
  const std::vector<uint64_t>& field = *numbers;
  if (spec.name != name || !CheckStored(spec).ok() || field.size() < kFields ||
      field[kLanes] == 0 || field[kLanes] > (field.size() - kFields) / 2) {
    return BadDescription(name, "has a value out of range");
  }
  MemoryState state{.memory = {id, std::move(spec), {field[kRevision], field[kNextSequence]}},
                    .tallies = std::vector<Tally>(field[kLanes]),
                    .age = field[kAge],
                    .horizon = field[kHorizon]};
  size_t at = kFields;
  for (Tally& tally : state.tallies) {
    tally = {field[at], field[at + 1]};
    at += 2;
  }
  for (; at + 1 < field.size(); at += 2) {
    state.recent.push_back({field[at], field[at + 1] / 2, field[at + 1] % 2 == 1});
  }
  return state;
}

absl::StatusOr<std::string> MemoryState::EncodeSpec() const {
  ENGRAM_RETURN_IF_ERROR(CheckStored(memory.spec));
  return SealBytes(SerializeSpec(memory.spec), Checksum(memory.spec.name, memory.id));
}

std::string MemoryState::Encode() const {
  std::vector<uint64_t> field = {memory.position.revision, memory.position.next_sequence, age,
                                 horizon, tallies.size()};
  for (const Tally& tally : tallies) field.insert(field.end(), {tally.items, tally.digest});
  for (const RecentEdit& edit : recent) {
    field.insert(field.end(), {edit.revision, 2 * edit.sequence + (edit.rewritten ? 1 : 0)});
  }
  return Seal(field, memory.id);
}

Lanes MemoryState::lanes() const {
  return {static_cast<uint32_t>(tallies.size()),
          record::PatternBytes(bits::Layout::Of(memory.spec))};
}

absl::StatusOr<std::vector<LaneEdit>> MemoryState::Advance(std::span<const Revision> revisions,
                                                           size_t kept) {
  Position& position = memory.position;
  std::vector<LaneEdit> plan(tallies.size());
  size_t added = 0;
  for (const Revision& revision : revisions) added += revision.added.size();
  for (LaneEdit& lane : plan) lane.added.reserve(added / plan.size() * 9 / 8);
  for (const Revision& revision : revisions) {
    if (revision.from.revision != position.revision ||
        revision.from.next_sequence != position.next_sequence) {
      return absl::AbortedError(absl::StrFormat("a write to revision %d found revision %d",
                                                revision.from.revision, position.revision));
    }
    ++position.revision;
    const size_t earlier = recent.size();
    for (const uint64_t sequence : revision.removed)
      recent.push_back({position.revision, sequence});
    for (const Record& record : revision.rewritten) {
      recent.push_back({position.revision, record.sequence, /*rewritten=*/true});
    }
    for (const RecentEdit& edit : std::span(recent).subspan(earlier)) {
      if (edit.sequence < position.next_sequence) continue;
      return absl::InternalError(absl::StrFormat("item number %d was never stored", edit.sequence));
    }
    age += 1 + recent.size() - earlier;
    position.next_sequence += revision.added.size();
    ENGRAM_RETURN_IF_ERROR(Deal(revision, lanes(), plan));
  }
  if (recent.size() > kept) {
    horizon = recent[recent.size() - kept - 1].revision;
    std::erase_if(recent, [&](const RecentEdit& edit) { return edit.revision <= horizon; });
  }
  for (LaneEdit& lane : plan) ENGRAM_RETURN_IF_ERROR(KeepLastEdits(lane.edits));
  return plan;
}

absl::StatusOr<Missed> MemoryState::MissedSince(Position from) const {
  const Position& position = memory.position;
  if (from == Position{}) return Missed{};
  if (from.revision < horizon || from.revision > position.revision ||
      from.next_sequence > position.next_sequence) {
    return absl::OutOfRangeError(
        absl::StrFormat("the journal knows the changes from revision %d to %d, not those since %d",
                        horizon, position.revision, from.revision));
  }
  Missed missed{.added = position.next_sequence - from.next_sequence};
  for (const RecentEdit& edit : recent) {
    if (edit.revision <= from.revision) continue;
    (edit.rewritten ? missed.rewritten : missed.removed).push_back(edit.sequence);
  }
  return missed;
}

absl::Status MemoryState::Named(const absl::Status& status) const {
  return absl::IsDataLoss(status) ? At("memory " + Quoted(memory.spec.name), status) : status;
}

absl::Status BadDescription(std::string_view name, std::string_view how) {
  return absl::DataLossError(absl::StrFormat("memory %s: its description %s", Quoted(name), how));
}

absl::Status NameIsTaken(std::string_view name) {
  return absl::AlreadyExistsError("a memory named " + Quoted(name) + " already exists");
}

absl::Status NoSuchName(std::string_view name) {
  return absl::NotFoundError("memory " + Quoted(name) + " does not exist");
}

absl::Status WasDropped() { return absl::NotFoundError("the memory was dropped"); }

}  // namespace engram::journal
