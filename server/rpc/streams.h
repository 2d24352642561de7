#ifndef ENGRAM_SERVER_RPC_STREAMS_H_
#define ENGRAM_SERVER_RPC_STREAMS_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "metrics/metrics.h"

namespace engram::rpc {

// The open streams, each of which holds a thread. It bounds their number, and ends those whose
// callers keep the server waiting. Thread-safe.
class Streams {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::time_point kNotWaiting = Clock::time_point::max();

  struct Stream {
    std::function<void(const char* reason)> end;
    // Since when it has waited for its caller to send a request, or to take a response.
    std::atomic<Clock::time_point> receiving = kNotWaiting;
    std::atomic<Clock::time_point> sending = kNotWaiting;
  };

  // A response that is not taken within `stall_timeout` ends its stream, which frees its snapshot.
  Streams(size_t most, std::chrono::milliseconds stall_timeout, metrics::Metrics& metrics);
  ~Streams();

  // At the limit, it ends the stream that has waited longest to make room. False if all are busy.
  bool Add(Stream& stream);
  void Remove(Stream& stream);

 private:
  using Set = std::unordered_set<Stream*>;

  void Watch();
  void End(Set::iterator stream, const char* reason);

  const size_t most_;
  const std::chrono::milliseconds stall_timeout_;
  metrics::Metrics& metrics_;
  std::mutex mutex_;
  std::condition_variable stop_;
  bool stopping_ = false;
  Set open_;
  std::thread watcher_;
};

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_RPC_STREAMS_H_
