#include "grpc/backup_handler.h"

#include <string>

#include "engine/backup.h"
#include "engram/limits.h"
#include "engram/status.h"
#include "journal/backup/format.h"

namespace engram::rpc {
namespace {

// With the most that the writer adds at once, a response stays within the size of a reply.
constexpr size_t kFullResponseBytes = size_t{512} << 10;

}  // namespace

absl::Status Handle(const v1::BackupRequest& request, Exchange<v1::BackupResponse>& x) {
  if (!request.allow_stale()) ENGRAM_RETURN_IF_ERROR(x.catalog.Refresh());
  // The writer's frame, the response and its serialized form.
  ENGRAM_RETURN_IF_ERROR(x.ram.Grow(3 * (kFullResponseBytes + kMaxPayloadBytes)));
  ENGRAM_ASSIGN_OR_RETURN(auto snapshots, backup::TakeSnapshots(x.catalog, x.task.cancelled()));
  x.response.set_memories(snapshots.size());
  for (const auto& snapshot : snapshots) {
    ENGRAM_RETURN_IF_ERROR(snapshot->CheckLoaded());
    x.response.set_items(x.response.items() + snapshot->items().size());
  }
  std::string& data = *x.response.mutable_data();
  absl::Status status;
  const auto send_if_full = [&] {
    if (data.size() < kFullResponseBytes) return true;
    status = x.send(x.response);
    data.clear();
    return status.ok();
  };
  backup::Writer writer(data);
  for (auto& snapshot : snapshots) {
    writer.AddMemory(snapshot->spec());
    if (!send_if_full()) return status;
    const engine::ItemSet& items = snapshot->items();
    items.ForEach(0, [&](bits::Place place) {
      writer.AddItem(items.layout(), items[place]);
      return send_if_full();
    });
    if (!status.ok()) return status;
    snapshot.reset();
  }
  writer.Finish();
  return absl::OkStatus();
}

}  // namespace engram::rpc
