#include "rpc/streams.h"

#include <algorithm>

namespace engram::rpc {
namespace {

// A stream that has waited for less than this is busy.
constexpr std::chrono::milliseconds kPatience{2000};
constexpr std::chrono::milliseconds kWatchInterval{1000};

Streams::Clock::time_point WaitingSince(const Streams::Stream* stream) {
  return std::min(stream->receiving.load(), stream->sending.load());
}

}  // namespace

Streams::Streams(size_t most, std::chrono::milliseconds stall_timeout, metrics::Metrics& metrics)
    : most_(most),
      stall_timeout_(stall_timeout),
      metrics_(metrics),
      watcher_([this] { Watch(); }) {}

Streams::~Streams() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_.notify_one();
  watcher_.join();
}

bool Streams::Add(Stream& stream) {
  const std::lock_guard lock(mutex_);
  if (open_.size() >= most_) {
    const auto longest = std::min_element(open_.begin(), open_.end(), [](auto* a, auto* b) {
      return WaitingSince(a) < WaitingSince(b);
    });
    if (WaitingSince(*longest) > Clock::now() - kPatience) return false;
    End(longest, "the server is at --max-streams, and ended this idle stream to make room");
  }
  open_.insert(&stream);
  metrics_.streams = open_.size();
  return true;
}

void Streams::Remove(Stream& stream) {
  const std::lock_guard lock(mutex_);
  open_.erase(&stream);
  metrics_.streams = open_.size();
}

void Streams::Watch() {
  std::unique_lock lock(mutex_);
  while (!stop_.wait_for(lock, std::min(stall_timeout_, kWatchInterval),
                         [this] { return stopping_; })) {
    const Clock::time_point stalled = Clock::now() - stall_timeout_;
    for (auto next = open_.begin(); next != open_.end();) {
      const auto stream = next++;
      if ((*stream)->sending.load() > stalled) continue;
      End(stream, "the caller took no response within the server's --stall-timeout");
    }
  }
}

// Holding the mutex keeps the stream from being removed, and so its call alive.
void Streams::End(Set::iterator stream, const char* reason) {
  metrics_.streams_ended.Add();
  (*stream)->end(reason);
  open_.erase(stream);
}

}  // namespace engram::rpc
