#include "engram/notation.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "engram/digits.h"
#include "engram/limits.h"
#include "engram/status.h"

namespace engram {
namespace {

using Words = std::array<uint64_t, WordsFor(kMaxBits)>;

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";

constexpr size_t HexDigitsFor(uint32_t width) { return (size_t{width} + 3) / 4; }

// Whether bare hex has as many digits as the packed bytes, whose padding is at the other end.
constexpr bool NeedsPrefix(uint32_t width) { return width % 8 > 4; }

bool HasPrefix(std::string_view text) { return text.starts_with("0x") || text.starts_with("0X"); }

bool HasOnly(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == kNowhere;
}

std::string_view Trimmed(std::string_view text) {
  while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
  while (!text.empty() && absl::ascii_isspace(text.back())) text.remove_suffix(1);
  return text;
}

// A pattern's first bit is the lowest of its word, and the highest of its number.
uint64_t Reversed(uint64_t x) {
  x = digits::ReverseBitsInNibbles(__builtin_bswap64(x));
  return ((x & digits::EachByte(0xf0)) >> 4) | ((x & digits::EachByte(0x0f)) << 4);
}

// Such as "1.23E+18" or "1,23E+18".
bool IsScientific(std::string_view text) {
  const size_t e = text.find_first_of("eE");
  return e != kNowhere && text.find_first_of(".,+") != kNowhere &&
         HasOnly(text.substr(0, e), "0123456789.,-") && HasOnly(text.substr(e + 1), "0123456789+-");
}

bool IsInteger(std::string_view text) {
  return HasOnly(text.substr(text.starts_with('-') ? 1 : 0), kDecimalDigits);
}

bool IsBase64(std::string_view text, uint32_t width, std::string* bytes) {
  const absl::string_view view(text.data(), text.size());
  return (absl::Base64Unescape(view, bytes) || absl::WebSafeBase64Unescape(view, bytes)) &&
         bytes->size() == BytesFor(width);
}

std::string Expected(uint32_t width, Notation notation) {
  std::string hex = absl::StrCat(NeedsPrefix(width) ? "0x and " : "", HexDigitsFor(width),
                                 width > 4 ? " hex digits" : " hex digit");
  switch (notation) {
    case Notation::kAuto:
      return absl::StrCat(width, " bits (0, 1 or ?) or ", hex);
    case Notation::kBits:
      return absl::StrCat(width, " bits (0, 1 or ?)");
    case Notation::kHex:
    case Notation::kPrefixedHex:
      return hex;
    case Notation::kInt:
    case Notation::kSignedInt:
      return absl::StrCat("a decimal integer of ", width, " bits");
    case Notation::kBase64:
      break;
  }
  return absl::StrCat("base64 of ", BytesFor(width), " bytes");
}

// What is most likely wrong with text that cannot be read, and what to do about it.
std::string Diagnosis(std::string_view text, uint32_t width, Notation notation) {
  if (text.empty()) return "is empty";
  if (IsScientific(text)) {
    return "is in scientific notation, so a spreadsheet has probably rounded its digits away "
           "(export it again with the column formatted as text)";
  }
  if (notation == Notation::kBase64) return "is not that many bytes of base64";
  const bool decimal = notation == Notation::kInt || notation == Notation::kSignedInt;
  const bool bits = HasOnly(text, "01?");
  const bool hex = HasOnly(text, kHexDigits);
  if (!decimal && !bits && width <= 64 && text.size() <= 20 && IsInteger(text)) {
    return absl::StrCat("has ", text.size(), " characters (for integers, use --notation int",
                        hex && text.size() < HexDigitsFor(width)
                            ? "; if it is hex, a spreadsheet may have dropped its leading zeros)"
                            : ")");
  }
  if (std::string bytes; !hex && !bits && width > 32 && IsBase64(text, width, &bytes)) {
    return "looks like base64 (use --notation base64)";
  }
  if (!decimal && (bits || hex)) {
    const bool short_of_zeros =
        text.size() < (bits ? width : HexDigitsFor(width)) && text[0] != '0';
    return absl::StrCat("has ", text.size(), bits ? " bits" : " hex digits",
                        short_of_zeros && hex ? " (if a spreadsheet dropped its leading zeros, "
                                                "export the column as text or put them back)"
                                              : "");
  }
  const size_t start = HasPrefix(text) ? 2 : static_cast<size_t>(decimal && text[0] == '-');
  const bool as_bits = notation == Notation::kBits || (text.size() == width && start == 0);
  const std::string_view allowed = decimal && start < 2 ? kDecimalDigits : kHexDigits;
  size_t at = text.find_first_not_of(as_bits && !decimal ? "01?" : allowed, start);
  if (at == kNowhere) return "has no digits";
  if (text[at] == '?' && text.find_first_not_of("01?") != kNowhere) {
    if (HasOnly(text, "0123456789abcdefABCDEFxX?")) return "has a ?, which only bits can show";
    at = text.find_first_not_of("01?");
  }
  return absl::StrCat("has ", Quoted(text.substr(at, 1)), " as character ", at + 1);
}

absl::Status Unreadable(std::string_view text, uint32_t width, Notation notation) {
  return Invalid("expected %s, but %s %s", Expected(width, notation), Quoted(text),
                 Diagnosis(text, width, notation));
}

absl::Status Overflow(std::string_view text, uint32_t width) {
  return Invalid("%s does not fit in %d bits", Quoted(text), width);
}

std::optional<Pattern> FromBits(std::string_view text, uint32_t width) {
  if (text.size() != width) return {};
  uint8_t all = 0;  // this loop has no branch, so that it is vectorised
  for (const char c : text) all |= c == '?' ? 1 : (c ^ '0') & 0xfe;
  if (all > 1) return {};
  Words ones;
  digits::ReadBits(text, 0, ones.data());
  if (all == 0) return Pattern::FromWords(width, ones.data());
  Words known;
  digits::ReadBits(text, 1, known.data());
  for (size_t i = 0; i < WordsFor(width); ++i) known[i] = ~known[i];
  return Pattern::FromWords(width, ones.data(), known.data());
}

// 1, 0 or -1, also as numerical programs print them: "+1", "-1.", "0.000e+00".
std::optional<int> BitNumber(std::string_view token) {
  if (token == "0" || token == "1") return token[0] - '0';
  if (token == "-1" || token == "+1") return token[0] == '-' ? -1 : 1;
  double number = 0;
  if (token.find('.') == kNowhere || !absl::SimpleAtod({token.data(), token.size()}, &number) ||
      (number != 0 && number != 1 && number != -1)) {
    return std::nullopt;
  }
  return static_cast<int>(number);
}

absl::StatusOr<Pattern> FromSeparatedBits(std::string_view text, uint32_t width, Notation asked) {
  std::string bits;
  bool minus_one = false;
  bool zero = false;
  for (auto at = text.begin();
       (at = std::find_if_not(at, text.end(), digits::IsSeparator)) != text.end();) {
    const std::string_view token(at, std::find_if(at, text.end(), digits::IsSeparator));
    at += token.size();
    const std::optional<int> number = BitNumber(token);
    if (!number && token != "?") return Unreadable(text, width, asked);
    bits += !number ? '?' : number == 1 ? '1' : '0';
    minus_one |= number == -1;
    zero |= number == 0;
  }
  if (minus_one && zero) {
    return Invalid("%s has both -1 and 0; write an unknown bit as ?", Quoted(text));
  }
  if (std::optional<Pattern> pattern = FromBits(bits, width)) return *std::move(pattern);
  if (bits.size() <= 1) return Unreadable(text, width, asked);
  return Invalid("expected %d bits, but %s has %d", width, Quoted(text), bits.size());
}

// `number` is `text` as exactly the digits that the width needs.
absl::StatusOr<Pattern> FromHex(std::string_view number, std::string_view text, uint32_t width,
                                Notation asked) {
  Words words;
  if (!digits::ReadHex(number, words.data())) {
    // "1 0 1" can be as long as hex only if it has too few bits, so this is just a better message.
    return asked == Notation::kAuto ? FromSeparatedBits(text, width, asked)
                                    : Unreadable(text, width, asked);
  }
  if (const uint32_t spare = number.size() * 4 - width; spare != 0) {
    if ((words[0] & WordMask(spare, 0)) != 0) return Overflow(text, width);
    for (size_t i = 0, count = WordsFor(width); i < count; ++i) {
      words[i] = words[i] >> spare | (i + 1 < count ? words[i + 1] << (64 - spare) : 0);
    }
  }
  return Pattern::FromWords(width, words.data());
}

absl::StatusOr<Pattern> FromPrefixedHex(std::string_view text, uint32_t width, Notation asked) {
  std::string_view number = text.substr(2);
  const size_t count = HexDigitsFor(width);
  if (number.size() == count) return FromHex(number, text, width, asked);
  if (!HasOnly(number, kHexDigits)) return Unreadable(text, width, asked);
  number.remove_prefix(std::min(number.find_first_not_of('0'), number.size()));
  if (number.size() > count) return Overflow(text, width);
  return FromHex(std::string(count - number.size(), '0').append(number), text, width, asked);
}

absl::StatusOr<Pattern> FromBareHex(std::string_view text, uint32_t width, Notation asked) {
  if (text.size() != HexDigitsFor(width)) return Unreadable(text, width, asked);
  if (NeedsPrefix(width) && HasOnly(text, kHexDigits)) {
    return Invalid(
        "%s could be a number or padded bytes; write all %d bits, or the number in hex after 0x",
        Quoted(text), width);
  }
  return FromHex(text, text, width, asked);
}

absl::StatusOr<Pattern> FromInteger(std::string_view text, uint32_t width) {
  if (width > 64) return Invalid("integers hold up to 64 bits, not %d; use hex or bits", width);
  const bool negative = text.starts_with('-');
  const char* const end = text.data() + text.size();
  uint64_t number = 0;
  const auto [stop, error] =
      std::from_chars(text.data() + (negative || text.starts_with('+') ? 1 : 0), end, number);
  if (stop != end || error == std::errc::invalid_argument) {
    return Unreadable(text, width, Notation::kInt);
  }
  const uint64_t greatest = negative ? uint64_t{1} << (width - 1) : WordMask(width, 0);
  if (error != std::errc() || number > greatest) return Overflow(text, width);
  const uint64_t word = Reversed((negative ? -number : number) << (64 - width));
  return Pattern::FromWords(width, &word);
}

absl::StatusOr<Pattern> FromBase64(std::string_view text, uint32_t width) {
  std::string bytes;
  if (!IsBase64(text, width, &bytes)) return Unreadable(text, width, Notation::kBase64);
  absl::StatusOr<Pattern> pattern = Pattern::FromBytes(width, bytes);
  return pattern.ok() ? pattern : At(Quoted(text), pattern.status());
}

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
  const uint32_t spare = count * 4 - pattern.width();
  const std::span<const uint64_t> ones = pattern.ones();
  Words words;
  for (size_t i = 0; i < ones.size(); ++i) {
    words[i] = ones[i] << spare | (i > 0 && spare > 0 ? ones[i - 1] >> (64 - spare) : 0);
  }
  AppendDigits(count, out, [&](char* text) { digits::WriteHex(words.data(), count, text); });
}

}  // namespace

