#ifndef ENGRAM_SERVER_MEMORY_MEMORY_H_
#define ENGRAM_SERVER_MEMORY_MEMORY_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/random/random.h"
#include "absl/status/statusor.h"
#include "memory/ram_budget.h"
#include "memory/snapshot.h"
#include "storage/group_commit.h"
#include "storage/journal.h"

namespace engram::memory {

struct StoreOutcome {
  std::shared_ptr<const Snapshot> snapshot;  // the first that holds the items
  std::vector<Fate> fates;
  std::vector<std::string> blocking_ids;  // empty if nothing was skipped
};

struct DeleteOutcome {
  uint64_t revision = 0;
  std::vector<bool> deleted;
};

// A named memory: its current snapshot, and the writes that replace it. Thread-safe.
//
// A write derives the next snapshot, commits the revision to the journal, and only then publishes
// the snapshot. So it is atomic, durable when it returns, and visible to the next reader.
class Memory {
 public:
  using Cancelled = std::function<bool()>;

  // Empty until CatchUp. `changed` is called when Compact may have work to do.
  Memory(storage::Journal& journal, RamBudget& budget, const storage::StoredMemory& stored,
         std::function<void()> changed);

  storage::MemoryId id() const { return id_; }
  std::shared_ptr<const Snapshot> snapshot() const;

  // Applies what the journal holds and the snapshot lacks. Concurrent callers share the work. There
  // is none if the snapshot stands at `seen`, where the journal was just found to stand.
  absl::Status CatchUp(std::optional<storage::Position> seen = std::nullopt);

  // A write that changes nothing is judged on the snapshot alone, so catch up first.
  absl::StatusOr<StoreOutcome> Store(const ItemList& batch, std::optional<uint32_t> unless_within,
                                     const Cancelled& cancelled);
  absl::StatusOr<DeleteOutcome> Delete(std::span<const std::string_view> ids,
                                       const Cancelled& cancelled);

  // Does one merge of segments, beside readers and writers. Returns false if none was due. One
  // thread at a time may call it.
  bool Compact();

 private:
  // What a write does to the snapshot that it was judged on.
  struct Edit {
    std::vector<uint64_t> removed;  // ascending
    ItemList added;                 // numbered from the snapshot's next sequence
  };
  // A write may be judged more than once: the last time counts.
  using Judge = absl::FunctionRef<absl::StatusOr<Edit>(const Snapshot&)>;
  struct Write {
    Judge judge;
    const Cancelled& cancelled;
    absl::StatusOr<std::shared_ptr<const Snapshot>> outcome = absl::UnknownError("not yet run");
  };
  struct Pending;
  struct Want {
    std::optional<storage::Position> position;
    absl::Status outcome;
  };

  absl::StatusOr<std::shared_ptr<const Snapshot>> Submit(Judge judge, const Cancelled& cancelled);
  void Settle(std::span<Write* const> writes);
  // These need write_mutex_.
  absl::Status Commit(std::span<Write* const> writes);
  absl::Status Stage(const Write& write, Pending& pending);
  absl::Status Reload();
  void Publish(std::shared_ptr<const Snapshot> next);

  storage::Journal& journal_;
  const storage::MemoryId id_;
  const std::function<void()> changed_;
  storage::GroupCommit<Write> writes_;
  storage::GroupCommit<Want> catch_ups_;

  std::mutex write_mutex_;
  RamBudget::Share ram_;
  absl::InsecureBitGen stamps_;
  bool maybe_behind_ = false;  // a commit failed in a way that leaves its outcome unknown

  mutable std::mutex snapshot_mutex_;
  std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace engram::memory

#endif  // ENGRAM_SERVER_MEMORY_MEMORY_H_
