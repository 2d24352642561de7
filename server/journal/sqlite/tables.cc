#include "journal/sqlite/tables.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "engram/status.h"
#include "journal/coding.h"
#include "journal/memory_state.h"
#include "journal/sqlite/runs.h"
#include "journal/sqlite/trash.h"

namespace engram::journal {
namespace {

// Few, because they are part of the memory's row, and the only reader is the writer itself.
constexpr size_t kKeptRemovals = 64;

absl::StatusOr<MemoryState> LoadState(Sqlite& db, MemoryId memory) {
  absl::StatusOr<MemoryState> state = WasDropped();
  ENGRAM_RETURN_IF_ERROR(
      db.Query("SELECT name, state FROM memories WHERE id = ?", {memory}, [&](Sqlite::Row row) {
        state = MemoryState::Decode(memory, row.Bytes(0), row.Bytes(1));
        return absl::OkStatus();
      }));
  return state;
}

}  // namespace

absl::Status CreateTables(Sqlite& db) {
  ENGRAM_RETURN_IF_ERROR(
      db.Script("CREATE TABLE summary (state BLOB NOT NULL);"
                "INSERT INTO summary VALUES (x'');"
                "CREATE TABLE memories (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,"
                " state BLOB NOT NULL)"));
  return SaveSummary(db, {});
}

absl::StatusOr<Summary> LoadSummary(Sqlite& db) {
  std::optional<std::vector<uint64_t>> numbers;
  ENGRAM_RETURN_IF_ERROR(db.Query("SELECT state FROM summary", {}, [&](Sqlite::Row row) {
    numbers = Unseal(row.Bytes(0), 0);
    return absl::OkStatus();
  }));
  if (!numbers || numbers->size() != 3) {
    return absl::DataLossError("the journal's summary fails its checksum");
  }
  return Summary{(*numbers)[0], (*numbers)[1], (*numbers)[2]};
}

absl::Status SaveSummary(Sqlite& db, const Summary& summary) {
  const std::string sealed = Seal({{summary.commits, summary.created, summary.memories}}, 0);
  return db.Execute("UPDATE summary SET state = ?", {std::string_view{sealed}});
}

absl::StatusOr<std::vector<StoredMemory>> ListMemories(Sqlite& db) {
  std::vector<StoredMemory> memories;
  ENGRAM_RETURN_IF_ERROR(
      db.Query("SELECT id, name, state FROM memories ORDER BY id", {}, [&](Sqlite::Row row) {
        ENGRAM_ASSIGN_OR_RETURN(MemoryState state,
                                MemoryState::Decode(row.Number(0), row.Bytes(1), row.Bytes(2)));
        memories.push_back(std::move(state.memory));
        return absl::OkStatus();
      }));
  ENGRAM_ASSIGN_OR_RETURN(const Summary summary, LoadSummary(db));
  if (memories.size() != summary.memories) {
    return absl::DataLossError(absl::StrFormat("the journal holds %d memories but should hold %d",
                                               memories.size(), summary.memories));
  }
  return memories;
}

absl::StatusOr<StoredMemory> CreateMemory(Sqlite& db, Summary& summary, const MemorySpec& spec) {
  const Sqlite::Text name{spec.name};
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t taken,
                          db.Number("SELECT count(*) FROM memories WHERE name = ?", {name}));
  if (taken != 0) return NameIsTaken(spec.name);
  ++summary.memories;
  const MemoryState state{.memory = {.id = ++summary.created, .spec = spec}};
  ENGRAM_RETURN_IF_ERROR(db.Execute("INSERT INTO memories VALUES (?, ?, ?)",
                                    {state.memory.id, name, std::string_view{state.Encode()}}));
  ENGRAM_RETURN_IF_ERROR(SqliteRuns(db, state.memory.id).Create());
  return state.memory;
}

absl::Status DropMemory(Sqlite& db, Summary& summary, MemoryId memory) {
  ENGRAM_RETURN_IF_ERROR(LoadState(db, memory).status());
  --summary.memories;
  ENGRAM_RETURN_IF_ERROR(db.Execute("DELETE FROM memories WHERE id = ?", {memory}));
  return TrashMemory(db, memory);
}

absl::StatusOr<uint64_t> CommitRevisions(Sqlite& db, MemoryId memory,
                                         std::span<const Revision> revisions) {
  ENGRAM_ASSIGN_OR_RETURN(MemoryState state, LoadState(db, memory));
  ENGRAM_ASSIGN_OR_RETURN(const std::vector<uint64_t> removed,
                          state.Advance(revisions, kKeptRemovals));
  SqliteRuns runs(db, memory);
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t bytes, EditRuns(runs, revisions, removed, state));
  ENGRAM_RETURN_IF_ERROR(db.Execute("UPDATE memories SET state = ? WHERE id = ?",
                                    {std::string_view{state.Encode()}, memory}));
  return bytes;
}

absl::StatusOr<Position> ReadChanges(Sqlite& db, MemoryId memory, Position from,
                                     const ChangeReader& reader) {
  ENGRAM_ASSIGN_OR_RETURN(const MemoryState state, LoadState(db, memory));
  ENGRAM_ASSIGN_OR_RETURN(const std::vector<uint64_t> removed, state.RemovedSince(from));
  RunScan scan(state, from, reader);
  ENGRAM_RETURN_IF_ERROR(scan.Start(removed));
  ENGRAM_RETURN_IF_ERROR(state.Named(SqliteRuns(db, memory).Scan(from.next_sequence, scan)));
  return scan.Finish();
}

}  // namespace engram::journal
