#include "engram/status.h"

#include <cstdint>
#include <utility>

#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "engram/utf8.h"

namespace engram {
namespace {

// Controls, and marks that are invisible or change the direction of text.
constexpr std::pair<char32_t, char32_t> kUnprintable[] = {
    {0x80, 0xa0},     {0xad, 0xad},     {0x61c, 0x61c},   {0x200b, 0x200f},  {0x2028, 0x202f},
    {0x2060, 0x206f}, {0xfeff, 0xfeff}, {0xfff9, 0xffff}, {0xe0000, 0xe007f}};

// The length of the printable UTF-8 character past ASCII that `text` starts with, or 0.
size_t PrintableLength(std::string_view text) {
  char32_t c = 0;
  const size_t length = DecodeUtf8(text, c);
  for (const auto& [first, last] : kUnprintable) {
    if (c >= first && c <= last) return 0;
  }
  return length;
}

}  // namespace

absl::Status WithDetail(absl::Status status, const char* key, std::string_view value) {
  status.SetPayload(key, absl::Cord(std::string(value)));
  return status;
}

std::string Detail(const absl::Status& status, const char* key) {
  return static_cast<std::string>(status.GetPayload(key).value_or(absl::Cord()));
}

std::optional<uint64_t> NumberDetail(const absl::Status& status, const char* key) {
  uint64_t number = 0;
  return absl::SimpleAtoi(Detail(status, key), &number) ? std::optional(number) : std::nullopt;
}

absl::Status Reworded(const absl::Status& status, std::string_view message) {
  absl::Status reworded(status.code(), {message.data(), message.size()});
  status.ForEachPayload(
      [&](absl::string_view key, const absl::Cord& value) { reworded.SetPayload(key, value); });
  return reworded;
}

std::string Reason(const absl::Status& status) {
  const std::string field = Detail(status, error::kField);
  const std::string message(status.message());
  const size_t end = message.find(": ");
  return field.empty() || !message.starts_with(field) || end == std::string::npos
             ? message
             : message.substr(end + 2);
}

absl::Status At(std::string_view place, const absl::Status& status) {
  return status.ok() ? status
                     : Reworded(status, absl::StrFormat("%s: %s", place, status.message()));
}

absl::Status At(std::string_view field, size_t index, const absl::Status& status) {
  if (status.ok()) return status;
  const absl::Status placed = At(absl::StrFormat("%s[%d]", field, index), status);
  return WithDetail(WithDetail(placed, error::kField, field), error::kPosition,
                    std::to_string(index));
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 72;
  std::string shown;
  std::string unescaped;
  for (size_t room = kLongest; !text.empty();) {
    const size_t printable = PrintableLength(text);
    const size_t length = printable == 0 ? 1 : printable;
    if (length > room) break;
    if (printable != 0) shown += absl::CHexEscape(std::exchange(unescaped, {}));
    (printable != 0 ? shown : unescaped) += text.substr(0, length);
    text.remove_prefix(length);
    room -= length;
  }
  return absl::StrFormat("\"%s%s%s\"", shown, absl::CHexEscape(unescaped),
                         text.empty() ? "" : "...");
}

}  // namespace engram