Notation NotationOf(std::string_view text, uint32_t width, Notation notation) {
  text = Trimmed(text);
  if (notation == Notation::kBits) return notation;
  // Unknown bits are written as bits whatever the notation, so they are read so too.
  if (text.size() == width && text.find('?') != kNowhere) return Notation::kBits;
  if (notation == Notation::kBase64) return notation;
  if (HasPrefix(text)) return Notation::kPrefixedHex;
  if (notation == Notation::kInt && text.starts_with('-')) return Notation::kSignedInt;
  if (notation != Notation::kAuto) return notation;
  return text.size() == HexDigitsFor(width) && width > 1 ? Notation::kHex : Notation::kBits;
}

absl::StatusOr<Pattern> ParsePattern(std::string_view text, uint32_t width, Notation notation) {
  if (width == 0 || width > kMaxBits) {
    return Invalid("a pattern has 1 to %d bits, not %d", kMaxBits, width);
  }
  text = Trimmed(text);
  switch (NotationOf(text, width, notation)) {
    case Notation::kHex:
    case Notation::kPrefixedHex:
      return HasPrefix(text) ? FromPrefixedHex(text, width, notation)
                             : FromBareHex(text, width, notation);
    case Notation::kInt:
    case Notation::kSignedInt:
      return FromInteger(text, width);
    case Notation::kBase64:
      return FromBase64(text, width);
    case Notation::kAuto:
    case Notation::kBits:
      break;
  }
  if (std::optional<Pattern> pattern = FromBits(text, width)) return *std::move(pattern);
  return FromSeparatedBits(text, width, notation);
}

void AppendPattern(const Pattern& pattern, Notation notation, std::string* out) {
  const uint32_t width = pattern.width();
  if (pattern.empty()) return;
  const bool decimal = notation == Notation::kInt || notation == Notation::kSignedInt;
  if (pattern.has_unknown() || width > (decimal ? 64 : kMaxBits)) notation = Notation::kBits;
  switch (notation) {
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
      return absl::StrAppend(out, Reversed(pattern.ones()[0]) >> (64 - width));
    case Notation::kSignedInt:
      return absl::StrAppend(out,
                             static_cast<int64_t>(Reversed(pattern.ones()[0])) >> (64 - width));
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
