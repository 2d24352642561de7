#ifndef ENGRAM_SERVER_STORAGE_SQLITE_RUNS_H_
#define ENGRAM_SERVER_STORAGE_SQLITE_RUNS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "storage/run_edit.h"
#include "storage/run_scan.h"
#include "storage/sqlite.h"

namespace engram::storage {

inline constexpr size_t kPageBytes = 8192;

// One memory's items: a table with a run in each row, and about one row in each page. A table to
// each memory means that stores always append, and that a drop frees pages without writing them.
// All calls need an open transaction.
class SqliteRuns final : public RunTable {
 public:
  SqliteRuns(Sqlite& db, MemoryId memory) : db_(db), table_("runs_" + std::to_string(memory)) {}

  absl::Status Create();
  absl::Status Drop();

  // Gives `scan` the runs that may hold items numbered `from` and up.
  absl::Status Scan(uint64_t from, RunScan& scan);

  // SQLite keeps a row within its page if it leaves 35 bytes free, and the row's header takes 5.
  size_t capacity() const override { return kPageBytes - 40; }
  absl::StatusOr<bool> LoadHolder(uint64_t sequence, Run& run) override;
  absl::StatusOr<bool> LoadNext(Run& run) override;
  absl::Status Erase(uint64_t first) override;
  absl::Status Put(std::span<Run> runs) override;

 private:
  absl::StatusOr<bool> Load(const char* where, uint64_t sequence, Run& run);

  Sqlite& db_;
  const std::string table_;
};

}  // namespace engram::storage

#endif  // ENGRAM_SERVER_STORAGE_SQLITE_RUNS_H_
