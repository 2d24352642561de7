#include "engram/pattern.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

namespace engram {
namespace {

// Eight characters a byte, the first in the highest place; a character in `set` is a 1.
std::string Pack(const std::string& text, std::string_view set) {
  std::string bytes((text.size() + 7) / 8, '\0');
  for (size_t i = 0; i < text.size(); ++i) {
    if (set.find(text[i]) != std::string_view::npos) bytes[i / 8] |= 0x80 >> i % 8;
  }
  return bytes;
}

TEST(Pattern, AgreesWithAStringUnderRandomEdits) {
  std::mt19937 random(1);
  for (const uint32_t width : {1, 2, 7, 8, 9, 63, 64, 65, 128, 300}) {
    Pattern pattern(width);
    std::string text(width, '0');
    for (int step = 0; step < 500; ++step) {
      const uint32_t at = random() % width;
      const uint32_t bit = random() % 3;
      pattern.Set(at, static_cast<Bit>(bit));
      text[at] = "01?"[bit];
      const bool unknown = text.find('?') != std::string::npos;
      ASSERT_EQ(pattern.ToString(), text);
      ASSERT_EQ(pattern.has_unknown(), unknown);
      ASSERT_EQ(pattern.ToBytes(), Pack(text, "1"));
      ASSERT_EQ(pattern.KnownToBytes(), unknown ? Pack(text, "01") : "");
      ASSERT_EQ(Pattern::FromBytes(width, Pack(text, "1?"), Pack(text, "01")).value(), pattern);
    }
  }
}

TEST(Pattern, RefusesAWrongLengthAndSetPadding) {
  EXPECT_TRUE(Pattern::FromBytes(6, "\xfc").ok());
  EXPECT_FALSE(Pattern::FromBytes(6, "\xfe").ok());
  EXPECT_FALSE(Pattern::FromBytes(6, "\xfc", "\xfd").ok());
  EXPECT_FALSE(Pattern::FromBytes(9, "\xff").ok());
  EXPECT_FALSE(Pattern::FromBytes(8, "\xff", "\xff\xff").ok());
}

}  // namespace
}  // namespace engram
