#include "cluster/follower.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <new>
#include <string>
#include <utility>

namespace engram::cluster {
namespace {

using Clock = std::chrono::steady_clock;

// A long round, as with thousands of memories, earns a longer rest.
constexpr int kRestPerWork = 10;
constexpr Clock::duration kShortestRest = std::chrono::milliseconds(100);
constexpr Clock::duration kLongestRest = std::chrono::milliseconds(500);

// Other failures, such as damage to one memory, leave the rest fit to serve.
bool IsHealthy(absl::StatusCode code) {
  return code != absl::StatusCode::kUnavailable && code != absl::StatusCode::kFailedPrecondition;
}

}  // namespace

Follower::Follower(std::function<absl::Status()> refresh)
    : refresh_(std::move(refresh)), thread_([this] { Run(); }) {}

Follower::~Follower() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_.notify_one();
  thread_.join();
}

void Follower::Watch(Watcher watcher) {
  const std::lock_guard lock(mutex_);
  watcher_ = std::move(watcher);
  if (watcher_) watcher_(IsHealthy(last_));
}

void Follower::Run() {
  std::unique_lock lock(mutex_);
  for (auto rest = kShortestRest; !stop_.wait_for(lock, rest, [&] { return stopping_; });) {
    lock.unlock();
    const Clock::time_point start = Clock::now();
    absl::Status status;
    try {
      status = refresh_();
    } catch (const std::bad_alloc&) {
      status = absl::ResourceExhaustedError("the server ran out of RAM");
    }
    rest = std::clamp(kRestPerWork * (Clock::now() - start), kShortestRest, kLongestRest);
    if (!status.ok()) rest = kShortestRest;
    lock.lock();
    Report(status);
  }
}

void Follower::Report(const absl::Status& status) {
  if (std::exchange(last_, status.code()) == status.code()) return;
  if (status.ok()) {
    spdlog::info("following the journal again");
  } else {
    const std::string reason(status.message());
    spdlog::error("cannot follow the journal: {}", reason);
  }
  if (watcher_) watcher_(IsHealthy(last_));
}

}  // namespace engram::cluster
