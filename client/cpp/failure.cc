#include "failure.h"

#include <charconv>
#include <optional>
#include <string>

#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"
#include "engram/job.h"
#include "engram/status.h"

namespace engram {
namespace {

constexpr char kPosition[] = "engram/position";
constexpr char kAcknowledged[] = "engram/acknowledged";
constexpr char kInDoubt[] = "engram/in_doubt";

void Attach(absl::Status& status, const char* key, uint64_t number) {
  status.SetPayload(key, absl::Cord(std::to_string(number)));
}

std::optional<uint64_t> Attached(const absl::Status& status, const char* key) {
  auto payload = status.GetPayload(key);
  uint64_t number = 0;
  if (!payload || !absl::SimpleAtoi(payload->Flatten(), &number)) return std::nullopt;
  return number;
}

}  // namespace

JobFailure FailureOf(const absl::Status& status) {
  return {.position = Attached(status, kPosition),
          .acknowledged = Attached(status, kAcknowledged).value_or(0),
          .in_doubt = Attached(status, kInDoubt).value_or(0)};
}

namespace internal {

absl::Status AtEntry(std::string_view field, uint64_t position, const absl::Status& status) {
  if (status.ok()) return status;
  absl::Status placed = At(field, position, status);
  Attach(placed, kPosition, position);
  return placed;
}

absl::Status InJob(uint64_t first, const absl::Status& status) {
  if (!absl::IsInvalidArgument(status)) return status;
  const std::string text(status.message());
  std::string message;
  std::optional<uint64_t> position;
  bool quoted = false;  // what is in quotes is the user's own text
  for (size_t i = 0; i < text.size(); ++i) {
    const bool indexes_job =
        !quoted && text[i] == '[' &&
        (message.ends_with("items") || message.ends_with("cues") || message.ends_with("ids"));
    message += text[i];
    if (text[i] == '"') quoted = !quoted;
    if (text[i] == '\\' && i + 1 < text.size()) message += text[++i];
    if (!indexes_job) continue;
    uint64_t index = 0;
    const auto [end, error] = std::from_chars(&text[i + 1], text.data() + text.size(), index);
    if (error != std::errc()) continue;
    message += std::to_string(first + index);
    if (!position) position = first + index;
    i = end - text.data() - 1;
  }
  // The packed form was the library's choice, and means nothing to its caller.
  absl::Status moved =
      absl::InvalidArgumentError(message.substr(message.starts_with("packed_") ? 7 : 0));
  if (position) Attach(moved, kPosition, *position);
  return moved;
}

absl::Status WithProgress(absl::Status status, uint64_t acknowledged, uint64_t in_doubt) {
  Attach(status, kAcknowledged, acknowledged);
  Attach(status, kInDoubt, in_doubt);
  return status;
}

absl::Status Malformed() { return absl::InternalError("the server's reply is malformed"); }

}  // namespace internal
}  // namespace engram
