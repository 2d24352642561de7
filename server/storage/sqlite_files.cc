#include "storage/sqlite_files.h"

#include <fcntl.h>

#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_format.h"
#include "engram/status.h"
#include "storage/coding.h"
#include "storage/sqlite_runs.h"
#include "storage/sqlite_tables.h"

namespace engram::storage {
namespace {

constexpr uint64_t kFormat = 1;
constexpr uint64_t kApplicationId = 0x456e6772;  // "Engr"

constexpr std::string_view kDatabase = "engram.db";
constexpr std::string_view kLog = "engram.db-wal";
constexpr std::string_view kWitness = "engram.commits";

absl::Status FillDatabase(const std::filesystem::path& draft) {
  ENGRAM_ASSIGN_OR_RETURN(const std::unique_ptr<Sqlite> db, Sqlite::Open(draft));
  ENGRAM_RETURN_IF_ERROR(db->Script(absl::StrFormat(
      "PRAGMA page_size = %d; PRAGMA auto_vacuum = NONE; PRAGMA journal_mode = MEMORY;"
      "PRAGMA synchronous = OFF; PRAGMA application_id = %d; PRAGMA user_version = %d",
      kPageBytes, kApplicationId, kFormat)));
  ENGRAM_RETURN_IF_ERROR(CreateTables(*db));
  db->CheckpointOnClose();
  return db->Script("PRAGMA journal_mode = WAL");
}

absl::Status CreateIfAbsent(const DataDirectory& directory) {
  ENGRAM_ASSIGN_OR_RETURN(const bool exists, directory.Has(kDatabase));
  if (exists) return absl::OkStatus();
  for (const std::string_view name : {kLog, kWitness}) {
    ENGRAM_ASSIGN_OR_RETURN(const bool left_over, directory.Has(name));
    if (left_over) {
      return absl::DataLossError(absl::StrFormat(
          "it is missing, though %s is there; restore it, or empty the directory to start afresh",
          name));
    }
  }
  return directory.Publish(kDatabase, FillDatabase);
}

absl::Status CheckFormat(uint64_t format) {
  if (format == kFormat) return absl::OkStatus();
  if (format < kFormat) return absl::DataLossError("its header is damaged: it names no format");
  return absl::FailedPreconditionError(absl::StrFormat(
      "it has format %d, and this server reads up to format %d; run a newer engramd", format,
      kFormat));
}

// Reads the header itself, because SQLite would make files beside a database that is not ours.
absl::Status CheckHeader(const std::filesystem::path& database) {
  constexpr size_t kHeaderBytes = 100;
  constexpr size_t kUserVersionAt = 60;
  constexpr size_t kApplicationIdAt = 68;
  ENGRAM_ASSIGN_OR_RETURN(const File file, File::Open(database, O_RDWR));
  ENGRAM_ASSIGN_OR_RETURN(const std::string header, file.Head(kHeaderBytes));
  if (header.size() < kHeaderBytes) {
    return absl::DataLossError("it is cut short within its header, or is not an Engram database");
  }
  const auto number_at = [&](size_t offset) {
    uint64_t number = 0;
    for (const char byte : header.substr(offset, 4)) {
      number = number << 8 | static_cast<uint8_t>(byte);
    }
    return number;
  };
  if (!header.starts_with("SQLite format 3") || number_at(kApplicationIdAt) != kApplicationId) {
    return absl::FailedPreconditionError("it is not an Engram database, or its header is damaged");
  }
  return CheckFormat(number_at(kUserVersionAt));
}

absl::Status CheckNoCommitIsLost(const DataDirectory& directory, Sqlite& db) {
  ENGRAM_ASSIGN_OR_RETURN(const Summary summary, LoadSummary(db));
  ENGRAM_ASSIGN_OR_RETURN(const bool exists, directory.Has(kWitness));
  if (!exists) return absl::OkStatus();
  ENGRAM_ASSIGN_OR_RETURN(const File file, File::Open(directory.Path(kWitness), O_RDONLY));
  ENGRAM_ASSIGN_OR_RETURN(const std::string sealed, file.Head(kChecksumBytes + kMaxVarintBytes));
  // A power cut may leave it torn, and then it says nothing.
  const auto numbers = Unseal(sealed, 0);
  if (!numbers || numbers->empty() || numbers->front() <= summary.commits) return absl::OkStatus();
  return absl::DataLossError(absl::StrFormat(
      "it holds %d of the %d commits that were acknowledged, so %s is damaged or missing, or the "
      "database is an older copy; restore a backup, or delete %s to go on without them",
      summary.commits, numbers->front(), kLog, kWitness));
}

// Checksums cover what is read. This covers the rest, such as the list of free pages, where damage
// would make a later write destroy live items.
absl::Status CheckStructure(Sqlite& db) {
  return db.Query("PRAGMA integrity_check(1)", {}, [](Sqlite::Row row) {
    const std::string_view finding = row.Bytes(0);
    if (finding == "ok") return absl::OkStatus();
    return absl::DataLossError("the database is damaged: " +
                               Quoted(finding.substr(finding.rfind('\n') + 1)));
  });
}

absl::StatusOr<std::unique_ptr<Sqlite>> OpenWriter(const DataDirectory& directory) {
  ENGRAM_RETURN_IF_ERROR(CreateIfAbsent(directory));
  ENGRAM_RETURN_IF_ERROR(CheckHeader(directory.Path(kDatabase)));
  // A restored copy may be readable by all. SQLite gives its other files the database's mode.
  directory.MakePrivate(kDatabase);
  ENGRAM_ASSIGN_OR_RETURN(std::unique_ptr<Sqlite> db, Sqlite::Open(directory.Path(kDatabase)));
  // The log may hold a newer header.
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t format, db->Number("PRAGMA user_version"));
  ENGRAM_RETURN_IF_ERROR(CheckFormat(format));
  ENGRAM_RETURN_IF_ERROR(CheckNoCommitIsLost(directory, *db));
  ENGRAM_RETURN_IF_ERROR(CheckStructure(*db));
  // Debian's default for secure_delete would write every page that a drop frees.
  ENGRAM_RETURN_IF_ERROR(
      db->Script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                 "PRAGMA secure_delete = FAST; PRAGMA cache_size = -8192"));
  // A server that was killed may have left a commit written but not synced. It is about to be
  // served, so it must now become durable.
  db->Checkpoint(/*truncate=*/true);
  db->CheckpointOnClose();
  return db;
}

}  // namespace

absl::StatusOr<SqliteFiles> SqliteFiles::Open(const std::filesystem::path& path) {
  ENGRAM_ASSIGN_OR_RETURN(DataDirectory directory, DataDirectory::Lock(path));
  std::filesystem::path database = directory.Path(kDatabase);
  absl::StatusOr<std::unique_ptr<Sqlite>> writer = OpenWriter(directory);
  ENGRAM_RETURN_IF_ERROR(At(database.string(), writer.status()));
  ENGRAM_ASSIGN_OR_RETURN(File witness,
                          File::Open(directory.Path(kWitness), O_WRONLY | O_CREAT | O_TRUNC));
  ENGRAM_ASSIGN_OR_RETURN(const Summary summary, LoadSummary(**writer));
  SqliteFiles files{std::move(directory), std::move(database), std::move(witness),
                    *std::move(writer)};
  files.Witness(summary.commits);
  return files;
}

void SqliteFiles::Witness(uint64_t commits) const {
  witness.WriteHead(Seal({&commits, 1}, 0)).IgnoreError();
}

}  // namespace engram::storage
