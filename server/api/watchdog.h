#ifndef ENGRAM_SERVER_API_WATCHDOG_H_
#define ENGRAM_SERVER_API_WATCHDOG_H_

#include <chrono>
#include <cstddef>

#include "api/open_calls.h"
#include "engine/ram/ram_budget.h"
#include "journal/ticker.h"

namespace engram::api {

// What an open call takes before it does anything: its thread's stack, gRPC's state, and as much of
// its next request as the caller may send unasked.
inline constexpr size_t kOpenCallBytes = size_t{96} << 10;

// The background thread that ends stalled calls, and guards the RAM that the budget cannot see.
//
// gRPC hands over a request only once all of it has arrived, and does not say how much has. So this
// thread compares what the process holds with what the budget knows of. If the difference grows too
// large, and is not just freed blocks, it sheds calls that are waiting for a request.
class Watchdog {
 public:
  Watchdog(OpenCalls& calls, engine::RamBudget& budget, std::chrono::milliseconds stall_timeout);

 private:
  using Clock = std::chrono::steady_clock;

  // Each returns how long the thread may now rest.
  Clock::duration Tick();
  Clock::duration GuardRam();

  OpenCalls& calls_;
  engine::RamBudget& budget_;
  const std::chrono::milliseconds stall_timeout_;

  size_t to_shed_ = 1;
  // The least RAM that the budget has not known of since freed blocks were last released, and when
  // they may be released again.
  size_t least_unseen_ = 0;
  Clock::time_point next_release_;

  journal::Ticker ticker_;  // last, so that it stops first
};

}  // namespace engram::api

#endif  // ENGRAM_SERVER_API_WATCHDOG_H_
