#ifndef ENGRAM_SERVER_JOURNAL_POSTGRES_POOL_H_
#define ENGRAM_SERVER_JOURNAL_POSTGRES_POOL_H_

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "journal/postgres/postgres.h"

namespace engram::journal {

// Connections to one database, made as they are needed. Thread-safe.
//
// Once the database is silent or refuses, one caller at a time tries it again and the rest fail at
// once, so that calls do not queue up behind a dead socket.
class PostgresPool {
 public:
  struct GiveBack {
    void operator()(Postgres* db) const { pool->Return(std::unique_ptr<Postgres>(db)); }
    PostgresPool* pool;
  };
  // Must not outlive the pool.
  using Lease = std::unique_ptr<Postgres, GiveBack>;

  static constexpr size_t kMaxConnections = 16;

  using Connect = std::function<absl::StatusOr<std::unique_ptr<Postgres>>()>;

  explicit PostgresPool(Connect connect) : connect_(std::move(connect)) {}

  absl::StatusOr<Lease> Take();
  // Unavailable while a commit that timed out still waits for a standby. Its backend outlives the
  // connection, so more of them would use up the database's connections. Cancelling the wait would
  // show the commit, and a repeat of the write would then be acknowledged as unchanged.
  absl::StatusOr<Lease> TakeForWrite();
  bool down() const;

 private:
  using Clock = std::chrono::steady_clock;

  void Return(std::unique_ptr<Postgres> db);
  // Needs mutex_.
  void MarkDown(absl::Status why);

  const Connect connect_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::unique_ptr<Postgres>> idle_;
  size_t taken_ = 0;              // leased, or being made
  std::set<uint64_t> abandoned_;  // backends that timed out, and may still be at work
  absl::Status outage_;
  Clock::time_point next_try_;  // during an outage
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_POSTGRES_POOL_H_
