#include "rpc/guard.h"

#include <spdlog/spdlog.h>

#include <exception>
#include <new>
#include <string>
#include <thread>

#include "engram/limits.h"
#include "engram/status.h"

namespace engram::rpc {
namespace {

// gRPC replaces the code of a status whose message is very long.
constexpr size_t kLongestMessage = 1024;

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
  return absl::IsInternal(status) || absl::IsDataLoss(status) || absl::IsUnavailable(status) ||
         absl::IsResourceExhausted(status);
}

}  // namespace

grpc::Status Guard::Run(std::string_view method, size_t request_bytes,
                        absl::FunctionRef<absl::Status()> handle) {
  ++running_;
  const absl::Status status =
      draining_ ? absl::UnavailableError("the server is stopping") : Attempt(request_bytes, handle);
  --running_;
  if (status.ok()) return grpc::Status::OK;
  std::string message(status.message().substr(0, kLongestMessage));
  if (IsWorthLogging(status)) spdlog::error("{} failed: {}", method, message);
  return {static_cast<grpc::StatusCode>(status.code()), message};
}

void Guard::Drain(std::chrono::milliseconds grace) {
  draining_ = true;
  const auto deadline = std::chrono::steady_clock::now() + grace;
  while (running_ != 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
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
