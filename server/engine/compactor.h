#ifndef ENGRAM_SERVER_ENGINE_COMPACTOR_H_
#define ENGRAM_SERVER_ENGINE_COMPACTOR_H_

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace engram::engine {

// The background thread that merges segments.
class Compactor {
 public:
  // `step` does a round of merges, and says whether there was any to do. While writes keep coming,
  // the thread rests `rest_per_work` times as long as each round took.
  explicit Compactor(std::function<bool()> step, int rest_per_work = 2);
  // Waits for the round in progress.
  ~Compactor();

  // Says that a merge may be due.
  void Wake();
  // The same, and it ends a rest between two steps, since some task is waiting for the next.
  void Hurry();
  // Returns once none is.
  void WaitUntilIdle();

 private:
  void Run();

  std::function<bool()> step_;
  int rest_per_work_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool due_ = false;
  bool hurried_ = false;
  bool busy_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_COMPACTOR_H_
