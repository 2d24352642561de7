// What the server counts. Counting is a relaxed atomic addition, with no look-up, allocation or
// lock; metrics_endpoint.cc gives the numbers their names when they are scraped.

#ifndef ENGRAM_SERVER_API_METRICS_H_
#define ENGRAM_SERVER_API_METRICS_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <string_view>

#include "absl/status/status.h"
#include "api/calls.h"
#include "engram/types.h"

namespace engram::api {

using Clock = std::chrono::steady_clock;

class Counter {
 public:
  void Add(uint64_t amount = 1) { value_.fetch_add(amount, std::memory_order_relaxed); }
  uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_ = 0;
};

struct Durations {
  static constexpr std::array kBounds = {1e-5,   2.5e-5, 5e-5, 1e-4,   2.5e-4, 5e-4, 1e-3,
                                         2.5e-3, 5e-3,   1e-2, 2.5e-2, 5e-2,   0.1,  0.25,
                                         0.5,    1.0,    2.5,  5.0,    10.0,   30.0};

  void AddSince(Clock::time_point start) {
    const std::chrono::nanoseconds time = Clock::now() - start;
    const double seconds = std::chrono::duration<double>(time).count();
    buckets[std::lower_bound(kBounds.begin(), kBounds.end(), seconds) - kBounds.begin()].Add();
    nanoseconds.Add(time.count());
  }

  std::array<Counter, kBounds.size() + 1> buckets;
  Counter nanoseconds;
};

struct MethodMetrics {
  explicit MethodMetrics(std::string_view method) : name(method) {}

  std::string_view name;
  std::array<Counter, static_cast<int>(absl::StatusCode::kUnauthenticated) + 1> codes;
  Durations durations;
};

struct Metrics {
  static constexpr int kVerdicts = static_cast<int>(Verdict::kNearest) + 1;

  Metrics() {
    for (const CallKind& call : kCalls) methods.emplace_back(call.name);
  }

  std::deque<MethodMetrics> methods;  // in the order of kCalls
  std::array<Counter, kVerdicts> verdicts;
  Durations commits;
  Counter shed;
  Counter streams_ended;
  std::atomic<size_t> running = 0;  // requests
  std::atomic<size_t> streams = 0;
};

// Counts one request's verdicts, and adds them to the shared counters when it dies.
class VerdictCounts {
 public:
  explicit VerdictCounts(Metrics& metrics) : metrics_(metrics) {}
  VerdictCounts(const VerdictCounts&) = delete;
  VerdictCounts& operator=(const VerdictCounts&) = delete;
  ~VerdictCounts() {
    for (size_t i = 0; i < counts_.size(); ++i) {
      if (counts_[i] != 0) metrics_.verdicts[i].Add(counts_[i]);
    }
  }

  void Add(Verdict verdict) { ++counts_[static_cast<size_t>(verdict)]; }

 private:
  Metrics& metrics_;
  std::array<uint32_t, Metrics::kVerdicts> counts_{};
};

}  // namespace engram::api

#endif  // ENGRAM_SERVER_API_METRICS_H_
