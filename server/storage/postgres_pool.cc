#include "storage/postgres_pool.h"

namespace engram::storage {
namespace {

constexpr std::chrono::milliseconds kRest(50);

}  // namespace

absl::StatusOr<PostgresPool::Lease> PostgresPool::Take() {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, Postgres::kPatience,
                         [&] { return taken_ < kMaxConnections || !outage_.ok(); })) {
    return absl::UnavailableError("every connection to the database is busy");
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

bool PostgresPool::down() const {
  const std::lock_guard lock(mutex_);
  return !outage_.ok();
}

void PostgresPool::Return(std::unique_ptr<Postgres> db) {
  const std::lock_guard lock(mutex_);
  --taken_;
  changed_.notify_one();
  if (db->timed_out()) {
    MarkDown(absl::UnavailableError("the database does not answer"));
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

}  // namespace engram::storage
