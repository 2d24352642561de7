#ifndef ENGRAM_SERVER_API_OPEN_CALLS_H_
#define ENGRAM_SERVER_API_OPEN_CALLS_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <mutex>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "api/metrics.h"

namespace engram::api {

// The far end of a call, whatever carries it. Any thread may use these.
class Caller {
 public:
  virtual ~Caller() = default;

  // Empty if the call has none.
  virtual std::string_view authorization() const = 0;
  // Whether the call was cancelled or has passed its deadline. It may be slow.
  virtual bool Gone() const = 0;
  // Each ends the call with `status`, and wakes the thread that waits for the caller. Refuse is for
  // a call that waits for a request, and Abort for one that waits to send a response.
  virtual void Refuse(const absl::Status& status) = 0;
  virtual void Abort(const absl::Status& status) = 0;
};

// The calls in progress, each of which holds a thread and some RAM. It bounds the number of
// streams, and ends calls whose callers keep the server waiting. Thread-safe.
class OpenCalls {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::time_point kNotWaiting = Clock::time_point::max();

  struct Entry {
    Caller& caller;
    bool is_stream = false;
    // Since when it has waited for its caller to send a request, or to take a response. Whoever
    // sets `receiving` back to kNotWaiting decides whether a request is still handled.
    std::atomic<Clock::time_point> receiving = kNotWaiting;
    std::atomic<Clock::time_point> sending = kNotWaiting;
    size_t index = SIZE_MAX;  // in the list, while it is there
  };

  OpenCalls(size_t most_streams, Metrics& metrics)
      : most_streams_(most_streams), metrics_(metrics) {}

  // At the limit, it ends the stream that has waited longest to make room. False if all are busy.
  bool Add(Entry& call);
  // Once it returns, nothing here uses the call.
  void Remove(Entry& call);

  // Ends the calls that have waited this long to send a response, or for their only request.
  void EndStalled(Clock::duration timeout);
  // Each frees the RAM of the call that has waited longest for its caller, if that is a while:
  // among those that have a response to send, or among the streams if more than `many` are open.
  void EndSlowestReader();
  void EndIdlestStream(size_t many);
  // Sheds up to `count` calls that wait for a request, part of which may have arrived and take RAM.
  // Those that began last go first, so that the others can finish.
  void ShedReceivers(size_t count);

 private:
  // These need mutex_, which keeps the calls alive. End fails if the call no longer waits.
  bool EndLongestWaiting(bool only_senders, const char* reason);
  bool End(Entry& call, const char* reason, Counter& counter);
  void Erase(Entry& call);

  const size_t most_streams_;
  Metrics& metrics_;
  std::mutex mutex_;
  std::vector<Entry*> calls_;
};

}  // namespace engram::api

#endif  // ENGRAM_SERVER_API_OPEN_CALLS_H_
