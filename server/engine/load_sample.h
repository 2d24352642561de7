#ifndef ENGRAM_SERVER_ENGINE_LOAD_SAMPLE_H_
#define ENGRAM_SERVER_ENGINE_LOAD_SAMPLE_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "engine/ram/task.h"
#include "engine/snapshot.h"

namespace engram::engine {

// The cues to try a network on. Damaged keys give Load::mended, and take several times as long.
enum class Trial : uint8_t { kOwnKeys, kOwnAndDamagedKeys };

// A network's load, with how it does on a sample of its items. Absent for a model that never
// forgets.
absl::StatusOr<std::optional<Load>> MeasureLoad(const Snapshot& snapshot, Trial trial, Task& task);

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_LOAD_SAMPLE_H_
