// The journal's operations as SQL. Each needs an open transaction.

#ifndef ENGRAM_SERVER_JOURNAL_SQLITE_TABLES_H_
#define ENGRAM_SERVER_JOURNAL_SQLITE_TABLES_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "journal/journal.h"
#include "journal/sqlite/sqlite.h"

namespace engram::journal {

// The one row about the journal as a whole.
struct Summary {
  uint64_t commits = 0;
  uint64_t created = 0;  // how many memories ever were, which is the newest one's id
  uint64_t memories = 0;
};

absl::Status CreateTables(Sqlite& db);
// Turns the tables of format 1 into those of format 2, and checks every item.
absl::Status UpgradeTables(Sqlite& db);
absl::StatusOr<Summary> LoadSummary(Sqlite& db);
absl::Status SaveSummary(Sqlite& db, const Summary& summary);

// As the methods of Journal.
absl::StatusOr<std::vector<StoredMemory>> ListMemories(Sqlite& db);
absl::StatusOr<StoredMemory> CreateMemory(Sqlite& db, Summary& summary, const MemorySpec& spec);
absl::Status DropMemory(Sqlite& db, Summary& summary, MemoryId memory);
absl::Status RenameMemory(Sqlite& db, Summary& summary, std::string_view from, std::string_view to,
                          bool replace);
// Returns the bytes of the records that it added, removed and rewrote.
absl::StatusOr<uint64_t> CommitRevisions(Sqlite& db, MemoryId memory,
                                         std::span<const Revision> revisions);
absl::StatusOr<Position> ReadChanges(Sqlite& db, MemoryId memory, Position from,
                                     const ChangeReader& reader);

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_SQLITE_TABLES_H_
