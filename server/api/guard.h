#ifndef ENGRAM_SERVER_API_GUARD_H_
#define ENGRAM_SERVER_API_GUARD_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "api/access.h"
#include "api/metrics.h"
#include "api/open_calls.h"
#include "api/watchdog.h"
#include "engine/ram/task.h"

namespace engram::api {

// The flags of the same names.
struct Limits {
  size_t max_requests = 256;
  size_t max_streams = 1024;
  std::chrono::milliseconds stall_timeout = std::chrono::minutes(5);
};

struct Method {
  Right right;
  MethodMetrics& metrics;
};

// What every call but health passes through, as a Call: it checks the token, applies the limits,
// counts, and turns every exception into a status.
class Guard {
 public:
  Guard(Access access, const Limits& limits, engine::RamBudget& budget, Metrics& metrics);

  // The call of that name in kCalls, if there is one.
  std::optional<Method> Find(std::string_view name) const;
  Metrics& metrics() { return metrics_; }

  // Refuses new requests, and waits up to `grace` for those in progress.
  void Drain(std::chrono::milliseconds grace);

 private:
  friend class Call;

  const Access access_;
  const size_t max_load_;
  engine::RamBudget& budget_;
  Metrics& metrics_;
  OpenCalls calls_;
  Watchdog watchdog_;
  std::atomic<size_t> load_ = 0;  // the weight of the requests that are not waiting for a caller
  std::atomic<bool> draining_ = false;
};

// One call's way through the guard. An error from any of its methods ends the call.
class Call {
 public:
  // `caller` must outlive it.
  Call(Guard& guard, const Method& method, Caller& caller, bool is_stream);
  ~Call() { guard_.calls_.Remove(entry_); }

  // This comes first, before any request is read.
  absl::Status Admit();

  // Handles one request, or sheds it.
  absl::Status Run(size_t request_bytes, absl::FunctionRef<absl::Status()> handle);

  // These go around whatever waits for the caller. After an error from Receive, the request that
  // `read` may have taken must not be handled.
  absl::Status Receive(absl::FunctionRef<void()> read);
  absl::Status Send(absl::FunctionRef<bool()> write);

  engine::Task& task() { return task_; }

 private:
  using Clock = std::chrono::steady_clock;
  // Asking the transport whether the caller has gone takes locks, so it is asked only this often.
  static constexpr std::chrono::milliseconds kAskInterval{1};

  // Thread-safe.
  bool IsCancelled();
  absl::Status Conclude(absl::Status status);

  Guard& guard_;
  const Method& method_;
  OpenCalls::Entry entry_;
  size_t weight_ = 0;
  std::atomic<Clock::time_point> next_ask_;
  std::atomic<bool> cancelled_ = false;
  engine::Task task_;
  engine::Claim own_ram_;
};

}  // namespace engram::api

#endif  // ENGRAM_SERVER_API_GUARD_H_
