#include "engine/backup.h"

#include <cstdint>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "engram/limits.h"
#include "engram/status.h"

namespace engram::backup {
namespace {

// Bytes are handed over once there are this many. The writer adds less than 3 MiB at a time.
constexpr size_t kPieceBytes = size_t{512} << 10;

// The snapshots, by name, that were all current at one instant.
//
// It reads every snapshot, and then every revision again. If none has moved, all were current
// between the two passes, which is when the list of memories is checked. Those that moved are next
// read last and checked first, which leaves the busy ones almost no time to move again.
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

}  // namespace

absl::Status Take(const engine::Catalog& catalog, engine::Task& task, Sink sink) {
  // The writer's frame, the piece, and the sink's copies of it.
  engine::Claim ram(task);
  ENGRAM_RETURN_IF_ERROR(ram.Resize(4 * (kPieceBytes + kMaxPayloadBytes)));
  ENGRAM_ASSIGN_OR_RETURN(auto snapshots, TakeSnapshots(catalog, task.cancelled()));
  Totals totals{.memories = snapshots.size()};
  for (const auto& snapshot : snapshots) {
    ENGRAM_RETURN_IF_ERROR(snapshot->CheckLoaded());
    totals.items += snapshot->items().size();
  }

  std::string piece;
  absl::Status status;
  const auto hand_over_if_full = [&] {
    if (piece.size() < kPieceBytes) return true;
    status = sink(piece, totals, /*last=*/false);
    piece.clear();
    return status.ok();
  };
  Writer writer(piece);
  for (auto& snapshot : snapshots) {
    writer.AddMemory(snapshot->spec());
    if (!hand_over_if_full()) return status;
    const engine::ItemSet& items = snapshot->items();
    items.ForEach(0, [&](bits::Place place) {
      writer.AddItem(items.layout(), items[place]);
      return hand_over_if_full();
    });
    if (!status.ok()) return status;
    snapshot.reset();
  }
  writer.Finish();
  return sink(piece, totals, /*last=*/true);
}

}  // namespace engram::backup
