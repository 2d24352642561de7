#include "api/guard.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <exception>
#include <new>
#include <string>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "engine/ram/ram_errors.h"
#include "engram/limits.h"
#include "engram/status.h"

namespace engram::api {
namespace {

// A large request counts as several.
constexpr size_t kBytesPerWeight = size_t{1} << 20;

absl::Status Attempt(Right right, size_t request_bytes, absl::FunctionRef<absl::Status()> handle) {
  if (request_bytes > kMaxRequestBytes) {
    return Invalid("the request has %d bytes, and the limit is %d; split the batch", request_bytes,
                   kMaxRequestBytes);
  }
  try {
    return handle();
  } catch (const std::bad_alloc&) {
    // A write may have got as far as its reply.
    return right == Right::kWrite ? engine::kOutOfRamInDoubt : engine::kOutOfRam;
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

// Only these are the server's trouble. The others may quote what the caller sent.
bool IsWorthLogging(const absl::Status& status) {
  if (absl::IsUnavailable(status)) {
    // A lost database fails every call alike, so one a second will do.
    static std::atomic<std::time_t> last = 0;
    const std::time_t now = std::time(nullptr);
    return last.exchange(now) != now;
  }
  return absl::IsInternal(status) || absl::IsDataLoss(status) || absl::IsResourceExhausted(status);
}

}  // namespace

Guard::Guard(Access access, const Limits& limits, engine::RamBudget& budget, Metrics& metrics)
    : access_(std::move(access)),
      max_load_(limits.max_requests),
      budget_(budget),
      metrics_(metrics),
      calls_(limits.max_streams, metrics),
      watchdog_(calls_, budget, limits.stall_timeout) {}

std::optional<Method> Guard::Find(std::string_view name) const {
  const CallKind* const call = std::ranges::find(kCalls, name, &CallKind::name);
  if (call == std::end(kCalls)) return std::nullopt;
  return Method{call->right, metrics_.methods[call - kCalls]};
}

void Guard::Drain(std::chrono::milliseconds grace) {
  draining_ = true;
  const auto deadline = std::chrono::steady_clock::now() + grace;
  while (metrics_.running != 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

Call::Call(Guard& guard, const Method& method, Caller& caller, bool is_stream)
    : guard_(guard),
      method_(method),
      entry_{caller, is_stream},
      task_(guard.budget_, [this] { return IsCancelled(); }),
      own_ram_(task_) {}

absl::Status Call::Admit() {
  absl::Status status;
  if (guard_.access_.needs_token()) {
    status = guard_.access_.Check(entry_.caller.authorization(), method_.right);
  }
  if (status.ok() && !guard_.calls_.Add(entry_)) {
    status = engine::Shed("the server is overloaded (--max-streams); try again");
  }
  if (status.ok()) status = own_ram_.Resize(kOpenCallBytes);
  return status.ok() ? status : Conclude(status);
}

absl::Status Call::Run(size_t request_bytes, absl::FunctionRef<absl::Status()> handle) {
  // Counted before the look at draining_, so that Drain cannot miss it.
  ++guard_.metrics_.running;
  const absl::Cleanup finished = [this] { --guard_.metrics_.running; };
  if (guard_.draining_) return Conclude(engine::Shed("the server is stopping", error::kStopping));

  const size_t weight = 1 + request_bytes / kBytesPerWeight;
  size_t load = guard_.load_;
  do {
    if (load >= guard_.max_load_) {
      return Conclude(engine::Shed("the server is overloaded (--max-requests); try again"));
    }
  } while (!guard_.load_.compare_exchange_weak(load, load + weight));
  weight_ = weight;
  const Clock::time_point start = Clock::now();
  next_ask_ = start + kAskInterval;
  absl::Status status = Attempt(method_.right, request_bytes, handle);
  guard_.load_ -= std::exchange(weight_, 0);

  method_.metrics.durations.AddSince(start);
  if (IsWorthLogging(status)) {
    spdlog::error("{} failed: {}", method_.metrics.name,
                  static_cast<std::string>(status.message()));
  }
  return Conclude(std::move(status));
}

absl::Status Call::Receive(absl::FunctionRef<void()> read) {
  entry_.receiving = Clock::now();
  read();
  if (entry_.receiving.exchange(OpenCalls::kNotWaiting) != OpenCalls::kNotWaiting) {
    return absl::OkStatus();
  }
  return absl::CancelledError("the call was ended, and its caller has been told why");
}

// A request that has begun is never shed for its weight, so it takes that back even past the limit.
absl::Status Call::Send(absl::FunctionRef<bool()> write) {
  task_.Yield();
  guard_.load_ -= weight_;
  entry_.sending = Clock::now();
  const absl::Cleanup resume = [this] {
    entry_.sending = OpenCalls::kNotWaiting;
    guard_.load_ += weight_;
  };
  return write() ? absl::OkStatus() : absl::CancelledError("the caller has gone");
}

bool Call::IsCancelled() {
  const Clock::time_point now = Clock::now();
  Clock::time_point due = next_ask_;
  if (now >= due && next_ask_.compare_exchange_strong(due, now + kAskInterval) &&
      entry_.caller.Gone()) {
    cancelled_ = true;
  }
  return cancelled_;
}

absl::Status Call::Conclude(absl::Status status) {
  method_.metrics.codes[static_cast<int>(status.code())].Add();
  if (!status.ok() && engine::WasShed(status)) guard_.metrics_.shed.Add();
  return status;
}

}  // namespace engram::api
