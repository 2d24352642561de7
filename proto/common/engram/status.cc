#include "engram/status.h"

#include <bit>
#include <cstdint>
#include <utility>

#include "absl/strings/escaping.h"

namespace engram {
namespace {

// Controls, marks that are invisible or change the direction of text, and what is no character.
constexpr std::pair<char32_t, char32_t> kUnprintable[] = {
    {0x80, 0xa0},     {0xad, 0xad},       {0x61c, 0x61c},      {0x200b, 0x200f},
    {0x2028, 0x202f}, {0x2060, 0x206f},   {0xd800, 0xdfff},    {0xfeff, 0xfeff},
    {0xfff9, 0xffff}, {0xe0000, 0xe007f}, {0x110000, 0x1fffff}};

// The length of the printable UTF-8 character past ASCII that `text` starts with, or 0.
size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t c = lead & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    c = c << 6 | (next & 0x3f);
  }
  constexpr char32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  for (const auto& [first, last] : kUnprintable) {
    if (c >= first && c <= last) return 0;
  }
  return c >= kLeastOfLength[length] ? length : 0;
}

}  // namespace

absl::Status At(std::string_view place, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrFormat("%s: %s", place, status.message())};
}

absl::Status At(std::string_view field, size_t index, const absl::Status& status) {
  return status.ok() ? status : At(absl::StrFormat("%s[%d]", field, index), status);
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
