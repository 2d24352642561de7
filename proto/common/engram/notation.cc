// Reads a pattern in each notation.

#include "engram/notation.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "engram/digits.h"
#include "engram/limits.h"
#include "engram/notation_rules.h"
#include "engram/status.h"

namespace engram {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";

bool HasPrefix(std::string_view text) {
  return text.size() >= 2 && (text[1] | ' ') == 'x' && text[0] == '0';
}

bool HasOnly(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == kNowhere;
}

// PostgreSQL writes bytes after \x, and doubles the backslash in COPY's text format.
bool IsBytea(std::string_view text) {
  return text.size() > 2 && text[0] == '\\' && text[text[1] == '\\' ? 2 : 1] == 'x';
}

inline std::string_view Trimmed(std::string_view text) {
  while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
  while (!text.empty() && absl::ascii_isspace(text.back())) text.remove_suffix(1);
  return text;
}

// Takes the next token of a list such as "[1, -1, 1]" from `*text`. It is empty at the end.
std::string_view TakeToken(std::string_view* text) {
  const auto begin = std::find_if_not(text->begin(), text->end(), digits::IsSeparator);
  const auto end = std::find_if(begin, text->end(), digits::IsSeparator);
  *text = {end, text->end()};
  return {begin, end};
}

// A small whole number, also as numerical programs print it: "+1", "-1.", "2.460e+02". One with a
// leading 0 is not taken, since it is more likely hex.
std::optional<int> WholeNumber(std::string_view token) {
  if (token.size() > 1 && token[0] == '+' && absl::ascii_isdigit(token[1])) token.remove_prefix(1);
  const char* const end = token.data() + token.size();
  int whole = 0;
  if (const auto [stop, error] = std::from_chars(token.data(), end, whole);
      error == std::errc() && stop == end) {
    return token.size() > 1 && token[0] == '0' ? std::nullopt : std::optional(whole);
  }
  double number = 0;
  if (token.find('.') == kNowhere || !absl::SimpleAtod({token.data(), token.size()}, &number) ||
      !(std::abs(number) < 1000) || number != std::trunc(number)) {
    return std::nullopt;
  }
  return static_cast<int>(number);
}

bool ReadByteList(std::string_view text, uint32_t width, Notation notation, std::string* bytes) {
  bytes->clear();
  for (std::string_view token; !(token = TakeToken(&text)).empty();) {
    const std::optional<int> number = WholeNumber(token);
    if (!number || *number < LeastOf(notation) || *number > LeastOf(notation) + 255) return false;
    *bytes += static_cast<char>(*number + OffsetOf(notation));
  }
  return bytes->size() == BytesFor(width);
}

// The bytes of an IPv4 or IPv6 address, or none.
std::string AddressBytes(std::string_view text) {
  const bool v6 = text.find(':') != kNowhere;
  std::string bytes(v6 ? 16 : 4, '\0');
  const bool read =
      text.find('\0') == kNowhere &&
      inet_pton(v6 ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data()) == 1;
  return read ? bytes : "";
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
    case Notation::kIp:
      return width == 32 ? "an IPv4 address or network, such as 192.0.2.0/24"
                         : "an IP address or network, such as 2001:db8::/32";
    case Notation::kUint8:
    case Notation::kInt8:
    case Notation::kInt8Offset:
      return absl::StrCat(BytesFor(width), " numbers from ", LeastOf(notation), " to ",
                          LeastOf(notation) + 255);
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
  if (notation == Notation::kIp || IsByteList(notation)) return "is not that";
  if (!AddressBytes(text.substr(0, text.find('/'))).empty()) {
    return "looks like an IP address (use --notation ip, with keys of 32 or 128 bits)";
  }
  if (std::string bytes; width > 8 && ReadByteList(text, width, Notation::kUint8, &bytes)) {
    return "looks like bytes (use --notation uint8)";
  }
  if (std::string bytes; width > 8 && ReadByteList(text, width, Notation::kInt8, &bytes)) {
    return "looks like signed bytes (use --notation int8 if they are in two's complement, or "
           "--notation int8-offset if 128 was taken from each, as in sentence-transformers)";
  }
  const bool decimal = IsDecimal(notation);
  const bool bits = HasOnly(text, "01?*");
  const bool hex = HasOnly(text, kHexDigits);
  if (!decimal && !bits && text.size() <= std::max<size_t>(20, width / 3) && IsInteger(text)) {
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
  size_t at = text.find_first_not_of(as_bits && !decimal ? "01?*" : allowed, start);
  if (at == kNowhere) return "has no digits";
  if (text[at] == '?' && !bits) {
    if (HasOnly(text, "0123456789abcdefABCDEFxX?")) return "has a ?, which only bits can show";
    at = text.find_first_not_of("01?*");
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
  for (const char c : text) all |= ((c == '?') | (c == '*')) != 0 ? 1 : (c ^ '0') & 0xfe;
  if (all > 1) return {};
  Words ones;
  digits::ReadBits(text, 0, ones.data());
  if (all == 0) return Pattern::FromWords(width, ones.data());
  Words known;
  digits::ReadBits(text, 1, known.data());
  for (size_t i = 0; i < WordsFor(width); ++i) known[i] = ~known[i];
  return Pattern::FromWords(width, ones.data(), known.data());
}

// A number after "0b", which lacks its leading zeros as Python's bin() writes it.
absl::StatusOr<Pattern> FromPrefixedBits(std::string_view text, uint32_t width) {
  const std::string_view number = text.substr(std::min(text.find('1'), text.size()));
  if (number.size() > width) return Overflow(text, width);
  return FromBits(std::string(width - number.size(), '0').append(number), width).value();
}

// '0', '1' or '?', or '-' for -1, or else 'x'.
char BitOf(std::string_view token) {
  if (token == "0" || token == "1") return token[0];
  if (token == "-1") return '-';
  const auto is = [&](absl::string_view word) {
    return absl::EqualsIgnoreCase({token.data(), token.size()}, word);
  };
  if (const std::optional<int> number = WholeNumber(token)) {
    return *number >= -1 && *number <= 1 ? "-01"[*number + 1] : 'x';
  }
  return token == "?" || token == "*" ? '?' : is("true") ? '1' : is("false") ? '0' : 'x';
}

absl::StatusOr<Pattern> FromSeparatedBits(std::string_view text, uint32_t width, Notation asked) {
  std::string bits;
  bool minus_one = false;
  bool zero = false;
  for (std::string_view rest = text, token; !(token = TakeToken(&rest)).empty();) {
    const char bit = BitOf(token);
    if (bit == 'x') return Unreadable(text, width, asked);
    bits += bit == '-' ? '0' : bit;
    minus_one |= bit == '-';
    zero |= bit == '0';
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
    ShiftToFirst({words.data(), WordsFor(width)}, spare);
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

absl::StatusOr<Pattern> FromLongInteger(std::string_view text, uint32_t width) {
  const bool negative = text.starts_with('-');
  const std::string_view number = text.substr(negative || text.starts_with('+') ? 1 : 0);
  if (!HasOnly(number, kDecimalDigits)) return Unreadable(text, width, Notation::kInt);
  std::vector<uint64_t> words(WordsFor(width));
  if (!digits::ReadDecimal(number, words) ||
      (words.back() & ~WordMask(width, words.size() - 1)) != 0) {
    return Overflow(text, width);
  }
  if (negative) digits::Negate(words);
  Mirror(words);
  ShiftToFirst(words, words.size() * 64 - width);
  const bool lost_sign = negative && (words[0] & 1) == 0 && !HasOnly(number, "0");
  if (lost_sign) return Overflow(text, width);
  return Pattern::FromWords(width, words.data());
}

absl::StatusOr<Pattern> FromInteger(std::string_view text, uint32_t width) {
  if (width > 64) return FromLongInteger(text, width);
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

absl::StatusOr<Pattern> FromPacked(std::string_view bytes, std::string_view text, uint32_t width) {
  absl::StatusOr<Pattern> pattern = Pattern::FromBytes(width, bytes);
  if (!pattern.ok()) return At(Quoted(text), pattern.status());
  return pattern;
}

absl::StatusOr<Pattern> FromBytea(std::string_view text, uint32_t width) {
  const std::string_view hex = text.substr(text.find('x') + 1);
  if (hex.size() != 2 * BytesFor(width) ||
      !std::all_of(hex.begin(), hex.end(), absl::ascii_isxdigit)) {
    return Invalid("expected \\x and %d hex digits, but found %s", 2 * BytesFor(width),
                   Quoted(text));
  }
  return FromPacked(absl::HexStringToBytes({hex.data(), hex.size()}), text, width);
}

// The bits after a network's prefix are unknown. At 128 bits, an IPv4 address stands for its
// IPv4-mapped one, ::ffff:a.b.c.d.
absl::StatusOr<Pattern> FromAddress(std::string_view text, uint32_t width) {
  const size_t slash = text.find('/');
  std::string bytes = AddressBytes(text.substr(0, slash));
  const int bits = bytes.size() * 8;
  const int prefix = slash == kNowhere ? bits : WholeNumber(text.substr(slash + 1)).value_or(-1);
  const bool plain = slash == kNowhere || HasOnly(text.substr(slash + 1), kDecimalDigits);
  if (bytes.empty() || bytes.size() > BytesFor(width) || !plain || prefix < 0 || prefix > bits) {
    return Unreadable(text, width, Notation::kIp);
  }
  if (bytes.size() < BytesFor(width)) bytes.insert(0, std::string(10, '\0') + "\xff\xff");
  ENGRAM_ASSIGN_OR_RETURN(Pattern pattern, Pattern::FromBytes(width, bytes));
  for (uint32_t i = width - (bits - prefix); i < width; ++i) {
    if (pattern[i] == Bit::kOne) {
      return Invalid(
          "%s has bits set after its first %d; write the network's own address, or "
          "leave out the /%d",
          Quoted(text), prefix, prefix);
    }
    pattern.Set(i, Bit::kUnknown);
  }
  return pattern;
}

// NotationOf, for text that has been trimmed. It runs for every row of a file.
inline Notation Classify(std::string_view text, uint32_t width, Notation notation) {
  if (notation == Notation::kBits) return notation;
  if (notation == Notation::kAuto || (notation == Notation::kIp && !IsAddressWidth(width))) {
    if (HasPrefix(text)) return Notation::kPrefixedHex;
    const bool hex = (text.size() == HexDigitsFor(width) && width > 1) || IsBytea(text);
    return hex ? Notation::kHex : Notation::kBits;
  }
  // Unknown bits are written as bits whatever the notation, so they are read so too.
  if (text.size() == width && (text.find('?') != kNowhere || text.find('*') != kNowhere)) {
    return Notation::kBits;
  }
  if (HasPrefix(text) && (IsDecimal(notation) || notation == Notation::kHex)) {
    return Notation::kPrefixedHex;
  }
  return notation == Notation::kInt && text.starts_with('-') ? Notation::kSignedInt : notation;
}

}  // namespace

Notation NotationOf(std::string_view text, uint32_t width, Notation notation) {
  return Classify(Trimmed(text), width, notation);
}

absl::StatusOr<Pattern> ParsePattern(std::string_view text, uint32_t width, Notation notation) {
  if (width == 0 || width > kMaxBits) {
    return Invalid("a pattern has 1 to %d bits, not %d", kMaxBits, width);
  }
  text = Trimmed(text);
  if (notation == Notation::kIp && !IsAddressWidth(width)) notation = Notation::kAuto;
  switch (Classify(text, width, notation)) {
    case Notation::kHex:
    case Notation::kPrefixedHex:
      if (IsBytea(text)) return FromBytea(text, width);
      return HasPrefix(text) ? FromPrefixedHex(text, width, notation)
                             : FromBareHex(text, width, notation);
    case Notation::kInt:
    case Notation::kSignedInt:
      return FromInteger(text, width);
    case Notation::kIp:
      return FromAddress(text, width);
    case Notation::kBase64:
    case Notation::kUint8:
    case Notation::kInt8:
    case Notation::kInt8Offset: {
      std::string bytes;
      const bool read = IsByteList(notation) ? ReadByteList(text, width, notation, &bytes)
                                             : IsBase64(text, width, &bytes);
      return read ? FromPacked(bytes, text, width) : Unreadable(text, width, notation);
    }
    case Notation::kAuto:
    case Notation::kBits:
      break;
  }
  if (std::optional<Pattern> pattern = FromBits(text, width)) return *std::move(pattern);
  if (digits::IsPrefixedBits(text)) return FromPrefixedBits(text, width);
  return FromSeparatedBits(text, width, notation);
}

}  // namespace engram
