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
#include "metrics/metrics.h"
#include "rpc/access.h"
#include "rpc/server.h"
#include "rpc/streams.h"

namespace engram::rpc {

struct Method {
  Right right;
  metrics::MethodMetrics& metrics;
};

// What every call but health passes through, as a Call: it checks the token, applies the limits,
// counts, and turns every failure into a status that survives the wire.
class Guard {
 public:
  Guard(Access access, const Limits& limits, metrics::Metrics& metrics);

  // Only before the server starts. `name` must outlive the metrics.
  Method Declare(std::string_view name, Right right) {
    return {right, metrics_.methods.emplace_back(name)};
  }
  metrics::Metrics& metrics() { return metrics_; }

  // Refuses new requests, and waits up to `grace` for those in progress.
  void Drain(std::chrono::milliseconds grace);

 private:
  friend class Call;

  const Access access_;
  const size_t max_load_;
  metrics::Metrics& metrics_;
  Streams streams_;
  std::atomic<size_t> load_ = 0;  // the weight of the requests that are not waiting for a caller
  std::atomic<bool> draining_ = false;
};

// One call's way through the guard.
class Call {
 public:
  Call(Guard& guard, const Method& method, grpc::ServerContextBase& context)
      : guard_(guard), method_(method), context_(context) {}
  ~Call() { Leave(); }

  // One of these comes first, and a refusal ends the call.
  grpc::Status Admit();
  grpc::Status AdmitStream();

  // Handles one request, or sheds it.
  grpc::Status Run(size_t request_bytes, absl::FunctionRef<absl::Status()> handle);

  // In a stream, these go around whatever waits for the caller: Receive between Runs, and Send
  // within one.
  bool Receive(absl::FunctionRef<bool()> read);
  absl::Status Send(absl::FunctionRef<bool()> write);

  // For a stream whose handler is not ours: it counts as waiting from now on.
  void MarkIdle() { stream_.receiving = Streams::Clock::now(); }
  // Gives up a stream's place, which must happen while the context lives.
  void Leave();
  // Ends the call from any thread, whatever its handler is doing.
  void Abort(const grpc::Status& status);

 private:
  grpc::Status Shed(const char* reason);
  grpc::Status Conclude(const absl::Status& status);

  Guard& guard_;
  const Method& method_;
  grpc::ServerContextBase& context_;
  size_t weight_ = 0;
  Streams::Stream stream_;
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
