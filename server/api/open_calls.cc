#include "api/open_calls.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "engine/ram/ram_errors.h"

namespace engram::api {
namespace {

// A call that has waited for less than this is busy.
constexpr std::chrono::seconds kPatience{2};
// A small request has arrived by then.
constexpr std::chrono::milliseconds kSmallRequestTime{2};

constexpr char kEndedForRam[] =
    "the server is overloaded (--max-memory), and ended this call, which kept it waiting";

}  // namespace

bool OpenCalls::Add(Entry& call) {
  const std::lock_guard lock(mutex_);
  if (call.is_stream && metrics_.streams >= most_streams_ &&
      !EndLongestWaiting(
          /*only_senders=*/false,
          "the server is at --max-streams, and ended this idle stream to make room")) {
    return false;
  }
  calls_.push_back(&call);
  call.index = calls_.size() - 1;
  if (call.is_stream) ++metrics_.streams;
  return true;
}

void OpenCalls::Remove(Entry& call) {
  const std::lock_guard lock(mutex_);
  if (call.index != SIZE_MAX) Erase(call);
}

void OpenCalls::EndStalled(Clock::duration timeout) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point stalled = Clock::now() - timeout;
  // Backwards, since ending a call puts the last one in its place.
  for (size_t i = calls_.size(); i-- > 0;) {
    Entry& call = *calls_[i];
    if (call.sending.load() <= stalled) {
      End(call, "the caller took no response within the server's --stall-timeout",
          metrics_.streams_ended);
    } else if (!call.is_stream && call.receiving.load() <= stalled) {
      End(call, "the request did not arrive within the server's --stall-timeout", metrics_.shed);
    }
  }
}

void OpenCalls::EndSlowestReader() {
  const std::lock_guard lock(mutex_);
  EndLongestWaiting(/*only_senders=*/true, kEndedForRam);
}

void OpenCalls::EndIdlestStream(size_t many) {
  const std::lock_guard lock(mutex_);
  if (metrics_.streams > many) EndLongestWaiting(/*only_senders=*/false, kEndedForRam);
}

void OpenCalls::ShedReceivers(size_t count) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  std::vector<std::pair<Clock::time_point, Entry*>> receivers;
  for (Entry* call : calls_) {
    const Clock::time_point since = call->receiving;
    if (since < now - kSmallRequestTime) receivers.emplace_back(since, call);
  }
  std::ranges::sort(receivers, std::greater());
  for (size_t i = 0; i < std::min(count, receivers.size()); ++i) {
    End(*receivers[i].second,
        "the server is overloaded (--max-memory) by the requests that are arriving; try again, and "
        "keep each under 32 MiB",
        metrics_.shed);
  }
}

bool OpenCalls::EndLongestWaiting(bool only_senders, const char* reason) {
  const auto since = [&](const Entry* call) {
    if (only_senders) return call->sending.load();
    return call->is_stream ? std::min(call->receiving.load(), call->sending.load()) : kNotWaiting;
  };
  const auto longest = std::ranges::min_element(calls_, {}, since);
  return longest != calls_.end() && since(*longest) <= Clock::now() - kPatience &&
         End(**longest, reason, metrics_.streams_ended);
}

bool OpenCalls::End(Entry& call, const char* reason, Counter& counter) {
  if (call.receiving.exchange(kNotWaiting) != kNotWaiting) {
    call.caller.Refuse(engine::Shed(reason));
  } else if (call.sending.load() != kNotWaiting) {
    call.caller.Abort(absl::UnavailableError(reason));
  } else {
    return false;
  }
  counter.Add();
  Erase(call);
  return true;
}

void OpenCalls::Erase(Entry& call) {
  calls_.back()->index = call.index;
  calls_[call.index] = calls_.back();
  calls_.pop_back();
  call.index = SIZE_MAX;
  if (call.is_stream) --metrics_.streams;
}

}  // namespace engram::api
