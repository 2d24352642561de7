// Any text, as a pattern of any width in any notation. The input is the text, then the choices.

#include "engram/notation.h"

#include <cctype>
#include <sstream>

#include "fuzz/support.h"

namespace engram::fuzz {
namespace {

std::string Significant(const std::string& digits) {
  return digits.substr(std::min(digits.find('1'), digits.size()));
}

// The bits of the number that accepted hex stands for.
std::string NaiveHex(const std::string& text) {
  std::string bits;
  for (const uint8_t c : text) {
    const size_t digit = std::string_view("0123456789abcdef").find(std::tolower(c));
    if (digit == std::string_view::npos) continue;
    for (int i = 3; i >= 0; --i) bits += (digit >> i & 1) != 0 ? '1' : '0';
  }
  return bits;
}

// The bits of the number that an accepted integer stands for, in two's complement.
std::string NaiveInteger(const std::string& text, uint32_t width) {
  std::string bits(width, '0');
  for (const char digit : text) {
    if (digit < '0' || digit > '9') continue;
    int carry = digit - '0';
    for (size_t i = width; i-- > 0; carry /= 2) {
      carry += 10 * (bits[i] - '0');
      bits[i] = static_cast<char>('0' + carry % 2);
    }
  }
  const size_t last_one = bits.rfind('1');
  const bool negative = text.find('-') != std::string::npos && last_one != std::string::npos;
  for (size_t i = 0; negative && i < last_one; ++i) bits[i] ^= 1;
  return bits;
}

// The bytes that an accepted list of numbers stands for.
std::string NaiveBytes(std::string text, int offset) {
  for (char& c : text) c = std::string_view(",;[]()").find(c) == std::string_view::npos ? c : ' ';
  std::string bytes;
  std::istringstream numbers(text);
  for (std::string number; numbers >> number;) {
    bytes += static_cast<char>(static_cast<int>(std::atof(number.c_str())) + offset);
  }
  return bytes;
}

void CheckMeaning(std::string text, Notation notation, const Pattern& pattern) {
  std::replace(text.begin(), text.end(), '*', '?');
  if (IsDecimal(notation)) {
    REQUIRE(pattern.ToString() == NaiveInteger(text, pattern.width()));
  } else if (IsByteList(notation)) {
    REQUIRE(pattern.ToBytes() == NaiveBytes(text, notation == Notation::kInt8Offset ? 128 : 0));
  } else if (text.find('\\') != std::string::npos) {
    REQUIRE(NaiveHex(text).starts_with(pattern.ToString()));
  } else if (notation == Notation::kHex || notation == Notation::kPrefixedHex) {
    REQUIRE(Significant(pattern.ToString()) == Significant(NaiveHex(text)));
  } else if (notation == Notation::kBits && text.starts_with("0b") && text.back() >= '0') {
    REQUIRE(Significant(pattern.ToString()) == Significant(text.substr(2)));
  } else if (notation == Notation::kBits && text.find_first_not_of("01?") == std::string::npos) {
    REQUIRE(pattern.ToString() == text);
  }
}

void CheckRoundTrips(const Pattern& pattern) {
  const uint32_t width = pattern.width();
  REQUIRE(Pattern::FromBytes(width, pattern.ToBytes(), pattern.KnownToBytes()).value() == pattern);
  for (const Notation notation :
       {Notation::kAuto, Notation::kBits, Notation::kHex, Notation::kPrefixedHex, Notation::kBase64,
        Notation::kInt, Notation::kSignedInt, Notation::kIp, Notation::kUint8, Notation::kInt8,
        Notation::kInt8Offset}) {
    const auto again = ParsePattern(FormatPattern(pattern, notation), width, notation);
    REQUIRE(again.status());
    REQUIRE(*again == pattern);
  }
}

void Run(Choices& in) {
  const Notation notation = AnyNotation(in);
  uint32_t width = in.ConsumeBool() ? 1 + Below(in, 256) : AnyWidth(in);
  if (notation == Notation::kIp && width <= 64) width = width % 2 == 0 ? 32 : 128;
  // Not a string, whose spare room would hide a read past the end.
  const std::vector<char> bytes = in.ConsumeRemainingBytes<char>();
  const std::string_view text(bytes.data(), bytes.size());

  if (const auto pattern = ParsePattern(text, width, notation); pattern.ok()) {
    REQUIRE(pattern->width() == width);
    CheckMeaning(std::string(text), NotationOf(text, width, notation), *pattern);
    CheckRoundTrips(*pattern);
  } else {
    REQUIRE(absl::IsInvalidArgument(pattern.status()) && IsFitToShow(pattern.status()));
    REQUIRE(pattern.status().message().size() < 1024);
  }
  const size_t split = std::min(text.size(), BytesFor(width));
  const auto packed = Pattern::FromBytes(width, text.substr(0, split), text.substr(split));
  if (packed.ok()) CheckRoundTrips(*packed);
}

}  // namespace
}  // namespace engram::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  engram::fuzz::Choices in(data, size);
  engram::fuzz::Run(in);
  return 0;
}
