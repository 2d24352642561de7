#include "bits/parallel.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>

namespace engram::bits {

void ParallelFor(size_t count, size_t grain, absl::FunctionRef<void(size_t, size_t)> body) {
  if (count == 0) return;
  grain = std::max<size_t>(grain, 1);
  if (count <= grain) {
    body(0, count);
    return;
  }
  tbb::parallel_for(
      size_t{0}, (count + grain - 1) / grain,
      [&](size_t part) { body(part * grain, std::min(count, (part + 1) * grain)); },
      tbb::simple_partitioner());
}

size_t Threads() {
  return tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
}

std::shared_ptr<void> LimitThreads(size_t threads) {
  return std::make_shared<tbb::global_control>(tbb::global_control::max_allowed_parallelism,
                                               threads);
}

}  // namespace engram::bits
