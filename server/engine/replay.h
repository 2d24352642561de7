#ifndef ENGRAM_SERVER_ENGINE_REPLAY_H_
#define ENGRAM_SERVER_ENGINE_REPLAY_H_

#include <memory>

#include "absl/status/statusor.h"
#include "engine/ram/task.h"
#include "engine/snapshot.h"
#include "journal/journal.h"

namespace engram::engine {

// The snapshot that `from` becomes by what the journal has seen since. If that does not fit in the
// task's budget, it is a stand-in that gives the size of the items that were to be added. `ram`,
// a claim of that task, is left covering what is new. Errors are those of Journal::Read and Claim.
absl::StatusOr<std::shared_ptr<const Snapshot>> Replay(journal::Journal& journal,
                                                       journal::MemoryId id,
                                                       const std::shared_ptr<const Snapshot>& from,
                                                       Task& task, Claim& ram);

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_REPLAY_H_
