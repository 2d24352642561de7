// The journal's operations as PostgreSQL's SQL. Each write is one statement, so that a replica that
// is cut off holds no lock that the others need. docs/storage.md describes the tables.

#ifndef ENGRAM_SERVER_JOURNAL_POSTGRES_TABLES_H_
#define ENGRAM_SERVER_JOURNAL_POSTGRES_TABLES_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "journal/journal.h"
#include "journal/memory_state.h"
#include "journal/postgres/postgres.h"

namespace engram::journal {

// Adds the row of a memory. AlreadyExists if its name is taken.
absl::Status InsertMemory(Postgres& db, const MemoryState& state);

// As the methods of Journal.
absl::StatusOr<std::vector<StoredMemory>> ListMemories(Postgres& db);
absl::StatusOr<std::vector<StoredMemory>> FindMemories(Postgres& db,
                                                       std::span<const std::string_view> names);
absl::StatusOr<StoredMemory> CreateMemory(Postgres& db, const MemorySpec& spec, uint32_t lanes);
absl::Status DropMemory(Postgres& db, MemoryId memory);
absl::Status RenameMemory(Postgres& db, std::string_view from, std::string_view to, bool replace);
// Without `has_turn`, it is also Aborted while another writer has the turn or waits for it. It
// sets `lanes`, which saves a round trip when it is passed to the memory's next commit.
absl::Status CommitRevisions(Postgres& db, MemoryId memory, std::span<const Revision> revisions,
                             bool has_turn, std::optional<Lanes>& lanes);
absl::StatusOr<Position> ReadChanges(Postgres& db, MemoryId memory, Position from,
                                     const ChangeReader& reader);

// Deletes the rows that dropped memories left behind, a few at a time.
absl::Status SweepDropped(Postgres& db);

// Takes a memory's turn until EndTurn. The database ends it, and the connection, after `longest`.
absl::Status BeginTurn(Postgres& db, MemoryId memory, std::chrono::milliseconds longest);
absl::Status EndTurn(Postgres& db);

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_POSTGRES_TABLES_H_
