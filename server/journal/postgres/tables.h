// The journal's operations as PostgreSQL's SQL. Each write is one statement, so that a replica that
// is cut off holds no lock that the others need. docs/storage.md describes the tables.

#ifndef ENGRAM_SERVER_JOURNAL_POSTGRES_TABLES_H_
#define ENGRAM_SERVER_JOURNAL_POSTGRES_TABLES_H_

#include <chrono>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "journal/journal.h"
#include "journal/postgres/postgres.h"

namespace engram::journal {

// Readies a new connection, before which anything may have happened to the database. It joins the
// other connections to the journal for as long as it lasts or, with `alone`, makes sure that there
// are none, and creates the schema if that is missing. FailedPrecondition if the schema is foreign
// or of a newer format or, unless `alone`, holds part of a restore.
absl::Status Admit(Postgres& db, bool alone);

// As the methods of Journal.
absl::StatusOr<std::vector<StoredMemory>> ListMemories(Postgres& db);
absl::StatusOr<std::vector<StoredMemory>> FindMemories(Postgres& db,
                                                       std::span<const std::string_view> names);
absl::StatusOr<StoredMemory> CreateMemory(Postgres& db, const MemorySpec& spec);
absl::Status DropMemory(Postgres& db, MemoryId memory);
// Without `has_turn`, it is also Aborted while another writer has the turn or waits for it.
absl::Status CommitRevisions(Postgres& db, MemoryId memory, std::span<const Revision> revisions,
                             bool has_turn);
absl::StatusOr<Position> ReadChanges(Postgres& db, MemoryId memory, Position from,
                                     const ChangeReader& reader);

// Deletes the rows that dropped memories left behind, a few at a time.
absl::Status SweepDropped(Postgres& db);
// Keeps items out of the planner's statistics. It does nothing if the user does not own the table
// or the table is busy.
absl::Status StopSampling(Postgres& db);

// Takes a memory's turn until EndTurn. The database ends it, and the connection, after `longest`.
absl::Status BeginTurn(Postgres& db, MemoryId memory, std::chrono::milliseconds longest);
absl::Status EndTurn(Postgres& db);

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_POSTGRES_TABLES_H_
