#ifndef ENGRAM_SERVER_JOURNAL_TICKER_H_
#define ENGRAM_SERVER_JOURNAL_TICKER_H_

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

namespace engram::journal {

// A thread that calls a function again and again.
class Ticker {
 public:
  using Duration = std::chrono::steady_clock::duration;

  // The first call comes after `pause`, and each returns the pause before the next. `tick` must not
  // throw.
  Ticker(Duration pause, std::function<Duration()> tick)
      : thread_([this, pause, tick = std::move(tick)]() mutable {
          while (Sleep(pause)) pause = tick();
        }) {}

  // Waits for the call in progress.
  ~Ticker() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    stop_.notify_one();
    thread_.join();
  }

 private:
  // False if it is time to stop.
  bool Sleep(Duration pause) {
    std::unique_lock lock(mutex_);
    return !stop_.wait_for(lock, pause, [&] { return stopping_; });
  }

  std::mutex mutex_;
  std::condition_variable stop_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_TICKER_H_
