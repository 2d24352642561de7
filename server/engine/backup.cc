#include "engine/backup.h"

#include <cstdint>
#include <numeric>
#include <utility>

namespace engram::backup {

// Reads every snapshot, and then every revision again. If none has moved, all were current between
// the two passes, which is when the list of memories is checked. Those that moved are next read
// last and checked first, which leaves the busy ones almost no time to move again.
absl::StatusOr<std::vector<std::shared_ptr<const engine::Snapshot>>> TakeSnapshots(
    const engine::Catalog& catalog, absl::FunctionRef<bool()> cancelled) {
  std::vector<std::shared_ptr<engine::Memory>> memories;
  std::vector<std::shared_ptr<const engine::Snapshot>> snapshots;
  std::vector<size_t> order;
  while (!cancelled()) {
    for (const size_t i : order) snapshots[i] = memories[i]->snapshot();
    if (auto now = catalog.List("", SIZE_MAX); now != memories) {
      memories = std::move(now);
      snapshots.resize(memories.size());
      order.resize(memories.size());
      std::iota(order.begin(), order.end(), 0);
      continue;
    }
    std::vector<size_t> still;
    std::vector<size_t> moved;
    for (auto i = order.rbegin(); i != order.rend(); ++i) {
      const bool same = memories[*i]->snapshot()->position() == snapshots[*i]->position();
      (same ? still : moved).push_back(*i);
    }
    if (moved.empty()) return snapshots;
    order.assign(still.rbegin(), still.rend());
    order.insert(order.end(), moved.rbegin(), moved.rend());
  }
  return absl::CancelledError("the call was cancelled");
}

}  // namespace engram::backup
