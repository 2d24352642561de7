// The one account of the server's RAM. From the bottom up, it is spent on:
//
//   live data   the items, indexes and weights of the memories; at most `limit`
//   leftovers   deleted items that no merge has dropped yet, and old revisions still being read
//   work        what tasks have claimed for requests, matches, replies, new segments and merges
//   overhead    the program itself, the journal's caches, and the allocator's slack
//
// All of that stays under the ceiling, which is the limit plus a third, or plus 128 MiB if that is
// more. Work may use whatever the data leaves, and waits its turn when there is not enough.

#ifndef ENGRAM_SERVER_ENGINE_RAM_RAM_BUDGET_H_
#define ENGRAM_SERVER_ENGINE_RAM_RAM_BUDGET_H_

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace engram::engine {

class Task;

// Such as "1.5 GiB".
std::string ReadableSize(size_t bytes);

// The RAM of a memory.
struct Footprint {
  friend Footprint operator+(Footprint a, Footprint b) {
    return {a.live + b.live, a.held + b.held, std::max(a.rework, b.rework)};
  }

  size_t live = 0;  // what it would hold once merges had dropped its deleted items
  size_t held = 0;
  size_t rework = 0;  // what a delete takes besides, for a while: a network is derived anew
};

// Thread-safe.
class RamBudget {
 public:
  // One memory's part of the budget, given back when it dies.
  class Share {
   public:
    explicit Share(RamBudget& budget);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    // Takes what it costs to go from `before` to `after`. ResourceExhausted, saying that `what`
    // would need it, if live data would pass the limit or leave too little room to delete from some
    // network. Shed if only leftovers are in the way: then AwaitCleanup, and try again.
    //
    // With `same_size`, the items are no more and no larger than before. They may then pass the
    // limit a little, since new items take more RAM until they are merged with the others.
    absl::Status Grow(Footprint before, Footprint after, bool same_size, std::string_view what);
    // Records what the memory holds, even if that is past the limit.
    void Set(Footprint footprint);

   private:
    RamBudget& budget_;
    Footprint footprint_;
    std::multiset<size_t>::iterator rework_;  // its entry in the budget's list
  };

  struct Usage {
    Footprint data;
    size_t work = 0;                                     // with old revisions
    size_t free = 0;                                     // for more work
    std::chrono::steady_clock::duration longest_wait{};  // among the tasks that wait now
  };

  static size_t HeadroomFor(size_t limit) { return std::max(limit / 3, size_t{128} << 20); }

  // `clean_up` is called, from any thread, while tasks wait and WantsCleanup holds.
  explicit RamBudget(
      size_t limit, std::function<void()> clean_up = [] {});

  size_t limit() const { return limit_; }
  size_t headroom() const { return headroom_; }
  size_t ceiling() const { return limit_ + headroom_; }
  // Stored data is loaded up to this, since it may be arranged a little worse than when it came.
  size_t load_limit() const { return limit_ + headroom_ / 4; }
  // The leftovers that a full server puts up with.
  size_t leftover_limit() const { return headroom_ / 16; }
  // The largest segment, which a full server still has the room to rewrite.
  size_t segment_bytes() const { return std::min(headroom_ / 8 * 3, size_t{256} << 20); }
  // Work that can be done piece by piece takes about this much for a piece.
  size_t step_bytes() const { return std::min(headroom_ / 32, size_t{192} << 20); }

  Usage usage();

  // Takes note of what the process really holds. Returns by how much that passes what is counted
  // here, overhead included. Until the next note, large claims leave that much unused.
  size_t NoteResident(size_t bytes);

  // Counts `bytes` as an old revision for as long as anyone still holds `piece`.
  void Retire(std::weak_ptr<const void> piece, size_t bytes);

  // Whether deleted items should be dropped now, though that costs more merging than usual.
  bool WantsCleanup();
  // These two wait as Claim::Resize does. The first returns once there are fewer leftovers.
  absl::Status AwaitCleanup(Task& task);
  // Returns once a merge may replace `bytes` of segments, which readers may then keep alive.
  absl::Status AwaitRoomToRetire(Task& task, size_t bytes);

 private:
  friend class Task;

  struct Retired {
    std::weak_ptr<const void> piece;
    size_t bytes;
  };

  static size_t Less(size_t a, size_t b) { return a - std::min(a, b); }

  absl::Status Take(Task& task, size_t bytes, bool must_fit);
  void GiveBack(Task& task, size_t bytes);
  void Yield(Task& task);

  // The rest need mutex_.
  absl::Status Await(std::unique_lock<std::mutex>& lock, Task& task, size_t wanted,
                     absl::FunctionRef<bool()> ready);
  void LetOthersGoFirst(Task& task);
  bool MayTake(const Task& task, size_t bytes) const;
  bool IsSmall(size_t bytes) const { return bytes <= headroom_ / 128; }
  bool MayLead(const Task& task) const;
  size_t Free() const { return Less(RoomNow(), work_); }
  // What would be free if all work ended, and what if the leftovers then went too.
  size_t RoomNow() const { return Less(capacity_, data_.held + retired_bytes_); }
  size_t RoomForWork() const;
  size_t Leftovers() const { return data_.held - data_.live + retired_bytes_; }
  bool HasRoomFor(size_t data_bytes) const;
  bool NeedsCleanup() const;
  void ForgetFreedRevisions();

  const size_t limit_;
  const size_t headroom_;
  const size_t capacity_;  // the ceiling less the overhead
  const std::function<void()> clean_up_;

  std::mutex mutex_;
  std::condition_variable freed_;
  Footprint data_;
  std::multiset<size_t> reworks_;
  std::vector<Retired> retired_;
  size_t retired_bytes_ = 0;
  size_t work_ = 0;
  size_t unseen_ = 0;
  // A task may wait for more while it holds some, so tasks could all wait for each other. To keep
  // one going, large claims leave a reserve, which one task at a time may use: the leader.
  std::vector<Task*> waiting_;
  Task* leader_ = nullptr;
  size_t leader_wants_ = 0;
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_RAM_RAM_BUDGET_H_
