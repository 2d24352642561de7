#ifndef ENGRAM_SERVER_ENGINE_MEASURE_H_
#define ENGRAM_SERVER_ENGINE_MEASURE_H_

#include <optional>

#include "absl/status/statusor.h"
#include "engine/ram/task.h"
#include "engine/snapshot.h"

namespace engram::engine {

// A network's load, with how it does on a sample of its items, from their own keys and from damaged
// ones. Absent for a model that never forgets.
absl::StatusOr<std::optional<Load>> MeasureLoad(const Snapshot& snapshot, Task& task);

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_MEASURE_H_
