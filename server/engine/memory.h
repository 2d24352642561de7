#ifndef ENGRAM_SERVER_ENGINE_MEMORY_H_
#define ENGRAM_SERVER_ENGINE_MEMORY_H_

#include <atomic>
#include <chrono>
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
#include "engine/ram/task.h"
#include "engine/snapshot.h"
#include "journal/group_commit.h"
#include "journal/journal.h"

namespace engram::engine {

struct StoreOutcome {
  std::shared_ptr<const Snapshot> snapshot;  // the first that holds the items
  std::vector<Fate> fates;
  std::vector<std::string> blocking_ids;  // empty if nothing was skipped
};

struct DeleteOutcome {
  uint64_t revision = 0;
  std::vector<bool> deleted;
};

// What all memories of a server share.
struct Surroundings {
  journal::Journal& journal;
  RamBudget& budget;
  std::function<void()> merge_due;  // called when Compact may have work to do
  std::function<bool()> stopping;   // once it holds, catching up and merging give up
  std::function<void(const Snapshot& stand_in)> did_not_fit;
};

// A named memory: its current snapshot, and the writes that replace it. Thread-safe.
//
// A write derives the next snapshot, commits the revision to the journal, and only then publishes
// the snapshot. So it is atomic, durable when it returns, and visible to the next reader.
class Memory {
 public:
  // What a memory takes even when it is empty, here and in the journal.
  static constexpr Footprint kEmpty{4096, 4096};

  // Empty until CatchUp. `around` must outlive it.
  Memory(const Surroundings& around, const journal::StoredMemory& stored);
  ~Memory();

  journal::MemoryId id() const { return id_; }
  // A stand-in if the memory is not loaded. To answer from it, use Read.
  std::shared_ptr<const Snapshot> snapshot() const;
  absl::StatusOr<std::shared_ptr<const Snapshot>> Read() const;

  // Applies what the journal holds and the snapshot lacks. Concurrent callers share the work. There
  // is none if the snapshot stands at `seen`, where the journal was just found to stand. A memory
  // that does not fit is unloaded, which is no error here, and is tried again when it might fit.
  absl::Status CatchUp(std::optional<journal::Position> seen = std::nullopt);

  // A write that changes nothing is judged on the snapshot alone, so catch up first.
  absl::StatusOr<StoreOutcome> Store(const ItemList& batch, const StoreOptions& options,
                                     Task& task);
  absl::StatusOr<DeleteOutcome> Delete(std::span<const std::string_view> ids, Task& task);

  // Does one merge of segments, beside readers and writers. Returns false if none was due. With
  // `clean_up`, any deleted item makes one due. One thread at a time may call it.
  bool Compact(bool clean_up);

 private:
  using Clock = std::chrono::steady_clock;

  // What a write does to the snapshot that it was judged on.
  struct Edit {
    std::vector<uint64_t> removed;  // ascending
    const ItemList* batch = nullptr;
    std::vector<uint32_t> added;  // positions in `batch`, ascending
  };
  // A write may be judged more than once: the last time counts.
  using Judge = absl::FunctionRef<absl::StatusOr<Edit>(const Snapshot&)>;
  struct Write {
    Judge judge;
    const Task& task;
    absl::StatusOr<std::shared_ptr<const Snapshot>> outcome = absl::UnknownError("not yet run");
  };
  struct Pending;
  struct Want {
    std::optional<journal::Position> position;
    absl::Status outcome;
  };

  absl::StatusOr<std::shared_ptr<const Snapshot>> Submit(Judge judge, Task& task, Claim& ram);
  void Settle(std::span<Write* const> writes);
  // These need write_mutex_.
  absl::Status Commit(std::span<Write* const> writes);
  absl::Status Stage(const Write& write, Pending& pending);
  // These need publish_mutex_.
  absl::Status Reload();
  bool IsWorthLoading(const Unloaded& unloaded, std::optional<journal::Position> seen) const;
  void Publish(const std::shared_ptr<const Snapshot>& next);

  const Surroundings& around_;
  const journal::MemoryId id_;
  journal::GroupCommit<Write> writes_;
  journal::GroupCommit<Want> catch_ups_;

  // Held while a write is prepared, which may take long. It comes before publish_mutex_.
  std::mutex write_mutex_;
  std::atomic<Clock::time_point> writing_since_ = Clock::time_point::max();
  absl::InsecureBitGen stamps_;
  bool maybe_behind_ = false;  // a commit lost to another server, or its outcome is unknown

  // Held from a commit or a read of the journal until its snapshot is published.
  std::mutex publish_mutex_;
  RamBudget::Share ram_;
  // If the last load did not fit: the server's live data then, and when another is affordable.
  size_t live_when_unloaded_ = 0;
  Clock::time_point next_load_;

  mutable std::mutex snapshot_mutex_;
  std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_MEMORY_H_
