// Helpers for absl::Status that both sides use. Not part of the public interface.

#ifndef ENGRAM_STATUS_H_
#define ENGRAM_STATUS_H_

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"

#define ENGRAM_RETURN_IF_ERROR(expression)                                \
  do {                                                                    \
    if (absl::Status engram_status = (expression); !engram_status.ok()) { \
      return engram_status;                                               \
    }                                                                     \
  } while (false)

#define ENGRAM_JOIN_INNER(a, b) a##b
#define ENGRAM_JOIN(a, b) ENGRAM_JOIN_INNER(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration
#define ENGRAM_ASSIGN_OR_RETURN(target, expression)                                               \
  auto ENGRAM_JOIN(engram_or_, __LINE__) = (expression);                                          \
  if (!ENGRAM_JOIN(engram_or_, __LINE__).ok()) return ENGRAM_JOIN(engram_or_, __LINE__).status(); \
  target = *std::move(ENGRAM_JOIN(engram_or_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace engram {

// InvalidArgument with a printf-style message.
template <typename... Args>
absl::Status Invalid(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::InvalidArgumentError(absl::StrFormat(format, args...));
}

// The same error with "place: " before its message. OK stays OK.
absl::Status At(std::string_view place, const absl::Status& status);
// The same with "field[index]: ".
absl::Status At(std::string_view field, size_t index, const absl::Status& status);

// A user's text, fit to echo in a message: quoted, escaped, and cut if it is long.
std::string Quoted(std::string_view text);

}  // namespace engram

#endif  // ENGRAM_STATUS_H_
