#include "journal/sqlite/sqlite.h"

#include <sqlite3.h>

#include <cerrno>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "engram/status.h"
#include "journal/last_number.h"
#include "journal/sqlite/data_directory.h"
#include "journal/sqlite/vfs.h"

namespace engram::journal {
namespace {

constexpr int kBusyMilliseconds = 5000;
// Each memory has statements of its own, so the number in use has no small bound.
constexpr size_t kMaxPrepared = 512;

int Bind(sqlite3_stmt* statement, int index, const Sqlite::Parameter& parameter) {
  if (const auto* number = std::get_if<uint64_t>(&parameter)) {
    return sqlite3_bind_int64(statement, index, static_cast<sqlite3_int64>(*number));
  }
  if (const auto* blob = std::get_if<std::string_view>(&parameter)) {
    return sqlite3_bind_blob64(statement, index, blob->data(), blob->size(), SQLITE_STATIC);
  }
  const std::string_view text = std::get<Sqlite::Text>(parameter).text;
  return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_STATIC,
                             SQLITE_UTF8);
}

}  // namespace

uint64_t Sqlite::Row::Number(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Sqlite::Row::Bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

void Sqlite::Finalize::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

absl::StatusOr<std::unique_ptr<Sqlite>> Sqlite::Open(const std::filesystem::path& file) {
  std::unique_ptr<Sqlite> self(new Sqlite);
  ENGRAM_RETURN_IF_ERROR(self->Check(sqlite3_open_v2(
      file.c_str(), &self->db_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, ScrubbingVfs())));
  sqlite3_extended_result_codes(self->db_, 1);
  sqlite3_busy_timeout(self->db_, kBusyMilliseconds);
  sqlite3_db_config(self->db_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  // The hook also turns SQLite's own checkpoints off.
  sqlite3_wal_hook(
      self->db_,
      [](void* log_pages, sqlite3*, const char*, int pages) {
        *static_cast<uint64_t*>(log_pages) = pages;
        return SQLITE_OK;
      },
      &self->log_pages_);
  ENGRAM_RETURN_IF_ERROR(self->Script(
      "PRAGMA cell_size_check = ON; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON"));
  return self;
}

Sqlite::~Sqlite() {
  prepared_.clear();
  sqlite3_close(db_);
}

absl::Status Sqlite::Script(const std::string& sql) {
  errno = 0;
  return Check(sqlite3_exec(db_, sql.c_str(), nullptr, nullptr, nullptr));
}

absl::Status Sqlite::Execute(const std::string& sql, std::initializer_list<Parameter> parameters) {
  return Query(sql, parameters, [](Row) { return absl::OkStatus(); });
}

absl::Status Sqlite::Query(const std::string& sql, std::initializer_list<Parameter> parameters,
                           absl::FunctionRef<absl::Status(Row)> visit) {
  if (prepared_.size() > kMaxPrepared) prepared_.clear();
  auto& prepared = prepared_[sql];
  if (prepared == nullptr) {
    sqlite3_stmt* fresh = nullptr;
    ENGRAM_RETURN_IF_ERROR(Check(sqlite3_prepare_v2(db_, sql.c_str(), -1, &fresh, nullptr)));
    prepared.reset(fresh);
  }
  sqlite3_stmt* const statement = prepared.get();
  const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
  int index = 0;
  for (const Parameter& parameter : parameters) {
    ENGRAM_RETURN_IF_ERROR(Check(Bind(statement, ++index, parameter)));
  }
  while (true) {
    errno = 0;
    const int code = sqlite3_step(statement);
    if (code != SQLITE_ROW) return Check(code);
    ENGRAM_RETURN_IF_ERROR(visit(Row(statement)));
  }
}

absl::StatusOr<uint64_t> Sqlite::Number(const std::string& sql,
                                        std::initializer_list<Parameter> parameters) {
  return LastNumber(*this, sql, parameters);
}

absl::Status Sqlite::Transact(const std::string& begin, absl::FunctionRef<absl::Status()> body) {
  const absl::Cleanup roll_back = [this] {
    if (sqlite3_get_autocommit(db_) == 0) sqlite3_exec(db_, "ROLLBACK", nullptr, nullptr, nullptr);
  };
  ENGRAM_RETURN_IF_ERROR(Execute(begin));
  ENGRAM_RETURN_IF_ERROR(body());
  return Execute("COMMIT");
}

absl::StatusOr<Sqlite::Pages> Sqlite::CountPages() {
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t all, Number("PRAGMA page_count"));
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t free, Number("PRAGMA freelist_count"));
  return Pages{all, free};
}

void Sqlite::Checkpoint() { Checkpoint(SQLITE_CHECKPOINT_RESTART).IgnoreError(); }

absl::Status Sqlite::EmptyLog() {
  sqlite3_db_release_memory(db_);
  return Checkpoint(SQLITE_CHECKPOINT_TRUNCATE);
}

absl::Status Sqlite::Checkpoint(int mode) {
  sqlite3_busy_timeout(db_, 0);
  const absl::Cleanup wait_again = [this] { sqlite3_busy_timeout(db_, kBusyMilliseconds); };
  errno = 0;
  const int code = sqlite3_wal_checkpoint_v2(db_, nullptr, mode, nullptr, nullptr);
  if ((code & 0xff) == SQLITE_BUSY) return absl::UnavailableError("a reader is using the database");
  ENGRAM_RETURN_IF_ERROR(Check(code));
  log_pages_ = 0;
  return absl::OkStatus();
}

void Sqlite::CheckpointOnClose() {
  sqlite3_db_config(db_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

absl::Status Sqlite::Check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_DONE) return absl::OkStatus();
  // sqlite3_system_errno is not set by a failed COMMIT.
  const int error = errno;
  // A message may quote a damaged schema.
  const std::string message = absl::CHexEscape(sqlite3_errmsg(db_));
  switch (code & 0xff) {
    case SQLITE_FULL:
      return FileError("cannot write the journal", ENOSPC);
    case SQLITE_NOMEM:
      return absl::ResourceExhaustedError("the journal is out of RAM");
    // The statements are fixed, so one that SQLite rejects has met a damaged schema or index.
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT:
    case SQLITE_TOOBIG:
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return absl::DataLossError("the database is damaged: " + message);
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
      // Whatever its cause, a failed sync leaves the outcome unknown.
      if (code == SQLITE_IOERR_FSYNC) {
        return absl::UnavailableError(FileError("cannot sync the journal", error).message());
      }
      if (error != 0) return FileError("cannot read or write the journal", error);
      [[fallthrough]];
    default:
      return absl::UnavailableError("the journal failed: " + message);
  }
}

}  // namespace engram::journal
