#include "journal/postgres/pool.h"

#include "engram/status.h"

namespace engram::journal {
namespace {

constexpr std::chrono::milliseconds kRest(50);

// Those of the backends that are at work, and whether each waits for a standby.
constexpr char kSelectBusy[] = R"(
  SELECT pid::bigint, (wait_event = 'SyncRep')::int::bigint FROM pg_stat_activity
  WHERE pid = ANY ($1) AND (state = 'active' OR wait_event = 'SyncRep'))";

}  // namespace

absl::StatusOr<PostgresPool::Lease> PostgresPool::Take() {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, Postgres::kPatience,
                         [&] { return taken_ < kMaxConnections || !outage_.ok(); })) {
    return DatabaseUnavailable("every connection to the database is busy");
  }
  if (!outage_.ok()) {
    if (Clock::now() < next_try_ || taken_ == kMaxConnections) return outage_;
    next_try_ = Clock::time_point::max();
  }
  ++taken_;
  while (!idle_.empty()) {
    std::unique_ptr<Postgres> db = std::move(idle_.back());
    idle_.pop_back();
    if (!db->HungUp()) return Lease(db.release(), {this});
  }
  lock.unlock();
  absl::StatusOr<std::unique_ptr<Postgres>> db = connect_();
  lock.lock();
  if (!db.ok()) {
    --taken_;
    MarkDown(db.status());
    return db.status();
  }
  outage_ = absl::OkStatus();
  return Lease(db->release(), {this});
}

absl::StatusOr<PostgresPool::Lease> PostgresPool::TakeForWrite() {
  ENGRAM_ASSIGN_OR_RETURN(Lease db, Take());
  std::unique_lock lock(mutex_);
  std::vector<uint64_t> backends(abandoned_.begin(), abandoned_.end());
  lock.unlock();
  if (backends.empty()) return db;
  std::set<uint64_t> busy;
  ENGRAM_RETURN_IF_ERROR(db->Query(kSelectBusy, {backends}, [&](Postgres::Row row) {
    busy.insert(row.Number(0));
    return row.Number(1) == 0
               ? absl::OkStatus()
               : DatabaseUnavailable("the database is waiting for its synchronous standby");
  }));
  lock.lock();
  for (const uint64_t backend : backends) {
    if (!busy.contains(backend)) abandoned_.erase(backend);
  }
  return db;
}

bool PostgresPool::down() const {
  const std::lock_guard lock(mutex_);
  return !outage_.ok();
}

void PostgresPool::Return(std::unique_ptr<Postgres> db) {
  const std::lock_guard lock(mutex_);
  --taken_;
  changed_.notify_one();
  if (db->timed_out()) {
    abandoned_.insert(db->backend());
    MarkDown(DatabaseUnavailable("the database does not answer"));
  } else if (db->mismatched()) {
    idle_.clear();  // a new connection looks at the schema again
  } else if (outage_.ok() && db->idle()) {
    idle_.push_back(std::move(db));
  }
}

void PostgresPool::MarkDown(absl::Status why) {
  outage_ = std::move(why);
  next_try_ = Clock::now() + kRest;
  idle_.clear();  // they lead to the same place
  changed_.notify_all();
}

}  // namespace engram::journal
