#include "rpc/guard.h"

#include <grpc/grpc.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <ctime>
#include <exception>
#include <new>
#include <string>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "engram/limits.h"
#include "engram/status.h"

namespace engram::rpc {
namespace {

// gRPC replaces the code of a status whose message is very long.
std::string Shortened(const absl::Status& status) {
  return static_cast<std::string>(status.message().substr(0, 1024));
}

// A large request weighs more, which bounds the RAM of those in progress too.
constexpr size_t kBytesPerWeight = size_t{1} << 20;

absl::Status Attempt(size_t request_bytes, absl::FunctionRef<absl::Status()> handle) {
  if (request_bytes > kMaxRequestBytes) {
    return Invalid("the request has %d bytes, and the limit is %d; split the batch", request_bytes,
                   kMaxRequestBytes);
  }
  try {
    return handle();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the server ran out of RAM");
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

// Only these are the server's trouble. The others may quote what the caller sent.
bool IsWorthLogging(const absl::Status& status) {
  if (absl::IsUnavailable(status)) {
    // A lost database fails every call alike, so one a second will do.
    static std::atomic<std::time_t> last = 0;
    const std::time_t now = std::time(nullptr);
    return last.exchange(now) != now;
  }
  return absl::IsInternal(status) || absl::IsDataLoss(status) || absl::IsResourceExhausted(status);
}

}  // namespace

Guard::Guard(Access access, const Limits& limits, metrics::Metrics& metrics)
    : access_(std::move(access)),
      max_load_(limits.max_requests),
      metrics_(metrics),
      streams_(limits.max_streams, limits.stall_timeout, metrics) {}

void Guard::Drain(std::chrono::milliseconds grace) {
  draining_ = true;
  const auto deadline = std::chrono::steady_clock::now() + grace;
  while (metrics_.running != 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

void Call::Leave() {
  if (!stream_.end) return;
  guard_.streams_.Remove(stream_);
  stream_.end = nullptr;
}

grpc::Status Call::Admit() {
  if (!guard_.access_.needs_token()) return grpc::Status::OK;
  const auto& headers = context_.client_metadata();
  const auto found = headers.find(kTokenHeader);
  const grpc::string_ref value = found == headers.end() ? "" : found->second;
  const absl::Status status = guard_.access_.Check({value.data(), value.size()}, method_.right);
  return status.ok() ? grpc::Status::OK : Conclude(status);
}

grpc::Status Call::AdmitStream() {
  if (grpc::Status status = Admit(); !status.ok()) return status;
  stream_.end = [this](const char* reason) { Abort({grpc::StatusCode::UNAVAILABLE, reason}); };
  if (guard_.streams_.Add(stream_)) return grpc::Status::OK;
  return Shed("the server is overloaded (--max-streams); try again");
}

grpc::Status Call::Run(size_t request_bytes, absl::FunctionRef<absl::Status()> handle) {
  // Counted before the look at draining_, so that Drain cannot miss it.
  ++guard_.metrics_.running;
  const absl::Cleanup finished = [this] { --guard_.metrics_.running; };
  if (guard_.draining_) return Shed("the server is stopping");

  weight_ = 1 + request_bytes / kBytesPerWeight;
  size_t load = guard_.load_;
  do {
    if (load >= guard_.max_load_) {
      return Shed("the server is overloaded (--max-requests); try again");
    }
  } while (!guard_.load_.compare_exchange_weak(load, load + weight_));
  const metrics::Clock::time_point start = metrics::Clock::now();
  const absl::Status status = Attempt(request_bytes, handle);
  guard_.load_ -= weight_;

  method_.metrics.durations.AddSince(start);
  if (IsWorthLogging(status)) {
    spdlog::error("{} failed: {}", method_.metrics.name, Shortened(status));
  }
  return Conclude(status);
}

bool Call::Receive(absl::FunctionRef<bool()> read) {
  MarkIdle();
  const bool received = read();
  stream_.receiving = Streams::kNotWaiting;
  return received;
}

// A request that has begun is never shed, so it takes its weight back even past the limit.
absl::Status Call::Send(absl::FunctionRef<bool()> write) {
  guard_.load_ -= weight_;
  stream_.sending = Streams::Clock::now();
  const absl::Cleanup resume = [this] {
    stream_.sending = Streams::kNotWaiting;
    guard_.load_ += weight_;
  };
  return write() ? absl::OkStatus() : absl::CancelledError("the caller has gone");
}

// TryCancel could only say CANCELLED.
void Call::Abort(const grpc::Status& status) {
  grpc_call_cancel_with_status(context_.c_call(),
                               static_cast<grpc_status_code>(status.error_code()),
                               status.error_message().c_str(), nullptr);
}

grpc::Status Call::Shed(const char* reason) {
  guard_.metrics_.shed.Add();
  context_.AddTrailingMetadata(kShedTrailer, "1");
  return Conclude(absl::UnavailableError(reason));
}

grpc::Status Call::Conclude(const absl::Status& status) {
  method_.metrics.codes[static_cast<int>(status.code())].Add();
  if (status.ok()) return grpc::Status::OK;
  return {static_cast<grpc::StatusCode>(status.code()), Shortened(status)};
}

bool Cancellation::operator()() {
  const Clock::time_point now = Clock::now();
  Clock::time_point due = next_;
  if (now >= due && next_.compare_exchange_strong(due, now + kInterval) && context_.IsCancelled()) {
    cancelled_ = true;
  }
  return cancelled_;
}

}  // namespace engram::rpc
