#include "engram/status.h"

#include "absl/strings/escaping.h"

namespace engram {

absl::Status At(std::string_view place, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrFormat("%s: %s", place, status.message())};
}

absl::Status At(std::string_view field, size_t index, const absl::Status& status) {
  return status.ok() ? status : At(absl::StrFormat("%s[%d]", field, index), status);
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 72;
  return absl::StrFormat("\"%s%s\"", absl::CHexEscape(std::string(text.substr(0, kLongest))),
                         text.size() > kLongest ? "..." : "");
}

}  // namespace engram
