#include "engram/notation.h"

#include <gtest/gtest.h>

#include <cctype>
#include <random>
#include <string>
#include <vector>

#include "engram/limits.h"

namespace engram {
namespace {

using enum Notation;

// The pattern as bits, or else the refusal.
std::string Read(std::string_view text, uint32_t width, Notation notation = kAuto) {
  const absl::StatusOr<Pattern> pattern = ParsePattern(text, width, notation);
  return pattern.ok() ? pattern->ToString() : pattern.status().ToString();
}

std::string NaiveHex(std::string bits) {
  bits.insert(0, (4 - bits.size() % 4) % 4, '0');
  std::string hex;
  for (size_t i = 0; i < bits.size(); i += 4) {
    hex += "0123456789abcdef"[std::stoi(bits.substr(i, 4), nullptr, 2)];
  }
  return hex;
}

std::string RandomText(std::mt19937& random, size_t size, std::string_view alphabet) {
  std::string text(size, ' ');
  for (char& c : text) c = alphabet[random() % alphabet.size()];
  return text;
}

std::vector<uint32_t> Widths() {
  std::vector<uint32_t> widths = {255, 256, 257, 784, 10000, kMaxBits - 1, kMaxBits};
  for (uint32_t width = 1; width <= 136; ++width) widths.push_back(width);
  return widths;
}

TEST(Notation, HexAgreesWithNaiveConversion) {
  std::mt19937 random(1);
  for (const uint32_t width : Widths()) {
    const std::string bits = RandomText(random, width, "01");
    const std::string hex = NaiveHex(bits);
    const bool like_padded_bytes = width % 8 != 0 && hex.size() % 2 == 0;
    const Pattern pattern = ParsePattern(bits, width).value();
    ASSERT_EQ(pattern.ToString(), bits);
    ASSERT_EQ(FormatPattern(pattern, kHex), like_padded_bytes ? "0x" + hex : hex);
    ASSERT_EQ(FormatPattern(pattern, kPrefixedHex), "0x" + hex);
    ASSERT_EQ(Read("0x" + hex, width), bits);
    ASSERT_EQ(Read("0X000" + hex, width), bits);
    ASSERT_EQ(Read(hex, width) == bits, !like_padded_bytes) << width;
  }
}

TEST(Notation, IntegersAgreeWithNaiveConversion) {
  std::mt19937 random(2);
  for (uint32_t width = 1; width <= 64; ++width) {
    for (const std::string_view alphabet : {"0", "1", "01", "01", "01"}) {
      const std::string bits = RandomText(random, width, alphabet);
      const std::string extended = std::string(64 - width, bits[0]) + bits;
      const std::string as_unsigned = std::to_string(std::stoull(bits, nullptr, 2));
      const std::string as_signed =
          std::to_string(static_cast<int64_t>(std::stoull(extended, nullptr, 2)));
      ASSERT_EQ(Read(as_unsigned, width, kInt), bits);
      ASSERT_EQ(Read(as_signed, width, kInt), bits);
      ASSERT_EQ(FormatPattern(ParsePattern(bits, width).value(), kInt), as_unsigned);
      ASSERT_EQ(FormatPattern(ParsePattern(bits, width).value(), kSignedInt), as_signed);
    }
  }
}

TEST(Notation, ReadsBackWhatItWrites) {
  std::mt19937 random(3);
  for (const uint32_t width : Widths()) {
    for (const std::string_view alphabet : {"01", "01?"}) {
      const std::string bits = RandomText(random, width, alphabet);
      const Pattern pattern = ParsePattern(bits, width).value();
      ASSERT_EQ(FormatPattern(pattern, kBits), bits);
      for (const Notation notation : {kAuto, kHex, kPrefixedHex, kInt, kSignedInt, kBase64, kIp,
                                      kUint8, kInt8, kInt8Offset}) {
        const std::string text = FormatPattern(pattern, notation);
        ASSERT_EQ(Read(text, width, notation), bits) << text;
      }
    }
  }
}

// Doubles a decimal number for each bit.
std::string NaiveDecimal(const std::string& bits) {
  std::string digits = "0";
  for (const char bit : bits) {
    int carry = bit - '0';
    for (size_t i = digits.size(); i-- > 0; carry /= 10) {
      carry += 2 * (digits[i] - '0');
      digits[i] = static_cast<char>('0' + carry % 10);
    }
    if (carry != 0) digits.insert(0, 1, '1');
  }
  return digits;
}

TEST(Notation, LongIntegersAgreeWithNaiveConversion) {
  std::mt19937 random(4);
  for (const uint32_t width : {65, 100, 127, 128, 129, 192, 256, 1000}) {
    for (const std::string_view alphabet : {"0", "1", "01", "01", "0000000001"}) {
      const std::string bits = RandomText(random, width, alphabet);
      const Pattern pattern = ParsePattern(bits, width).value();
      ASSERT_EQ(Read(NaiveDecimal(bits), width, kInt), bits);
      ASSERT_EQ(FormatPattern(pattern, kInt), NaiveDecimal(bits));
      // A negative number's magnitude has the bits before its last 1 flipped.
      std::string magnitude = bits;
      for (size_t i = 0; bits[0] == '1' && i < bits.rfind('1'); ++i) magnitude[i] ^= 1;
      const std::string as_signed = (bits[0] == '1' ? "-" : "") + NaiveDecimal(magnitude);
      ASSERT_EQ(Read(as_signed, width, kInt), bits);
      ASSERT_EQ(FormatPattern(pattern, kSignedInt), as_signed);
    }
    std::string least(width, '0');
    least[0] = '1';
    EXPECT_EQ(Read(NaiveDecimal(least).insert(0, 1, '-'), width, kInt), least);
    EXPECT_FALSE(ParsePattern(NaiveDecimal(least + "0"), width, kInt).ok());
    least.back() = '1';
    EXPECT_FALSE(ParsePattern(NaiveDecimal(least).insert(0, 1, '-'), width, kInt).ok());
  }
}

TEST(Notation, AddressesAndNetworks) {
  const std::string documentation = "110000000000000000000010";
  const std::string mapped = std::string(80, '0') + std::string(16, '1');
  const struct {
    std::string text;
    std::string bits;
  } cases[] = {
      {"192.0.2.5", documentation + "00000101"},
      {"192.0.2.0/24", documentation + std::string(8, '?')},
      {"0.0.0.0/0", std::string(32, '?')},
      {"::1", std::string(127, '0') + "1"},
      {"2001:db8::/32", "00100000000000010000110110111000" + std::string(96, '?')},
      {"::ffff:192.0.2.0/120", mapped + documentation + std::string(8, '?')},
  };
  for (const auto& [text, bits] : cases) {
    EXPECT_EQ(Read(text, bits.size(), kIp), bits);
    EXPECT_EQ(FormatPattern(ParsePattern(bits, bits.size()).value(), kIp), text);
  }
  EXPECT_EQ(Read("192.0.2.0/24", 128, kIp), cases[5].bits);
  EXPECT_EQ(Read("192.0.2.5/32", 32, kIp), cases[0].bits);
  EXPECT_EQ(Read("0f", 8, kIp), "00001111");  // as the value beside an address
}

TEST(Notation, BytesAsNumbersAndAsPostgresWritesThem) {
  const std::string bits = "1011000100001111";
  for (const char* text : {"177,15", "[177, 15]", "1.77e+02 15.0"}) {
    EXPECT_EQ(Read(text, 16, kUint8), bits) << text;
  }
  EXPECT_EQ(Read("-79,15", 16, kInt8), bits);
  EXPECT_EQ(Read("49,-113", 16, kInt8Offset), bits);
  EXPECT_EQ(Read("\\xb10f", 16), bits);
  EXPECT_EQ(Read("\\\\xB10F", 16, kHex), bits);
  EXPECT_EQ(Read("\\xc040", 10), "1100000001");  // bytes are padded at the end
}

TEST(Notation, TakesNoOtherByteForADigit) {
  for (int c = 0; c < 256; ++c) {
    for (size_t at = 0; at < 19; ++at) {
      std::string text(19, '0');
      text[at] = static_cast<char>(c);
      EXPECT_EQ(ParsePattern(text, 19).ok(),
                c == '0' || c == '1' || c == '?' || c == '*' || text == "0b00000000000000000" ||
                    text == "0x00000000000000000" || text == "0X00000000000000000")
          << c;
      EXPECT_EQ(ParsePattern(text, 76).ok(), std::isxdigit(c) != 0 || (at == 1 && (c | 32) == 'x'))
          << c;
    }
  }
}

TEST(Notation, ReadsWhatPeopleType) {
  for (const char* text :
       {"101", " 101\r\n", "1 -1 1", "1,0,1", "1; 0; 1", "+1\t-1\t+1", "[1, 0, 1]", "[ 1. -1.  1.]",
        "1.000e+00 0.000e+00 1.000e+00", "5", "0x5", "0b101", "0b0101", "True,False,TRUE"}) {
    EXPECT_EQ(Read(text, 3), "101") << text;
  }
  EXPECT_EQ(Read("1 ? -1", 3), "1?0");
  EXPECT_EQ(Read("1*0", 3), "1?0");
  EXPECT_EQ(Read("1, *, 0", 3), "1?0");
  EXPECT_EQ(Read("0b11", 8), "00000011");
  EXPECT_EQ(Read("0b11", 16), "0000101100010001");  // as many digits as hex has
  EXPECT_EQ(Read("0b11", 16, kBits), "0000000000000011");
  EXPECT_EQ(Read("aB", 8), "10101011");
  EXPECT_EQ(Read("+/8=", 16, kBase64), "1111101111111111");
  EXPECT_EQ(Read("-_8", 16, kBase64), "1111101111111111");
  EXPECT_EQ(Read("10", 8, kInt), "00001010");
  EXPECT_EQ(Read("0x10", 8, kInt), "00010000");
}

TEST(Notation, TellsWhatTextWasWrittenIn) {
  EXPECT_EQ(NotationOf("00001010", 8), kBits);
  EXPECT_EQ(NotationOf("0a", 8), kHex);
  EXPECT_EQ(NotationOf("0xa", 8), kPrefixedHex);
  EXPECT_EQ(NotationOf("10", 8, kInt), kInt);
  EXPECT_EQ(NotationOf("-10", 8, kInt), kSignedInt);
  EXPECT_EQ(NotationOf("Cg==", 8, kBase64), kBase64);
}

TEST(Notation, RefusalsNameTheCause) {
  const struct {
    std::string_view text;
    uint32_t width;
    Notation notation;
    std::string_view cause;
  } cases[] = {
      {"", 8, kAuto, "is empty"},
      {"0101", 6, kAuto, "expected 6 bits (0, 1 or ?) or 0x and 2 hex digits, but \"0101\" has 4"},
      {"01x101", 6, kAuto, "\"x\" as character 3"},
      {"01#101", 6, kBits, "\"#\" as character 3"},
      {"00ff00fg", 32, kAuto, "\"g\" as character 8"},
      {"00ff00f?", 32, kAuto, "only bits can show"},
      {"2c", 6, kAuto, "after 0x"},
      {"0x40", 6, kAuto, "does not fit in 6 bits"},
      {"0x100", 8, kAuto, "does not fit"},
      {"200", 9, kAuto, "does not fit"},
      {"0x", 8, kAuto, "has no digits"},
      {"1.23E+18", 64, kAuto, "spreadsheet"},
      {"1.23E+18", 32, kAuto, "spreadsheet"},
      {"1,23E+18", 64, kInt, "spreadsheet"},
      {"ff00ff00ff00ff", 64, kAuto, "leading zeros"},
      {"1011", 8, kAuto, "leading zeros"},
      {"12345678901234567890", 64, kAuto, "--notation int"},
      {"-5", 64, kAuto, "--notation int"},
      {"3q2+796tvu8=", 64, kAuto, "--notation base64"},
      {"1 0 -1", 3, kAuto, "both -1 and 0"},
      {"1 0 2", 3, kAuto, "expected 3 bits"},
      {"1 0 0.5", 3, kAuto, "expected 3 bits"},
      {"1 0 1 1", 3, kAuto, "has 4"},
      {"0101 01", 6, kAuto, "expected 6 bits"},
      {"ff", 8, kBits, "expected 8 bits"},
      {"11111111", 8, kHex, "expected 2 hex digits"},
      {"256", 8, kInt, "does not fit"},
      {"-129", 8, kInt, "does not fit"},
      {"18446744073709551616", 64, kInt, "does not fit"},
      {"--1", 8, kInt, "decimal integer"},
      {"12.0", 8, kInt, "\".\" as character 3"},
      {"36893488147419103232", 65, kInt, "does not fit"},
      {"224967673549743410839040665420126068272", 128, kAuto, "--notation int"},
      {"0b100", 2, kAuto, "does not fit"},
      {"\\xff", 16, kAuto, "4 hex digits"},
      {"\\xc041", 10, kAuto, "past bit 10"},
      {"177,15", 16, kAuto, "--notation uint8"},
      {"-79,15", 16, kAuto, "--notation int8-offset"},
      {"256,15", 16, kUint8, "2 numbers from 0 to 255"},
      {"08 15", 16, kUint8, "2 numbers from 0 to 255"},
      {"128,15", 16, kInt8, "2 numbers from -128 to 127"},
      {"192.0.2.0/24", 32, kAuto, "--notation ip"},
      {"192.0.2.1/24", 32, kIp, "bits set after its first 24"},
      {"192.0.2.0/33", 32, kIp, "IPv4"},
      {"192.0.2.0/", 32, kIp, "IPv4"},
      {"192.0.02.0", 32, kIp, "IPv4"},
      {"::1", 32, kIp, "IPv4"},
      {"/w==", 6, kBase64, "past bit 6"},
      {"/w==", 16, kBase64, "base64 of 2 bytes"},
      {"1", kMaxBits + 1, kAuto, "1 to 65536 bits"},
  };
  for (const auto& [text, width, notation, cause] : cases) {
    const std::string refusal = Read(text, width, notation);
    EXPECT_TRUE(refusal.starts_with("INVALID_ARGUMENT")) << text << " gave " << refusal;
    EXPECT_NE(refusal.find(cause), std::string::npos) << refusal;
  }
}

}  // namespace
}  // namespace engram
