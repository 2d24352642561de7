#include "journal/sqlite/trash.h"

#include "absl/strings/str_format.h"
#include "engram/status.h"
#include "journal/run.h"

namespace engram::journal {
namespace {

// Dropping an empty table among thousands takes as long as freeing this many pages.
constexpr uint64_t kPagesPerTable = 64;

// With this, and the check that a dropped memory is not listed as live, damage to the trash cannot
// make it delete live items.
uint64_t EntryChecksum(MemoryId memory, uint64_t first) {
  return ItemChecksum(memory, {.sequence = first, .bytes = ""});
}

absl::Status Damaged() { return absl::DataLossError("the list of rows to delete is damaged"); }

uint64_t PagesOf(uint64_t bytes) { return bytes / kPageBytes + 1; }

// Each Purge returns the pages that it freed, which is 0 only if it found nothing to delete.

absl::StatusOr<uint64_t> PurgeOneRun(Sqlite& db) {
  MemoryId memory = 0;
  uint64_t first = 0;
  ENGRAM_RETURN_IF_ERROR(db.Query(
      "SELECT memory, first, checksum FROM emptied ORDER BY memory DESC, first DESC LIMIT 1", {},
      [&](Sqlite::Row row) {
        memory = row.Number(0);
        first = row.Number(1);
        return row.Number(2) == EntryChecksum(memory, first) ? absl::OkStatus() : Damaged();
      }));
  if (memory == 0) return 0;
  const std::string row = " FROM " + RunsTable(memory) + " WHERE first = ?";
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t bytes, db.Number("SELECT length(items)" + row, {first}));
  ENGRAM_RETURN_IF_ERROR(db.Execute("DELETE" + row, {first}));
  ENGRAM_RETURN_IF_ERROR(
      db.Execute("DELETE FROM emptied WHERE memory = ? AND first = ?", {memory, first}));
  return PagesOf(bytes);
}

// The newest rows go first. They tend to be at the end of the file, which is then cut off without
// being written.
absl::StatusOr<uint64_t> PurgeOfOneMemory(Sqlite& db, uint64_t pages) {
  ENGRAM_ASSIGN_OR_RETURN(const MemoryId memory, db.Number("SELECT max(memory) FROM dropped"));
  if (memory == 0) return 0;
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t live,
                          db.Number("SELECT count(*) FROM memories WHERE id = ?", {memory}));
  if (live != 0) return Damaged();
  const std::string table = RunsTable(memory);
  uint64_t freed = 0;
  uint64_t oldest = 0;
  ENGRAM_RETURN_IF_ERROR(
      db.Query("SELECT first, length(items) FROM " + table + " ORDER BY first DESC LIMIT ?",
               {pages}, [&](Sqlite::Row row) {
                 if (freed < pages) {
                   oldest = row.Number(0);
                   freed += PagesOf(row.Number(1));
                 }
                 return absl::OkStatus();
               }));
  if (freed >= pages) {
    ENGRAM_RETURN_IF_ERROR(db.Execute("DELETE FROM " + table + " WHERE first >= ?", {oldest}));
    return freed;
  }
  ENGRAM_RETURN_IF_ERROR(db.Script("DROP TABLE " + table));
  ENGRAM_RETURN_IF_ERROR(db.Execute("DELETE FROM dropped WHERE memory = ?", {memory}));
  return freed + kPagesPerTable;
}

}  // namespace

absl::Status CreateTrash(Sqlite& db) {
  return db.Script(
      "CREATE TABLE dropped (memory INTEGER PRIMARY KEY);"
      "CREATE TABLE emptied (memory INTEGER, first INTEGER,"
      " checksum INTEGER NOT NULL, PRIMARY KEY (memory, first)) WITHOUT ROWID");
}

absl::Status TrashMemory(Sqlite& db, MemoryId memory) {
  return db.Execute("INSERT INTO dropped VALUES (?)", {memory});
}

absl::Status TrashRun(Sqlite& db, MemoryId memory, uint64_t first) {
  return db.Execute("INSERT INTO emptied VALUES (?, ?, ?)",
                    {memory, first, EntryChecksum(memory, first)});
}

std::string IsNotTrash(MemoryId memory) {
  return absl::StrFormat(
      "NOT EXISTS (SELECT 1 FROM emptied WHERE memory = %d AND emptied.first = %s.first)", memory,
      RunsTable(memory));
}

absl::StatusOr<bool> HasTrash(Sqlite& db) {
  return db.Number("SELECT EXISTS (SELECT 1 FROM emptied) OR EXISTS (SELECT 1 FROM dropped)");
}

absl::StatusOr<uint64_t> PurgeTrash(Sqlite& db, uint64_t pages) {
  uint64_t total = 0;
  while (total < pages) {
    // Runs come first, since their table may be among those dropped.
    ENGRAM_ASSIGN_OR_RETURN(uint64_t freed, PurgeOneRun(db));
    if (freed == 0) {
      ENGRAM_ASSIGN_OR_RETURN(freed, PurgeOfOneMemory(db, pages - total));
    }
    if (freed == 0) break;
    total += freed;
  }
  return total;
}

}  // namespace engram::journal
