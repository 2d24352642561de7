#ifndef ENGRAM_SERVER_CLUSTER_FOLLOWER_H_
#define ENGRAM_SERVER_CLUSTER_FOLLOWER_H_

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "absl/status/status.h"

namespace engram::cluster {

// The background thread that keeps a replica close behind its journal, and so is the first to know
// whether that can be reached.
class Follower {
 public:
  using Watcher = std::function<void(bool healthy)>;

  explicit Follower(std::function<absl::Status()> refresh);
  // Waits for the round in progress.
  ~Follower();

  // Calls `watcher` now, and after each round that changes the answer.
  void Watch(Watcher watcher);

 private:
  void Run();
  void Report(const absl::Status& status);

  std::function<absl::Status()> refresh_;
  std::mutex mutex_;
  std::condition_variable stop_;
  bool stopping_ = false;
  absl::StatusCode last_ = absl::StatusCode::kOk;
  Watcher watcher_;
  std::thread thread_;
};

}  // namespace engram::cluster

#endif  // ENGRAM_SERVER_CLUSTER_FOLLOWER_H_
