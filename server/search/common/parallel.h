#ifndef ENGRAM_SERVER_SEARCH_COMMON_PARALLEL_H_
#define ENGRAM_SERVER_SEARCH_COMMON_PARALLEL_H_

#include <cstddef>
#include <memory>

#include "absl/functional/function_ref.h"

namespace engram::bits {

// Calls body(begin, end) over [0, count) on the process's one pool, in ranges of at most `grain`.
// The caller takes part, so a busy pool never stalls it. A job of one range runs inline.
void ParallelFor(size_t count, size_t grain, absl::FunctionRef<void(size_t, size_t)> body);

// How many threads share a job, the caller included.
size_t Threads();

// Bounds Threads() while the result lives.
std::shared_ptr<void> LimitThreads(size_t threads);

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_COMMON_PARALLEL_H_
