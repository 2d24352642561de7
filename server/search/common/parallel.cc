#include "search/common/parallel.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "absl/base/config.h"

namespace engram::bits {
namespace {

constexpr auto kParallelism = tbb::global_control::max_allowed_parallelism;

// Every call asks, and asking oneTBB takes a lock.
std::atomic<size_t>& ThreadCount() {
  static std::atomic<size_t> count = tbb::global_control::active_value(kParallelism);
  return count;
}

}  // namespace

void ParallelFor(size_t count, size_t grain, absl::FunctionRef<void(size_t, size_t)> body) {
  if (count == 0) return;
  grain = std::max<size_t>(grain, 1);
  if (count <= grain) {
    body(0, count);
    return;
  }
  const size_t parts = (count + grain - 1) / grain;
  const auto run = [&](size_t part) { body(part * grain, std::min(count, (part + 1) * grain)); };
#ifdef ABSL_HAVE_THREAD_SANITIZER
  // ThreadSanitizer cannot see how an uninstrumented oneTBB hands work over. A plain thread forks
  // and joins in its sight, and neighbouring parts always run on different threads.
  const auto run_alternate = [&](size_t part) {
    for (; part < parts; part += 2) run(part);
  };
  const std::jthread helper(run_alternate, 1);
  run_alternate(0);
#else
  tbb::parallel_for(size_t{0}, parts, run, tbb::simple_partitioner());
#endif
}

size_t Threads() { return ThreadCount().load(std::memory_order_relaxed); }

std::shared_ptr<void> LimitThreads(size_t threads) {
  const size_t before = ThreadCount().exchange(threads);
  return {new tbb::global_control(kParallelism, threads), [before](tbb::global_control* limit) {
            delete limit;
            ThreadCount() = before;
          }};
}

}  // namespace engram::bits
