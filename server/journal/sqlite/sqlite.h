// SQLite's C interface with owners and absl::Status.

#ifndef ENGRAM_SERVER_JOURNAL_SQLITE_SQLITE_H_
#define ENGRAM_SERVER_JOURNAL_SQLITE_SQLITE_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

struct sqlite3;
struct sqlite3_stmt;

namespace engram::journal {

inline constexpr size_t kPageBytes = 8192;

// A connection, for one thread at a time. Its errors have the codes that Journal promises.
class Sqlite {
 public:
  struct Text {
    std::string_view text;
  };
  // A number, a blob or a text.
  using Parameter = std::variant<uint64_t, std::string_view, Text>;

  // A row of a result. It and its bytes last only for the call that it is passed to.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    uint64_t Number(int column) const;
    std::string_view Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  struct Pages {
    uint64_t all = 0;
    uint64_t free = 0;
  };

  // The file must exist. Closing leaves the write-ahead log as it is, unless CheckpointOnClose.
  static absl::StatusOr<std::unique_ptr<Sqlite>> Open(const std::filesystem::path& file);
  Sqlite(const Sqlite&) = delete;
  Sqlite& operator=(const Sqlite&) = delete;
  ~Sqlite();

  // Runs any number of statements, and keeps none of them prepared.
  absl::Status Script(const std::string& sql);
  // Each runs one statement. `visit` must not use this connection; its error ends the query.
  absl::Status Execute(const std::string& sql, std::initializer_list<Parameter> parameters = {});
  absl::Status Query(const std::string& sql, std::initializer_list<Parameter> parameters,
                     absl::FunctionRef<absl::Status(Row)> visit);
  // The first column of the last row, or 0 if there is none.
  absl::StatusOr<uint64_t> Number(const std::string& sql,
                                  std::initializer_list<Parameter> parameters = {});

  // Runs `begin` and `body`, then commits. On any error it rolls back.
  absl::Status Transact(const std::string& begin, absl::FunctionRef<absl::Status()> body);

  absl::StatusOr<Pages> CountPages();

  // The length of the write-ahead log after this connection's last commit or checkpoint.
  uint64_t log_pages() const { return log_pages_; }
  // Copies the log into the database as far as readers allow, without waiting for them. A failure
  // leaves the log whole.
  void Checkpoint();
  // The same, and then cuts the log's file to nothing and empties the cache, so that neither holds
  // any old bytes. Unavailable if a reader is in the way.
  absl::Status EmptyLog();
  void CheckpointOnClose();

 private:
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const;
  };

  Sqlite() = default;
  absl::Status Checkpoint(int mode);
  absl::Status Check(int code) const;

  sqlite3* db_ = nullptr;
  std::unordered_map<std::string, std::unique_ptr<sqlite3_stmt, Finalize>> prepared_;
  uint64_t log_pages_ = 0;
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_SQLITE_SQLITE_H_
