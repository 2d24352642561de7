#ifndef ENGRAM_SERVER_JOURNAL_GROUP_COMMIT_H_
#define ENGRAM_SERVER_JOURNAL_GROUP_COMMIT_H_

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

namespace engram::storage {

// Lets concurrent writers share a commit. Jobs that arrive while one group runs form the next
// group, which one of their threads runs for all. Groups run one at a time, in order of arrival.
template <typename Job>
class GroupCommit {
 public:
  // Returns once some thread has called its `run` on a group that holds `job`. Every caller passes
  // an equivalent `run`, which takes a std::span<Job* const>, leaves each job's outcome in the job,
  // and does not throw.
  template <typename Run>
  void Submit(Job& job, const Run& run) {
    std::unique_lock lock(mutex_);
    const uint64_t mine = started_ + 1;
    waiting_.push_back(&job);
    changed_.wait(lock, [&] { return finished_ >= mine || finished_ == started_; });
    if (finished_ >= mine) return;
    std::vector<Job*> group;
    group.swap(waiting_);
    started_ = mine;
    lock.unlock();
    run(std::span<Job* const>(group));
    lock.lock();
    finished_ = mine;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Job*> waiting_;
  uint64_t started_ = 0;
  uint64_t finished_ = 0;
};

}  // namespace engram::storage

#endif  // ENGRAM_SERVER_JOURNAL_GROUP_COMMIT_H_
