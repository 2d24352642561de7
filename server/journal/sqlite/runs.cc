#include "journal/sqlite/runs.h"

#include "engram/status.h"
#include "journal/sqlite/trash.h"

namespace engram::journal {
namespace {

// A commit deletes the runs that it empties up to this many bytes, and puts the rest in the trash.
constexpr size_t kMaxErasedAtOnce = size_t{256} << 10;
// Putting this many pages first purges as many. The new rows then overwrite the trash at little
// cost, and however fast the writers are, they cannot fill the trash faster than it is emptied.
constexpr size_t kMinPagesThatPurge = 8;

}  // namespace

SqliteRuns::SqliteRuns(Sqlite& db, MemoryId memory)
    : db_(db),
      memory_(memory),
      table_(RunsTable(memory)),
      select_("SELECT first, items FROM " + table_ + " WHERE " + IsNotTrash(memory) + " AND ") {}

absl::Status SqliteRuns::Create() {
  return db_.Script("CREATE TABLE " + table_ + " (first INTEGER PRIMARY KEY, items BLOB NOT NULL)");
}

absl::Status SqliteRuns::Scan(RunScan& scan) {
  ENGRAM_ASSIGN_OR_RETURN(
      const uint64_t start,
      db_.Number("SELECT max(first) FROM " + table_ + " WHERE first <= ?", {scan.oldest_wanted()}));
  return db_.Query(select_ + "first >= ? ORDER BY first", {start}, [&](Sqlite::Row row) {
    return scan.Add(/*lane=*/0, row.Number(0), row.Bytes(1));
  });
}

absl::StatusOr<std::vector<RunSize>> SqliteRuns::Sizes(uint64_t from, uint64_t limit) {
  std::vector<RunSize> sizes;
  ENGRAM_RETURN_IF_ERROR(db_.Query(
      "SELECT first, length(items) FROM " + table_ + " WHERE first >= ? ORDER BY first LIMIT ?",
      {from, limit}, [&](Sqlite::Row row) {
        sizes.push_back({row.Number(0), row.Number(1)});
        return absl::OkStatus();
      }));
  return sizes;
}

// The two loads find nothing where the row is trash, so no run ever reaches across such a row.

absl::StatusOr<bool> SqliteRuns::LoadHolder(uint64_t sequence, Run& run) {
  return Load("SELECT max(first) FROM " + table_ + " WHERE first <= ?", sequence, run);
}

absl::StatusOr<bool> SqliteRuns::LoadNext(Run& run) {
  return Load("SELECT min(first) FROM " + table_ + " WHERE first > ?", run.first, run);
}

absl::StatusOr<bool> SqliteRuns::Load(const std::string& which, uint64_t sequence, Run& run) {
  bool found = false;
  ENGRAM_RETURN_IF_ERROR(
      db_.Query(select_ + "first = (" + which + ")", {sequence}, [&](Sqlite::Row row) {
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

absl::Status SqliteRuns::EraseEmptied(const Run& run) {
  emptied_bytes_ += run.bytes.size();
  return emptied_bytes_ <= kMaxErasedAtOnce ? Erase(run.first) : TrashRun(db_, memory_, run.first);
}

absl::Status SqliteRuns::Put(std::span<Run> runs) {
  size_t pages = 0;
  for (const Run& run : runs) pages += shape().Pages(run.bytes.size());
  if (pages >= kMinPagesThatPurge) ENGRAM_RETURN_IF_ERROR(PurgeTrash(db_, pages).status());
  const std::string put = "REPLACE INTO " + table_ + " VALUES (?, ?)";
  for (const Run& run : runs) {
    ENGRAM_RETURN_IF_ERROR(db_.Execute(put, {run.first, std::string_view{run.bytes}}));
  }
  return absl::OkStatus();
}

}  // namespace engram::journal
