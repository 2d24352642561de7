#include "journal/sqlite/files.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "engram/status.h"
#include "journal/coding.h"
#include "journal/format1.h"
#include "journal/sqlite/tables.h"
#include "journal/sqlite/vfs.h"

namespace engram::journal {
namespace {

constexpr uint64_t kFormat = 2;
constexpr uint64_t kApplicationId = 0x456e6772;  // "Engr"

constexpr std::string_view kDatabase = "engram.db";
constexpr std::string_view kLog = "engram.db-wal";
constexpr std::string_view kLogIndex = "engram.db-shm";
constexpr std::string_view kWitness = "engram.commits";

// A draft is synced as a whole, and thrown away after a crash.
absl::StatusOr<std::unique_ptr<Sqlite>> OpenDraft(const std::filesystem::path& draft) {
  ENGRAM_ASSIGN_OR_RETURN(std::unique_ptr<Sqlite> db, Sqlite::Open(draft));
  db->CheckpointOnClose();
  ENGRAM_RETURN_IF_ERROR(db->Script("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF"));
  return db;
}

absl::Status FinishDraft(Sqlite& db) {
  return db.Script(absl::StrFormat("PRAGMA user_version = %d; PRAGMA journal_mode = WAL", kFormat));
}

absl::Status RemoveDrafts(const DataDirectory& directory) {
  for (const char* suffix : {"", "-journal", "-wal", "-shm"}) {
    ENGRAM_RETURN_IF_ERROR(
        directory.Remove(std::string(kDatabase) + DataDirectory::kDraft + suffix));
  }
  return absl::OkStatus();
}

absl::Status FillDatabase(const std::filesystem::path& draft) {
  ENGRAM_ASSIGN_OR_RETURN(const std::unique_ptr<Sqlite> db, OpenDraft(draft));
  ENGRAM_RETURN_IF_ERROR(
      db->Script(absl::StrFormat("PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL;"
                                 "PRAGMA application_id = %d",
                                 kPageBytes, kApplicationId)));
  ENGRAM_RETURN_IF_ERROR(CreateTables(*db));
  return FinishDraft(*db);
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
  if (format == 0) return absl::DataLossError("its header is damaged: it names no format");
  if (format <= kFormat) return absl::OkStatus();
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

// Empty if the witness is missing, or torn by a power cut.
absl::StatusOr<std::vector<uint64_t>> ReadWitness(const DataDirectory& directory) {
  ENGRAM_ASSIGN_OR_RETURN(const bool exists, directory.Has(kWitness));
  if (!exists) return std::vector<uint64_t>();
  ENGRAM_ASSIGN_OR_RETURN(const File file, File::Open(directory.Path(kWitness), O_RDONLY));
  ENGRAM_ASSIGN_OR_RETURN(const std::string sealed, file.Head(kChecksumBytes + kMaxVarintBytes));
  return Unseal(sealed, 0).value_or(std::vector<uint64_t>());
}

absl::Status CheckNoCommitIsLost(Sqlite& db, std::span<const uint64_t> witness) {
  ENGRAM_ASSIGN_OR_RETURN(const Summary summary, LoadSummary(db));
  if (witness.empty() || witness.front() <= summary.commits) return absl::OkStatus();
  return absl::DataLossError(absl::StrFormat(
      "it holds %d of the %d commits that were acknowledged, so %s is damaged or missing, or the "
      "database is an older copy; restore a backup, or delete %s to go on without them",
      summary.commits, witness.front(), kLog, kWitness));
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

// Replaces a database of format 1 with a copy of its rows in format 2. Only a copy leaves out the
// removed bytes that are all over the old file, and only a new file can be made one that shrinks.
// Until the last step, the old file is the truth and is whole.
absl::Status Rewrite(const DataDirectory& directory, std::unique_ptr<Sqlite> old) {
  if (std::error_code ignored; std::filesystem::is_symlink(directory.Path(kDatabase), ignored)) {
    return absl::FailedPreconditionError(
        "it is a symbolic link, whose target would keep the deleted items; move the file here, or "
        "give its own directory as --data");
  }
  ENGRAM_RETURN_IF_ERROR(old->EmptyLog());
  return directory.Publish(kDatabase, [&](const std::filesystem::path& draft) {
    ENGRAM_RETURN_IF_ERROR(old->Script("PRAGMA auto_vacuum = INCREMENTAL"));
    ENGRAM_RETURN_IF_ERROR(old->Execute("VACUUM INTO ?", {Sqlite::Text{draft.native()}}));
    ENGRAM_ASSIGN_OR_RETURN(const std::unique_ptr<Sqlite> db, OpenDraft(draft));
    ENGRAM_RETURN_IF_ERROR(db->Transact("BEGIN", [&] { return UpgradeTables(*db); }));
    ENGRAM_RETURN_IF_ERROR(FinishDraft(*db));
    // The old file's log must never be applied to the new one.
    old.reset();
    ENGRAM_RETURN_IF_ERROR(directory.Remove(kLogIndex));
    return directory.Remove(kLog);
  });
}

absl::Status Upgrade(const DataDirectory& directory, std::unique_ptr<Sqlite> old) {
  ENGRAM_ASSIGN_OR_RETURN(const Sqlite::Pages pages, old->CountPages());
  const uint64_t mebibytes = ((pages.all - pages.free) * kPageBytes * 101 / 100 >> 20) + 1;
  spdlog::info("upgrading {} from format 1 to format {}", kDatabase, kFormat);
  const absl::Status status = Rewrite(directory, std::move(old));
  if (status.ok()) return absl::OkStatus();
  RemoveDrafts(directory).IgnoreError();
  return UpgradeFailed(status, absl::StrFormat("%d MiB of free space for a copy", mebibytes));
}

absl::StatusOr<std::unique_ptr<Sqlite>> OpenWriter(const DataDirectory& directory) {
  ENGRAM_RETURN_IF_ERROR(RemoveDrafts(directory));
  ENGRAM_RETURN_IF_ERROR(CreateIfAbsent(directory));
  ENGRAM_RETURN_IF_ERROR(CheckHeader(directory.Path(kDatabase)));
  // A restored copy may be readable by all. SQLite gives its other files the database's mode.
  directory.MakePrivate(kDatabase);
  ENGRAM_ASSIGN_OR_RETURN(std::unique_ptr<Sqlite> db, Sqlite::Open(directory.Path(kDatabase)));
  // The log may hold a newer header.
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t format, db->Number("PRAGMA user_version"));
  ENGRAM_RETURN_IF_ERROR(CheckFormat(format));
  ENGRAM_ASSIGN_OR_RETURN(const std::vector<uint64_t> witness, ReadWitness(directory));
  ENGRAM_RETURN_IF_ERROR(CheckNoCommitIsLost(*db, witness));
  ENGRAM_RETURN_IF_ERROR(CheckStructure(*db));
  if (format < kFormat) {
    ENGRAM_RETURN_IF_ERROR(Upgrade(directory, std::move(db)));
    ENGRAM_ASSIGN_OR_RETURN(db, Sqlite::Open(directory.Path(kDatabase)));
  }
  ENGRAM_RETURN_IF_ERROR(
      db->Script(absl::StrFormat("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                                 "PRAGMA cache_size = -8192; PRAGMA max_page_count = %d",
                                 kMaxDatabasePages)));
  // A server that was killed may have left a commit written but not synced. It is about to be
  // served, so it must now become durable.
  db->Checkpoint();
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

}  // namespace engram::journal
