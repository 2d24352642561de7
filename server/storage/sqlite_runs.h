#ifndef ENGRAM_SERVER_STORAGE_SQLITE_RUNS_H_
#define ENGRAM_SERVER_STORAGE_SQLITE_RUNS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "storage/journal.h"
#include "storage/run.h"
#include "storage/sqlite.h"

namespace engram::storage {

inline constexpr size_t kPageBytes = 8192;

// One memory's items: a table with a run in each row, and about one row in each page. A table to
// each memory means that stores always append, and that a drop frees pages without writing them.
// All calls need an open transaction.
class SqliteRuns {
 public:
  SqliteRuns(Sqlite& db, MemoryId memory);

  absl::Status Create();
  absl::Status Drop();

  // Applies the revisions, and keeps `tally` in step. `removed` is all that they remove, ascending.
  absl::Status Apply(std::span<const Revision> revisions, std::span<const uint64_t> removed,
                     Tally& tally);

  // Visits the items numbered `from` and up, oldest first, and returns their tally.
  absl::StatusOr<Tally> Scan(uint64_t from,
                             absl::FunctionRef<absl::Status(std::span<const Record>)> visit);

 private:
  struct Rewrite;

  absl::Status Append(std::span<const Revision> revisions, std::span<const uint64_t> skipped,
                      Tally& tally);
  absl::Status Remove(std::span<const uint64_t> removed, Tally& tally);
  absl::StatusOr<Rewrite> PlanRewrite(std::span<const uint64_t> removed, Tally tally,
                                      size_t max_runs);

  // Loads the run that `select` finds for `sequence` into run_ and items_. False if there is none.
  absl::StatusOr<bool> Load(const std::string& select, uint64_t sequence);
  absl::Status Put(std::span<const Run> runs);

  Sqlite& db_;
  const MemoryId memory_;
  const std::string table_;
  const std::string select_holder_;
  const std::string select_next_;
  Run run_;
  UnpackedRun items_;
};

}  // namespace engram::storage

#endif  // ENGRAM_SERVER_STORAGE_SQLITE_RUNS_H_
