#include "output/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cwchar>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"

namespace engram::cli {
namespace {

bool IsPlainAscii(char c) { return c >= ' ' && c <= '~'; }

bool ChangesDirection(wchar_t c) {
  return c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x202a && c <= 0x202e) ||
         (c >= 0x2066 && c <= 0x2069);
}

bool IsWhole(double number) { return std::abs(number) < 1e15 && number == std::trunc(number); }

}  // namespace

size_t AppendPrintable(std::string_view text, std::string* out) {
  size_t columns = 0;
  for (;;) {
    const size_t plain = std::find_if_not(text.begin(), text.end(), IsPlainAscii) - text.begin();
    out->append(text.substr(0, plain));
    columns += plain;
    text.remove_prefix(plain);
    if (text.empty()) return columns;

    wchar_t c = 0;
    std::mbstate_t state{};
    const size_t length = std::mbrtowc(&c, text.data(), text.size(), &state);
    if (length > 1 && length <= text.size() && wcwidth(c) >= 0 && !ChangesDirection(c)) {
      out->append(text.substr(0, length));
      columns += wcwidth(c);
      text.remove_prefix(length);
    } else {
      const std::string escape = absl::CHexEscape(std::string(1, text.front()));
      out->append(escape);
      columns += escape.size();
      text.remove_prefix(1);
    }
  }
}

std::string Printable(std::string_view text) {
  std::string printable;
  AppendPrintable(text, &printable);
  return printable;
}

std::string Grouped(uint64_t number) {
  std::string digits = std::to_string(number);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string Counted(uint64_t number, std::string_view noun) {
  return absl::StrFormat("%s %s%s", Grouped(number), noun, number == 1 ? "" : "s");
}

std::string ByteSize(uint64_t bytes) {
  if (bytes < 1024) return absl::StrFormat("%d B", bytes);
  const int unit = std::ilogb(bytes) / 10;
  return absl::StrFormat("%.1f %ciB", std::ldexp(bytes, -10 * unit), " KMGTPE"[unit]);
}

std::string Share(uint64_t part, uint64_t whole) {
  if (part == 0) return "0%";
  if (part == whole) return "100%";
  return absl::StrFormat("%.1f%%", std::clamp(100.0 * part / whole, 0.1, 99.9));
}

std::string Rounded(double number) {
  if (IsWhole(number)) return std::to_string(static_cast<int64_t>(number));
  return absl::StrFormat("%.3f", std::abs(number) < 0.0005 ? 0 : number);
}

}  // namespace engram::cli
