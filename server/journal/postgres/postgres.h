// libpq with an owner, absl::Status and a bound on every wait.

#ifndef ENGRAM_SERVER_JOURNAL_POSTGRES_POSTGRES_H_
#define ENGRAM_SERVER_JOURNAL_POSTGRES_POSTGRES_H_

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engram/status.h"

struct pg_conn;
struct pg_result;

namespace engram::journal {

// The database cannot be used now, which a caller can tell from the server being down.
inline absl::Status DatabaseUnavailable(absl::string_view reason) {
  return WithDetail(absl::UnavailableError(reason), error::kKind, error::kDatabase);
}

// A connection to a primary whose commits are durable, for one thread at a time. Its errors have
// the codes that Journal promises, and never hold a password.
class Postgres {
 public:
  // How long the database may stay silent before it counts as lost. A large statement gets longer.
  static constexpr std::chrono::milliseconds kPatience{3000};

  // A bigint, a bytea, or an array of either.
  using Parameter = std::variant<uint64_t, std::string_view, std::span<const uint64_t>,
                                 std::span<const std::string_view>>;

  // Columns of integers, bytea or text, where NULL is 0 or empty. They last only for the call that
  // they are passed to.
  class Row {
   public:
    explicit Row(std::span<const std::string_view> columns) : columns_(columns) {}
    size_t columns() const { return columns_.size(); }
    uint64_t Number(size_t column) const;
    std::string_view Bytes(size_t column) const { return columns_[column]; }

   private:
    std::span<const std::string_view> columns_;
  };
  // It must not use this connection. Its error ends the query.
  using Visit = absl::FunctionRef<absl::Status(Row)>;

  // InvalidArgument if CheckPostgresUrl refuses. Tries each of its hosts in turn.
  static absl::StatusOr<std::unique_ptr<Postgres>> Connect(const std::string& url);
  Postgres(const Postgres&) = delete;
  Postgres& operator=(const Postgres&) = delete;
  ~Postgres();

  // Sends any number of statements at once. `visit` gets the rows of each binary COPY TO STDOUT.
  absl::Status Script(const std::string& sql);
  absl::Status Script(const std::string& sql, Visit visit);
  // Each runs one statement, which stays prepared, so `sql` must be a constant.
  absl::Status Query(const char* sql, std::initializer_list<Parameter> parameters, Visit visit);
  // The first column of the last row, or 0 if there is none.
  absl::StatusOr<uint64_t> Number(const char* sql, std::initializer_list<Parameter> parameters);

  // Whether it is sound, and outside any statement and transaction.
  bool idle() const;
  // Whether the database left while it was idle.
  bool HungUp() const;
  // Whether the database outlasted kPatience.
  bool timed_out() const { return timed_out_; }
  // Whether a statement was refused because the schema or the user's rights are not as it expects.
  bool mismatched() const { return mismatched_; }
  // Whether the last statement was refused because it would repeat a unique key.
  bool met_duplicate() const { return met_duplicate_; }
  // The id of the process that serves it in the database.
  uint64_t backend() const { return backend_; }

 private:
  using Result = std::unique_ptr<pg_result, void (*)(pg_result*)>;

  Postgres() = default;
  // Waits for the socket, and takes in what has come.
  absl::Status Await(bool writing);
  absl::Status Flush();
  // Sees the request that was just queued, if `sent`, through to its end.
  absl::Status Finish(bool sent, size_t bytes, Visit visit);
  absl::Status VisitCopy(Visit visit);
  absl::Status Lost() const;

  pg_conn* connection_ = nullptr;
  std::unordered_map<const char*, std::string> prepared_;
  std::chrono::milliseconds patience_ = kPatience;
  uint64_t backend_ = 0;
  bool timed_out_ = false;
  bool mismatched_ = false;
  bool met_duplicate_ = false;
  bool unreplicated_ = false;
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_POSTGRES_POSTGRES_H_
