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
  // `step` does a round of merges, and says whether there was any to do.
  explicit Compactor(std::function<bool()> step);
  // Waits for the round in progress.
  ~Compactor();

  // Says that a merge may be due.
  void Wake();
  // Returns once none is.
  void WaitUntilIdle();

 private:
  void Run();

  std::function<bool()> step_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool due_ = false;
  bool busy_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_COMPACTOR_H_
