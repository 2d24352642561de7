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
      for (const Notation notation : {kAuto, kHex, kPrefixedHex, kInt, kSignedInt, kBase64}) {
        const std::string text = FormatPattern(pattern, notation);
        if (width > 64 && (notation == kInt || notation == kSignedInt)) {
          ASSERT_EQ(text, bits);
        } else {
          ASSERT_EQ(Read(text, width, notation), bits) << text;
        }
      }
    }
  }
}

TEST(Notation, TakesNoOtherByteForADigit) {
  for (int c = 0; c < 256; ++c) {
    for (size_t at = 0; at < 19; ++at) {
      std::string text(19, '0');
      text[at] = static_cast<char>(c);
      EXPECT_EQ(ParsePattern(text, 19).ok(), c == '0' || c == '1' || c == '?' ||
                                                 text == "0x00000000000000000" ||
                                                 text == "0X00000000000000000")
          << c;
      EXPECT_EQ(ParsePattern(text, 76).ok(), std::isxdigit(c) != 0 || (at == 1 && (c | 32) == 'x'))
          << c;
    }
  }
}

TEST(Notation, ReadsWhatPeopleType) {
  for (const char* text :
       {"101", " 101\r\n", "1 -1 1", "1,0,1", "1; 0; 1", "+1\t-1\t+1", "[1, 0, 1]", "[ 1. -1.  1.]",
        "1.000e+00 0.000e+00 1.000e+00", "5", "0x5"}) {
    EXPECT_EQ(Read(text, 3), "101") << text;
  }
  EXPECT_EQ(Read("1 ? -1", 3), "1?0");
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
      {"01*101", 6, kBits, "\"*\" as character 3"},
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
      {"1", 65, kInt, "up to 64 bits"},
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
