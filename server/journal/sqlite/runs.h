#ifndef ENGRAM_SERVER_JOURNAL_SQLITE_RUNS_H_
#define ENGRAM_SERVER_JOURNAL_SQLITE_RUNS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "journal/run_edit.h"
#include "journal/run_scan.h"
#include "journal/sqlite/sqlite.h"

namespace engram::journal {

// SQLite keeps a row within its page if it leaves 35 bytes free, and the row's header takes 5.
inline constexpr size_t kRunBytes = kPageBytes - 40;

struct RunSize {
  uint64_t first = 0;
  uint64_t bytes = 0;
};

// One memory's items, in one lane: a table with a run in each row, and about one row in each page.
// A table to each memory means that stores always append. Rows in the trash are passed over. All
// calls need an open transaction.
class SqliteRuns final : public RunTable {
 public:
  SqliteRuns(Sqlite& db, MemoryId memory);

  MemoryId memory() const { return memory_; }

  absl::Status Create();

  // Gives `scan` the runs from the one that holds the oldest item that it wants.
  absl::Status Scan(RunScan& scan);
  // Up to `limit` rows that start at `from` or later, in order.
  absl::StatusOr<std::vector<RunSize>> Sizes(uint64_t from, uint64_t limit);

  RunShape shape() const override { return {.page = kRunBytes, .alone = kRunBytes}; }
  absl::StatusOr<bool> LoadHolder(uint64_t sequence, Run& run) override;
  absl::StatusOr<bool> LoadNext(Run& run) override;
  absl::Status Erase(uint64_t first) override;
  absl::Status EraseEmptied(const Run& run) override;
  absl::Status Put(std::span<Run> runs) override;

 private:
  absl::StatusOr<bool> Load(const std::string& which, uint64_t sequence, Run& run);

  Sqlite& db_;
  const MemoryId memory_;
  const std::string table_;
  // Selects the rows that are not trash, up to a further condition.
  const std::string select_;
  size_t emptied_bytes_ = 0;
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_SQLITE_RUNS_H_
