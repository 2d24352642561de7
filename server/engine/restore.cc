#include "engine/restore.h"

#include <algorithm>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "engine/items/item_list.h"
#include "engram/limits.h"
#include "engram/status.h"
#include "journal/coding.h"
#include "journal/restore_marker.h"

namespace engram::backup {
namespace {

using journal::Journal;
using journal::kRestoreMarker;
using journal::StoredMemory;

absl::StatusOr<std::optional<StoredMemory>> FindMarker(Journal& journal) {
  ENGRAM_ASSIGN_OR_RETURN(const auto memories, journal.List());
  for (const StoredMemory& memory : memories) {
    if (memory.spec.name == kRestoreMarker) return std::optional(memory);
  }
  return std::optional<StoredMemory>();
}

absl::Status Append(Journal& journal, StoredMemory& memory,
                    std::span<const std::string_view> records) {
  const journal::Revision revision{memory.position, {}, {records.begin(), records.end()}};
  ENGRAM_RETURN_IF_ERROR(journal.Commit(memory.id, {&revision, 1}));
  ++memory.position.revision;
  memory.position.next_sequence += records.size();
  return absl::OkStatus();
}

// Removes what an unfinished restore has added.
absl::Status Undo(Journal& journal) {
  ENGRAM_ASSIGN_OR_RETURN(const auto marker, FindMarker(journal));
  if (!marker) return absl::OkStatus();
  std::set<std::string> names;
  const journal::ChangeReader reader{
      .removed = [](std::span<const uint64_t>) { return absl::OkStatus(); },
      .added =
          [&](std::span<const journal::Record> records) {
            for (const journal::Record& record : records) names.emplace(record.bytes);
            return absl::OkStatus();
          }};
  ENGRAM_RETURN_IF_ERROR(journal.Read(marker->id, {}, reader).status());
  ENGRAM_ASSIGN_OR_RETURN(const auto memories, journal.List());
  for (const StoredMemory& memory : memories) {
    if (names.contains(memory.spec.name)) ENGRAM_RETURN_IF_ERROR(journal.Drop(memory.id));
  }
  return journal.Drop(marker->id);
}

absl::Status Copy(const Verified& backup, Journal& journal) {
  ENGRAM_ASSIGN_OR_RETURN(StoredMemory marker, journal.Create(journal::RestoreMarkerSpec()));
  const std::vector<std::string_view> names(backup.names.begin(), backup.names.end());
  ENGRAM_RETURN_IF_ERROR(Append(journal, marker, names));
  StoredMemory memory;
  const auto on_memory = [&](const MemorySpec& spec) {
    if (!backup.names.contains(spec.name)) return absl::DataLossError("the file has changed");
    ENGRAM_ASSIGN_OR_RETURN(memory, journal.Create(spec));
    return absl::OkStatus();
  };
  const auto on_records = [&](auto records) { return Append(journal, memory, records); };
  ENGRAM_RETURN_IF_ERROR(Read(backup.path, on_memory, on_records).status());
  return journal.Drop(marker.id);
}

// Takes one memory's records only as Store would have written them. Right checksums do not show
// that, since any program may write the format.
class RecordCheck {
 public:
  explicit RecordCheck(const MemorySpec& spec) : layout_(bits::Layout::Of(spec)) {}

  absl::Status Add(std::span<const std::string_view> records) {
    engine::ItemList read(layout_);
    engine::ItemList stored(layout_);
    Item item;
    for (const std::string_view record : records) {
      ENGRAM_RETURN_IF_ERROR(read.AddRecord(record, ids_.size()));
      read[read.size() - 1].CopyTo(layout_, item);
      ENGRAM_RETURN_IF_ERROR(stored.Add(item));
      const XXH128_hash_t id = XXH3_128bits(item.id.data(), item.id.size());
      if (!ids_.emplace(id.high64, id.low64).second) {
        return Invalid("two items have the id %s", Quoted(item.id));
      }
    }
    bits::Buffer<char> room;
    if (std::equal(records.begin(), records.end(), stored.Encode(room).begin())) {
      return absl::OkStatus();
    }
    return Invalid("a record is not in canonical form");
  }

 private:
  bits::Layout layout_;
  absl::flat_hash_set<std::pair<uint64_t, uint64_t>> ids_;
};

}  // namespace

absl::StatusOr<Verified> Verify(const std::filesystem::path& path) {
  Verified backup{path};
  std::string name;
  std::optional<RecordCheck> check;
  const auto on_memory = [&](const MemorySpec& spec) {
    name = spec.name;
    check.emplace(spec);
    if (backup.names.insert(spec.name).second) return absl::OkStatus();
    return absl::DataLossError(
        absl::StrFormat("%s: has memory %s twice", Quoted(path.string()), Quoted(spec.name)));
  };
  const auto on_records = [&](std::span<const std::string_view> records) {
    const absl::Status status = check->Add(records);
    if (status.ok()) return absl::OkStatus();
    return absl::DataLossError(absl::StrFormat(
        "%s: memory %s is malformed: %s", Quoted(path.string()), Quoted(name), status.message()));
  };
  ENGRAM_ASSIGN_OR_RETURN(backup.totals, Read(path, on_memory, on_records));
  return backup;
}

absl::Status Restore(const Verified& backup, Journal& journal) {
  if (std::error_code error; !std::filesystem::is_regular_file(backup.path, error)) {
    return Invalid("%s is not a regular file; a restore reads it twice, so save it first",
                   Quoted(backup.path.string()));
  }
  ENGRAM_RETURN_IF_ERROR(Undo(journal));
  ENGRAM_ASSIGN_OR_RETURN(const auto present, journal.List());
  for (const StoredMemory& memory : present) {
    if (!backup.names.contains(memory.spec.name)) continue;
    return absl::AlreadyExistsError(absl::StrFormat(
        "memory %s already exists, so nothing was restored; drop it or restore somewhere else",
        Quoted(memory.spec.name)));
  }
  if (present.size() + backup.names.size() > kMaxMemories) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("the restore would pass the limit of %d memories", kMaxMemories));
  }
  if (backup.names.empty()) return absl::OkStatus();
  absl::Status status = Copy(backup, journal);
  // If this fails too, the marker stays and says so.
  if (!status.ok()) Undo(journal).IgnoreError();
  return status;
}

absl::Status CheckNoPartialRestore(Journal& journal) {
  ENGRAM_ASSIGN_OR_RETURN(const auto marker, FindMarker(journal));
  return marker ? journal::PartialRestore() : absl::OkStatus();
}

}  // namespace engram::backup
