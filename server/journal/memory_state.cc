#include "journal/memory_state.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_format.h"
#include "engram/limits.h"
#include "engram/status.h"
#include "journal/coding.h"

namespace engram::journal {
namespace {

// The places in the sealed list. Pairs of revision and sequence follow, one for each removal.
enum Field : uint8_t {
  kModel,
  kKeyBits,
  kValueBits,
  kRadius,
  kCoding,
  kUnknown,
  kRevision,
  kNextSequence,
  kItems,
  kDigest,
  kHorizon,
  kFields
};

}  // namespace

absl::StatusOr<MemoryState> MemoryState::Decode(MemoryId id, std::string_view name,
                                                std::string_view sealed) {
  const std::optional<std::vector<uint64_t>> numbers = Unseal(sealed, Checksum(name, id));
  if (!numbers || numbers->size() < kFields) {
    return absl::DataLossError(
        absl::StrFormat("memory %s: its description fails its checksum", Quoted(name)));
  }
  const std::vector<uint64_t>& field = *numbers;
  if (field[kModel] == 0 || field[kModel] > static_cast<uint64_t>(Model::kWillshaw) ||
      field[kKeyBits] == 0 || field[kKeyBits] > kMaxBits || field[kValueBits] > kMaxBits ||
      field[kRadius] > uint64_t{1} << 32 ||
      field[kCoding] > static_cast<uint64_t>(Coding::kBinary) ||
      field[kUnknown] > static_cast<uint64_t>(Unknown::kMissing)) {
    return absl::DataLossError(
        absl::StrFormat("memory %s: its description has a value out of range", Quoted(name)));
  }
  MemoryState state{.memory = {.id = id, .position = {field[kRevision], field[kNextSequence]}},
                    .tally = {field[kItems], field[kDigest]},
                    .horizon = field[kHorizon]};
  MemorySpec& spec = state.memory.spec;
  spec.name = name;
  spec.model = static_cast<Model>(field[kModel]);
  spec.key_bits = field[kKeyBits];
  spec.value_bits = field[kValueBits];
  if (field[kRadius] != 0) spec.radius = field[kRadius] - 1;
  if (field[kCoding] != 0) spec.coding = static_cast<Coding>(field[kCoding]);
  if (field[kUnknown] != 0) spec.unknown = static_cast<Unknown>(field[kUnknown]);
  for (size_t i = kFields; i + 1 < field.size(); i += 2) {
    state.removals.push_back({field[i], field[i + 1]});
  }
  return state;
}

std::string MemoryState::Encode() const {
  const MemorySpec& spec = memory.spec;
  std::vector<uint64_t> field(kFields);
  field[kModel] = static_cast<uint64_t>(spec.model);
  field[kKeyBits] = spec.key_bits;
  field[kValueBits] = spec.value_bits;
  if (spec.radius) field[kRadius] = uint64_t{*spec.radius} + 1;
  if (spec.coding) field[kCoding] = static_cast<uint64_t>(*spec.coding);
  if (spec.unknown) field[kUnknown] = static_cast<uint64_t>(*spec.unknown);
  field[kRevision] = memory.position.revision;
  field[kNextSequence] = memory.position.next_sequence;
  field[kItems] = tally.items;
  field[kDigest] = tally.digest;
  field[kHorizon] = horizon;
  for (const Removal& removal : removals) {
    field.insert(field.end(), {removal.revision, removal.sequence});
  }
  return Seal(field, Checksum(spec.name, memory.id));
}

absl::StatusOr<std::vector<uint64_t>> MemoryState::Advance(std::span<const Revision> revisions,
                                                           size_t kept) {
  Position& position = memory.position;
  std::vector<uint64_t> removed;
  for (const Revision& revision : revisions) {
    if (revision.from.revision != position.revision ||
        revision.from.next_sequence != position.next_sequence) {
      return absl::AbortedError(absl::StrFormat("a write to revision %d found revision %d",
                                                revision.from.revision, position.revision));
    }
    ++position.revision;
    for (const uint64_t sequence : revision.removed) {
      if (sequence >= position.next_sequence) {
        return absl::InternalError(absl::StrFormat("item number %d was never stored", sequence));
      }
      removed.push_back(sequence);
      removals.push_back({position.revision, sequence});
    }
    position.next_sequence += revision.added.size();
  }
  if (removals.size() > kept) {
    horizon = removals[removals.size() - kept - 1].revision;
    std::erase_if(removals, [&](const Removal& removal) { return removal.revision <= horizon; });
  }
  std::sort(removed.begin(), removed.end());
  if (const auto twice = std::adjacent_find(removed.begin(), removed.end());
      twice != removed.end()) {
    return absl::InternalError(absl::StrFormat("item number %d is removed twice", *twice));
  }
  return removed;
}

absl::StatusOr<std::vector<uint64_t>> MemoryState::RemovedSince(Position from) const {
  std::vector<uint64_t> removed;
  if (from == Position{}) return removed;
  const Position& position = memory.position;
  if (from.revision < horizon || from.revision > position.revision ||
      from.next_sequence > position.next_sequence) {
    return absl::OutOfRangeError(
        absl::StrFormat("the journal knows the changes from revision %d to %d, not those since %d",
                        horizon, position.revision, from.revision));
  }
  for (const Removal& removal : removals) {
    if (removal.revision > from.revision) removed.push_back(removal.sequence);
  }
  std::sort(removed.begin(), removed.end());
  return removed;
}

absl::Status MemoryState::Named(const absl::Status& status) const {
  return absl::IsDataLoss(status) ? At("memory " + Quoted(memory.spec.name), status) : status;
}

absl::Status NameIsTaken(std::string_view name) {
  return absl::AlreadyExistsError("a memory named " + Quoted(name) + " already exists");
}

absl::Status WasDropped() { return absl::NotFoundError("the memory was dropped"); }

}  // namespace engram::journal
