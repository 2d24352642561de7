#ifndef ENGRAM_SERVER_RPC_GUARD_H_
#define ENGRAM_SERVER_RPC_GUARD_H_

#include <grpcpp/server_context.h>
#include <grpcpp/support/status.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace engram::rpc {

// What every request passes through: it applies the limits, and turns every failure into a status
// that survives the wire.
class Guard {
 public:
  grpc::Status Run(std::string_view method, size_t request_bytes,
                   absl::FunctionRef<absl::Status()> handle);

  // Refuses new requests, and waits up to `grace` for those in progress.
  void Drain(std::chrono::milliseconds grace);

 private:
  std::atomic<size_t> running_ = 0;
  std::atomic<bool> draining_ = false;
};

// Tells whether the caller has gone. Asking gRPC takes locks, so it does that once a millisecond.
class Cancellation {
 public:
  explicit Cancellation(const grpc::ServerContext& context) : context_(context) {}

  // Thread-safe.
  bool operator()();

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{1};

  const grpc::ServerContext& context_;
  std::atomic<Clock::time_point> next_ = Clock::now() + kInterval;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_RPC_GUARD_H_
