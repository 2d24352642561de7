// Writes a pattern in each notation.

#include <arpa/inet.h>

#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "engram/notation.h"
#include "engram/notation_rules.h"

namespace engram {
namespace {

// Appends `count` characters through a writer that may write seven more.
template <typename Writer>
void AppendDigits(size_t count, std::string* out, const Writer& write) {
  const size_t start = out->size();
  out->resize(start + count + 7);
  write(out->data() + start);
  out->resize(start + count);
}

void AppendHex(const Pattern& pattern, std::string* out) {
  const size_t count = HexDigitsFor(pattern.width());
  Words words;
  std::copy(pattern.ones().begin(), pattern.ones().end(), words.begin());
  ShiftToLast({words.data(), pattern.ones().size()}, count * 4 - pattern.width());
  AppendDigits(count, out, [&](char* text) { digits::WriteHex(words.data(), count, text); });
}

void AppendInteger(const Pattern& pattern, bool is_signed, std::string* out) {
  const uint32_t width = pattern.width();
  if (width <= 64) {
    const uint64_t top = Reversed(pattern.ones()[0]);
    return is_signed ? absl::StrAppend(out, static_cast<int64_t>(top) >> (64 - width))
                     : absl::StrAppend(out, top >> (64 - width));
  }
  std::vector<uint64_t> words(pattern.ones().begin(), pattern.ones().end());
  ShiftToLast(words, words.size() * 64 - width);
  Mirror(words);
  if (is_signed && pattern[0] == Bit::kOne) {
    *out += '-';
    digits::Negate(words);
    words.back() &= WordMask(width, words.size() - 1);
  }
  digits::WriteDecimal(words, out);
}

// Whether all the unknown bits are at the end.
bool IsNetwork(const Pattern& pattern) {
  for (uint32_t i = pattern.known_count(); i < pattern.width(); ++i) {
    if (pattern[i] != Bit::kUnknown) return false;
  }
  return true;
}

void AppendAddress(const Pattern& pattern, std::string* out) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  *out += inet_ntop(pattern.width() == 32 ? AF_INET : AF_INET6, pattern.ToBytes().data(),
                    text.data(), text.size());
  if (pattern.has_unknown()) absl::StrAppend(out, "/", pattern.known_count());
}

void AppendByteList(const Pattern& pattern, Notation notation, std::string* out) {
  for (const char byte : pattern.ToBytes()) {
    const int number = static_cast<uint8_t>(byte) - OffsetOf(notation);
    absl::StrAppend(out, number > LeastOf(notation) + 255 ? number - 256 : number, ",");
  }
  out->pop_back();
}

}  // namespace

void AppendPattern(const Pattern& pattern, Notation notation, std::string* out) {
  const uint32_t width = pattern.width();
  if (pattern.empty()) return;
  if (notation == Notation::kIp && !IsAddressWidth(width)) notation = Notation::kHex;
  const bool can_show = !pattern.has_unknown() || (notation == Notation::kIp && IsNetwork(pattern));
  switch (can_show && width <= kMaxBits ? notation : Notation::kBits) {
    case Notation::kAuto:
    case Notation::kBits:
      return AppendDigits(width, out, [&](char* text) {
        digits::WriteBits(pattern.ones().data(),
                          pattern.has_unknown() ? pattern.known().data() : nullptr, width, text);
      });
    case Notation::kHex:
    case Notation::kPrefixedHex:
      if (notation == Notation::kPrefixedHex || NeedsPrefix(width)) *out += "0x";
      return AppendHex(pattern, out);
    case Notation::kInt:
    case Notation::kSignedInt:
      return AppendInteger(pattern, notation == Notation::kSignedInt, out);
    case Notation::kIp:
      return AppendAddress(pattern, out);
    case Notation::kUint8:
    case Notation::kInt8:
    case Notation::kInt8Offset:
      return AppendByteList(pattern, notation, out);
    case Notation::kBase64:
      *out += absl::Base64Escape(pattern.ToBytes());
  }
}

std::string FormatPattern(const Pattern& pattern, Notation notation) {
  std::string text;
  AppendPattern(pattern, notation, &text);
  return text;
}

}  // namespace engram
