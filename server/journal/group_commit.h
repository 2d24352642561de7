#ifndef ENGRAM_SERVER_JOURNAL_GROUP_COMMIT_H_
#define ENGRAM_SERVER_JOURNAL_GROUP_COMMIT_H_

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

namespace engram::journal {

// Lets concurrent writers share a commit. Entries that arrive while one group runs form the next
// group, which one of their threads runs for all. Groups run one at a time, in order of arrival.
template <typename Entry>
class GroupCommit {
 public:
  // Returns once some thread has called its `run` on a group that holds `entry`. Every caller
  // passes an equivalent `run`, which takes a std::span<Entry* const>, leaves each entry's outcome
  // in the entry, and does not throw.
  template <typename Run>
  void Submit(Entry& entry, const Run& run) {
    std::unique_lock lock(mutex_);
    const uint64_t mine = started_ + 1;
    waiting_.push_back(&entry);
    changed_.wait(lock, [&] { return finished_ >= mine || finished_ == started_; });
    if (finished_ >= mine) return;
    std::vector<Entry*> group;
    group.swap(waiting_);
    started_ = mine;
    lock.unlock();
    run(std::span<Entry* const>(group));
    lock.lock();
    finished_ = mine;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Entry*> waiting_;
  uint64_t started_ = 0;
  uint64_t finished_ = 0;
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_GROUP_COMMIT_H_
