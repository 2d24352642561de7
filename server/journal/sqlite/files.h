#ifndef ENGRAM_SERVER_JOURNAL_SQLITE_FILES_H_
#define ENGRAM_SERVER_JOURNAL_SQLITE_FILES_H_

#include <cstdint>
#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "journal/sqlite/data_directory.h"
#include "journal/sqlite/sqlite.h"

namespace engram::journal {

// The files of a journal: locked, of a known format, and checked for all damage but that to items,
// which shows when they are read.
struct SqliteFiles {
  // Creates them if there are none. What it refuses, it leaves as it was.
  static absl::StatusOr<SqliteFiles> Open(const std::filesystem::path& path);

  // Notes that so many commits are durable. SQLite takes a damaged log for one that a crash cut
  // short, and quietly goes back in time; the note lets the next Open tell. It is never synced, so
  // it can fall behind the database, but it is never ahead.
  void Witness(uint64_t commits) const;

  DataDirectory directory;
  std::filesystem::path database;
  File witness;
  std::unique_ptr<Sqlite> writer;
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_SQLITE_FILES_H_
