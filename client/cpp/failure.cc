#include "failure.h"

#include <optional>
#include <string>

#include "engram/job.h"
#include "engram/status.h"

namespace engram {
namespace {

constexpr char kAcknowledged[] = "engram-acknowledged";
constexpr char kInDoubt[] = "engram-in-doubt";

}  // namespace

JobFailure FailureOf(const absl::Status& status) {
  return {.position = NumberDetail(status, error::kPosition),
          .acknowledged = NumberDetail(status, kAcknowledged).value_or(0),
          .in_doubt = NumberDetail(status, kInDoubt).value_or(0),
          .field = Detail(status, error::kField),
          .kind = Detail(status, error::kKind)};
}

namespace internal {

absl::Status InJob(uint64_t first, absl::Status status) {
  if (!absl::IsInvalidArgument(status)) return status;
  std::string message(status.message());
  // The packed form was the library's choice, and means nothing to its caller.
  if (message.starts_with("packed_")) message.erase(0, 7);
  // The text names the refused entry first and the other one last, with the user's text between.
  const std::string field = Detail(status, error::kField);
  for (const char* key : {error::kOtherPosition, error::kPosition}) {
    const std::optional<uint64_t> position = NumberDetail(status, key);
    if (!position) continue;
    const std::string entry = absl::StrFormat("%s[%d]", field, *position);
    const size_t at = key == error::kPosition ? message.find(entry) : message.rfind(entry);
    if (at != std::string::npos) {
      message.replace(at, entry.size(), absl::StrFormat("%s[%d]", field, first + *position));
    }
    status = WithDetail(status, key, std::to_string(first + *position));
  }
  return Reworded(status, message);
}

absl::Status WithProgress(const absl::Status& status, uint64_t acknowledged, uint64_t in_doubt) {
  return WithDetail(WithDetail(status, kAcknowledged, std::to_string(acknowledged)), kInDoubt,
                    std::to_string(in_doubt));
}

absl::Status Malformed() { return absl::InternalError("the server's reply is malformed"); }

}  // namespace internal
}  // namespace engram
