#ifndef ENGRAM_SERVER_ENGINE_BACKUP_H_
#define ENGRAM_SERVER_ENGINE_BACKUP_H_

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/catalog.h"

namespace engram::backup {

// The snapshots, by name, that were all current at one instant during the call. It holds up no
// writer: it looks again until it finds such an instant or is cancelled.
absl::StatusOr<std::vector<std::shared_ptr<const engine::Snapshot>>> TakeSnapshots(
    const engine::Catalog& catalog, absl::FunctionRef<bool()> cancelled);

}  // namespace engram::backup

#endif  // ENGRAM_SERVER_ENGINE_BACKUP_H_
