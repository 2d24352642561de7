#include "api/watchdog.h"

#include <algorithm>
#include <new>

#include "engine/ram/machine.h"

namespace engram::api {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kShortestRest{2};
constexpr milliseconds kAttentiveRest{10};  // while tasks wait for RAM
constexpr milliseconds kLongestRest{100};
// More than a network or the allocator can fill in a millisecond.
constexpr size_t kFastestGrowth = size_t{4} << 20;
// A task that has waited this long for RAM is not just in line behind other work.
constexpr milliseconds kStarved{1000};
constexpr milliseconds kReleaseInterval{1000};

}  // namespace

Watchdog::Watchdog(OpenCalls& calls, engine::RamBudget& budget, milliseconds stall_timeout)
    : calls_(calls),
      budget_(budget),
      stall_timeout_(stall_timeout),
      ticker_({}, [this] { return Tick(); }) {}

Watchdog::Clock::duration Watchdog::Tick() {
  try {
    calls_.EndStalled(stall_timeout_);
    return GuardRam();
  } catch (const std::bad_alloc&) {
    return kLongestRest;
  }
}

Watchdog::Clock::duration Watchdog::GuardRam() {
  const engine::RamBudget::Usage usage = budget_.usage();
  const bool waits = usage.longest_wait.count() != 0;
  if (waits) calls_.EndIdlestStream(budget_.headroom() / 8 / kOpenCallBytes);
  if (usage.longest_wait > kStarved) calls_.EndSlowestReader();

  // Requests on their way in may take half of what is free, which leaves room to handle them.
  const size_t alarm = budget_.ceiling() - budget_.headroom() / 8;
  const size_t allowed = alarm - usage.free / 2;
  size_t resident = engine::ResidentBytes();
  // There is no time to find out which calls are to blame.
  if (resident > alarm + budget_.headroom() / 32) calls_.ShedReceivers(SIZE_MAX);

  const size_t unseen = budget_.NoteResident(resident);
  least_unseen_ = std::min(least_unseen_, unseen);
  const bool untidy =
      unseen > least_unseen_ + 4 * budget_.step_bytes() && Clock::now() >= next_release_;
  const bool in_the_way = unseen != 0 && waits;
  if (resident > allowed || untidy || in_the_way) {
    engine::ReleaseFreedRam();
    resident = engine::ResidentBytes();
    least_unseen_ = budget_.NoteResident(resident);
    next_release_ = Clock::now() + kReleaseInterval;
  }

  if (resident > allowed) {
    // Nothing tells an idle stream from one that is filling up, so shed ever more until it helps.
    calls_.ShedReceivers(to_shed_);
    to_shed_ = std::min<size_t>(4 * to_shed_, 1024);
    return kShortestRest;
  }
  to_shed_ = 1;
  const milliseconds safe((allowed - resident) / kFastestGrowth);
  return std::clamp(safe, kShortestRest, waits ? kAttentiveRest : kLongestRest);
}

}  // namespace engram::api
