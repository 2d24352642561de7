#include "backup/restore.h"

#include <algorithm>
#include <optional>
#include <system_error>
#include <vector>

#include "engram/limits.h"
#include "engram/status.h"

namespace engram::backup {
namespace {

using storage::Journal;
using storage::StoredMemory;

// A journal has no transaction over several memories, so a restore is bracketed by a memory of this
// name, which no user can give. Its records are the names being restored, and dropping it is the
// one step that makes the restore count.
constexpr char kMarker[] = ".restore";

absl::StatusOr<std::optional<StoredMemory>> FindMarker(Journal& journal) {
  ENGRAM_ASSIGN_OR_RETURN(const auto memories, journal.List());
  for (const StoredMemory& memory : memories) {
    if (memory.spec.name == kMarker) return std::optional(memory);
  }
  return std::optional<StoredMemory>();
}

absl::Status Append(Journal& journal, StoredMemory& memory,
                    std::span<const std::string_view> records) {
  const storage::Revision revision{memory.position, {}, {records.begin(), records.end()}};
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
  const storage::ChangeReader reader{
      .removed = [](std::span<const uint64_t>) { return absl::OkStatus(); },
      .added =
          [&](std::span<const storage::Record> records) {
            for (const storage::Record& record : records) names.emplace(record.bytes);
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
  ENGRAM_ASSIGN_OR_RETURN(StoredMemory marker, journal.Create({.name = kMarker, .key_bits = 1}));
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

}  // namespace

absl::StatusOr<Verified> Verify(const std::filesystem::path& path) {
  Verified backup{path};
  const auto on_memory = [&](const MemorySpec& spec) {
    if (backup.names.insert(spec.name).second) return absl::OkStatus();
    return absl::DataLossError(
        absl::StrFormat("%s: has memory %s twice", Quoted(path.string()), Quoted(spec.name)));
  };
  ENGRAM_ASSIGN_OR_RETURN(backup.totals,
                          Read(path, on_memory, [](auto) { return absl::OkStatus(); }));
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
  if (!marker) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the data holds part of a restore that has not finished; run `engramd restore` again");
}

}  // namespace engram::backup
