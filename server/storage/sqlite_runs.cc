#include "storage/sqlite_runs.h"

#include "engram/status.h"

namespace engram::storage {

absl::Status SqliteRuns::Create() {
  return db_.Script("CREATE TABLE " + table_ + " (first INTEGER PRIMARY KEY, items BLOB NOT NULL)");
}

absl::Status SqliteRuns::Drop() { return db_.Script("DROP TABLE " + table_); }

absl::Status SqliteRuns::Scan(uint64_t from, RunScan& scan) {
  ENGRAM_ASSIGN_OR_RETURN(
      const uint64_t start,
      db_.Number("SELECT max(first) FROM " + table_ + " WHERE first <= ?", {from}));
  return db_.Query("SELECT first, items FROM " + table_ + " WHERE first >= ? ORDER BY first",
                   {start}, [&](Sqlite::Row row) { return scan.Add(row.Number(0), row.Bytes(1)); });
}

absl::StatusOr<bool> SqliteRuns::LoadHolder(uint64_t sequence, Run& run) {
  return Load(" WHERE first <= ? ORDER BY first DESC LIMIT 1", sequence, run);
}

absl::StatusOr<bool> SqliteRuns::LoadNext(Run& run) {
  return Load(" WHERE first > ? ORDER BY first LIMIT 1", run.first, run);
}

absl::StatusOr<bool> SqliteRuns::Load(const char* where, uint64_t sequence, Run& run) {
  bool found = false;
  ENGRAM_RETURN_IF_ERROR(
      db_.Query("SELECT first, items FROM " + table_ + where, {sequence}, [&](Sqlite::Row row) {
        found = true;
        run.first = row.Number(0);
        run.bytes = row.Bytes(1);
        return absl::OkStatus();
      }));
  return found;
}

absl::Status SqliteRuns::Erase(uint64_t first) {
  return db_.Execute("DELETE FROM " + table_ + " WHERE first = ?", {first});
}

absl::Status SqliteRuns::Put(std::span<Run> runs) {
  const std::string put = "REPLACE INTO " + table_ + " VALUES (?, ?)";
  for (const Run& run : runs) {
    ENGRAM_RETURN_IF_ERROR(db_.Execute(put, {run.first, std::string_view{run.bytes}}));
  }
  return absl::OkStatus();
}

}  // namespace engram::storage
