// Rows that no longer count and are still to be deleted. SQLite zeroes every page that it frees,
// which takes as long as storing them did. So a drop or a large delete only lists its rows here,
// and they are deleted a few at a time. All calls need an open transaction.

#ifndef ENGRAM_SERVER_JOURNAL_SQLITE_TRASH_H_
#define ENGRAM_SERVER_JOURNAL_SQLITE_TRASH_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "journal/journal.h"
#include "journal/sqlite/sqlite.h"

namespace engram::journal {

inline std::string RunsTable(MemoryId memory) { return "runs_" + std::to_string(memory); }

absl::Status CreateTrash(Sqlite& db);

// Takes the whole table of a memory that has been dropped.
absl::Status TrashMemory(Sqlite& db, MemoryId memory);
// Takes a run whose items have all been removed.
absl::Status TrashRun(Sqlite& db, MemoryId memory, uint64_t first);
// An SQL condition on a row of the memory's table.
std::string IsNotTrash(MemoryId memory);

absl::StatusOr<bool> HasTrash(Sqlite& db);
// Deletes rows until it has freed about `pages` pages, and returns how many. That is fewer only if
// the trash is then empty.
absl::StatusOr<uint64_t> PurgeTrash(Sqlite& db, uint64_t pages);

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_SQLITE_TRASH_H_
