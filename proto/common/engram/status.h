// Helpers for absl::Status that both sides use. Not part of the public interface.

#ifndef ENGRAM_STATUS_H_
#define ENGRAM_STATUS_H_

#include <cstdint>
#include <optional>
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

// What an error says as data, beside its text. These names are the keys of its payloads, and the
// trailers that carry those between server and client. engram.proto says what each means.
namespace error {
inline constexpr char kKind[] = "engram-kind";
inline constexpr char kField[] = "engram-field";
inline constexpr char kPosition[] = "engram-position";
inline constexpr char kOtherPosition[] = "engram-other-position";
inline constexpr char kShed[] = "engram-shed";
inline constexpr const char* kSentDetails[] = {kKind, kField, kPosition, kOtherPosition, kShed};

// The kinds that a server gives.
inline constexpr char kOverloaded[] = "overloaded";
inline constexpr char kStopping[] = "stopping";
inline constexpr char kDatabase[] = "database";
// Those that the client library gives.
inline constexpr char kNotServing[] = "not_serving";
inline constexpr char kUnreachable[] = "unreachable";
inline constexpr char kHandshake[] = "handshake";
}  // namespace error

// The same error with one more detail. OK stays OK.
absl::Status WithDetail(absl::Status status, const char* key, std::string_view value);
// Empty, or absent, if the error lacks it.
std::string Detail(const absl::Status& status, const char* key);
std::optional<uint64_t> NumberDetail(const absl::Status& status, const char* key);

// The same error, details and all, with another text.
absl::Status Reworded(const absl::Status& status, std::string_view message);

// InvalidArgument about one field, which its message starts with.
template <typename... Args>
absl::Status InvalidField(std::string_view field, const absl::FormatSpec<Args...>& format,
                          const Args&... args) {
  return WithDetail(Invalid("%s: %s", field, absl::StrFormat(format, args...)), error::kField,
                    field);
}

// The message of an error about a field or an entry, without the name that it starts with.
std::string Reason(const absl::Status& status);

// The same error with "place: " before its message. OK stays OK.
absl::Status At(std::string_view place, const absl::Status& status);
// The same with "field[index]: ", for an entry of a batch. Both become details too.
absl::Status At(std::string_view field, size_t index, const absl::Status& status);

// A user's text, fit to echo in a message: quoted, escaped, and cut if it is long.
std::string Quoted(std::string_view text);

}  // namespace engram

#endif  // ENGRAM_STATUS_H_
