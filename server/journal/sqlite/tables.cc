#include "journal/sqlite/tables.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "engram/status.h"
#include "journal/coding.h"
#include "journal/format1.h"
#include "journal/memory_state.h"
#include "journal/sqlite/runs.h"
#include "journal/sqlite/trash.h"

namespace engram::journal {
namespace {

// Few, because they are part of the memory's row, and the only reader is the writer itself.
constexpr size_t kKeptEdits = 64;

constexpr char kCreateMemories[] =
    "CREATE TABLE memories (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,"
    " spec BLOB NOT NULL, state BLOB NOT NULL)";

// Needs id, name, spec and state as the columns.
absl::StatusOr<MemoryState> StateOf(Sqlite::Row row) {
  absl::StatusOr<MemoryState> state =
      MemoryState::Decode(row.Number(0), row.Bytes(1), row.Bytes(2), row.Bytes(3));
  if (state.ok() && state->tallies.size() != 1) return BadDescription(row.Bytes(1), "has lanes");
  return state;
}

// 0 if no memory has that name.
absl::StatusOr<MemoryId> IdOf(Sqlite& db, std::string_view name) {
  return db.Number("SELECT id FROM memories WHERE name = ?", {Sqlite::Text{name}});
}

// Adds the memory's row, or replaces the one that has its id.
absl::Status SaveMemory(Sqlite& db, const MemoryState& state) {
  ENGRAM_ASSIGN_OR_RETURN(const std::string spec, state.EncodeSpec());
  return db.Execute("REPLACE INTO memories VALUES (?, ?, ?, ?)",
                    {state.memory.id, Sqlite::Text{state.memory.spec.name}, std::string_view{spec},
                     std::string_view{state.Encode()}});
}

absl::StatusOr<MemoryState> LoadState(Sqlite& db, MemoryId memory) {
  absl::StatusOr<MemoryState> state = WasDropped();
  ENGRAM_RETURN_IF_ERROR(db.Query("SELECT id, name, spec, state FROM memories WHERE id = ?",
                                  {memory}, [&](Sqlite::Row row) {
                                    state = StateOf(row);
                                    return absl::OkStatus();
                                  }));
  return state;
}

}  // namespace

absl::Status CreateTables(Sqlite& db) {
  ENGRAM_RETURN_IF_ERROR(
      db.Script("CREATE TABLE summary (state BLOB NOT NULL);"
                "INSERT INTO summary VALUES (x'')"));
  ENGRAM_RETURN_IF_ERROR(db.Script(kCreateMemories));
  ENGRAM_RETURN_IF_ERROR(CreateTrash(db));
  return SaveSummary(db, {});
}

absl::Status UpgradeTables(Sqlite& db) {
  std::vector<MemoryState> states;
  ENGRAM_RETURN_IF_ERROR(db.Query("SELECT id, name, state FROM memories", {}, [&](Sqlite::Row row) {
    ENGRAM_ASSIGN_OR_RETURN(states.emplace_back(),
                            DecodeFormat1State(row.Number(0), row.Bytes(1), row.Bytes(2)));
    return absl::OkStatus();
  }));
  ENGRAM_RETURN_IF_ERROR(db.Script("DROP TABLE memories"));
  ENGRAM_RETURN_IF_ERROR(db.Script(kCreateMemories));
  for (const MemoryState& state : states) ENGRAM_RETURN_IF_ERROR(SaveMemory(db, state));
  ENGRAM_RETURN_IF_ERROR(CreateTrash(db));

  // What a start would refuse must not be upgraded, since release 1 could then not open it either.
  ENGRAM_ASSIGN_OR_RETURN(const std::vector<StoredMemory> memories, ListMemories(db));
  const ChangeReader check{.added = [](std::span<const Record>) { return absl::OkStatus(); }};
  for (const StoredMemory& memory : memories) {
    ENGRAM_RETURN_IF_ERROR(ReadChanges(db, memory.id, {}, check).status());
  }
  return absl::OkStatus();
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
      db.Query("SELECT id, name, spec, state FROM memories ORDER BY id", {}, [&](Sqlite::Row row) {
        ENGRAM_ASSIGN_OR_RETURN(MemoryState state, StateOf(row));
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
  ENGRAM_ASSIGN_OR_RETURN(const MemoryId taken, IdOf(db, spec.name));
  if (taken != 0) return NameIsTaken(spec.name);
  ++summary.memories;
  const MemoryState state{.memory = {.id = ++summary.created, .spec = spec}};
  ENGRAM_RETURN_IF_ERROR(SaveMemory(db, state));
  ENGRAM_RETURN_IF_ERROR(SqliteRuns(db, state.memory.id).Create());
  return state.memory;
}

absl::Status DropMemory(Sqlite& db, Summary& summary, MemoryId memory) {
  ENGRAM_RETURN_IF_ERROR(LoadState(db, memory).status());
  --summary.memories;
  ENGRAM_RETURN_IF_ERROR(db.Execute("DELETE FROM memories WHERE id = ?", {memory}));
  return TrashMemory(db, memory);
}

absl::Status RenameMemory(Sqlite& db, Summary& summary, std::string_view from, std::string_view to,
                          bool replace) {
  ENGRAM_ASSIGN_OR_RETURN(const MemoryId memory, IdOf(db, from));
  if (memory == 0) return NoSuchName(from);
  ENGRAM_ASSIGN_OR_RETURN(const MemoryId holder, IdOf(db, to));
  if (holder != 0) {
    if (!replace || holder == memory) return NameIsTaken(to);
    ENGRAM_RETURN_IF_ERROR(DropMemory(db, summary, holder));
  }
  ENGRAM_ASSIGN_OR_RETURN(MemoryState state, LoadState(db, memory));
  state.memory.spec.name = to;
  return SaveMemory(db, state);
}

absl::StatusOr<uint64_t> CommitRevisions(Sqlite& db, MemoryId memory,
                                         std::span<const Revision> revisions) {
  ENGRAM_ASSIGN_OR_RETURN(MemoryState state, LoadState(db, memory));
  ENGRAM_ASSIGN_OR_RETURN(const std::vector<LaneEdit> plan, state.Advance(revisions, kKeptEdits));
  SqliteRuns runs(db, memory);
  const absl::StatusOr<Edited> edited = EditRuns(runs, memory, plan[0], state.tallies[0]);
  ENGRAM_RETURN_IF_ERROR(state.Named(edited.status()));
  ENGRAM_RETURN_IF_ERROR(db.Execute("UPDATE memories SET state = ? WHERE id = ?",
                                    {std::string_view{state.Encode()}, memory}));
  return edited->bytes;
}

absl::StatusOr<Position> ReadChanges(Sqlite& db, MemoryId memory, Position from,
                                     const ChangeReader& reader) {
  ENGRAM_ASSIGN_OR_RETURN(const MemoryState state, LoadState(db, memory));
  ENGRAM_ASSIGN_OR_RETURN(Missed missed, state.MissedSince(from));
  RunScan scan(state, from, reader);
  ENGRAM_RETURN_IF_ERROR(scan.Start(std::move(missed)));
  ENGRAM_RETURN_IF_ERROR(state.Named(SqliteRuns(db, memory).Scan(scan)));
  return scan.Finish();
}

}  // namespace engram::journal
