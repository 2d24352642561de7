#include "files/sources/rounding.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engram/status.h"

namespace engram::files {
namespace {

constexpr int kDoubleBits = 53;
constexpr int kDoubleDigits = 17;
constexpr int kSpreadsheetDigits = 15;
// By chance, one integer in 1,000 of this length has nothing but zeros after a spreadsheet's
// digits.
constexpr int kLongDigits = 18;

// The odds compare chance with a column in which one integer in 16 is rounded in each of four ways:
// to 15, 16 or 17 digits, or to 53 bits. Two or three rounded 64-bit integers are enough.
constexpr double kShareRounded = 1.0 / 16;
constexpr double kShareExact = 1 - 4 * kShareRounded;
constexpr double kEnoughEvidence = 11;

// Of a number in binary, how many bits lie from its highest to its lowest 1, and how many 0s
// follow.
struct Extent {
  int used;
  int zeros;
};

Extent ExtentOf(const Pattern& pattern, bool negative) {
  const std::span<const uint64_t> words = pattern.ones();
  const uint64_t sign = negative ? ~uint64_t{0} : 0;
  size_t high = 0;
  size_t low = words.size() - 1;
  while (high < low && words[high] == sign) ++high;
  while (low > high && words[low] == 0) --low;
  const int first = 64 * high + std::countr_zero(words[high] ^ sign);
  const int end = 64 * low + std::bit_width(words[low]);
  return {end - first, static_cast<int>(pattern.width()) - end};
}

}  // namespace

void RoundingCheck::Add(std::string_view text, const Pattern& pattern, uint64_t line) {
  std::string_view digits = text;
  while (!digits.empty() && digits.front() <= '0') digits.remove_prefix(1);  // a sign or a zero
  const int length = digits.size();
  if (length <= kSpreadsheetDigits + 1) return;
  const int significant = digits.find_last_not_of('0') + 1;
  long_integers_ += length >= kLongDigits;
  if (significant <= 2) return;  // a number as round as 10^18 was typed that way
  spreadsheet_integers_ += length >= kLongDigits && significant <= kSpreadsheetDigits;

  const int digits_dropped =
      significant > kDoubleDigits ? 0 : length - std::max(significant, kSpreadsheetDigits);
  // Keys that were shifted to the left also end in binary zeros. So those count only in a number
  // that nearly fills a double, and only past the zeros that end the numbers too wide for one.
  const auto [used, zeros] = ExtentOf(pattern, text.starts_with('-'));
  if (used > kDoubleBits) common_zeros_ = std::min(common_zeros_.value_or(zeros), zeros);
  const bool fills_double = used > kDoubleBits - 4 && used <= kDoubleBits;
  const int bits_dropped =
      fills_double ? std::max(used + zeros - kDoubleBits - common_zeros_.value_or(0), 0) : 0;
  if (digits_dropped == 0 && bits_dropped == 0) {
    static const double against = std::log2(kShareExact);
    evidence_ += against;
    return;
  }
  const double rarity = std::max(std::pow(10, digits_dropped), std::exp2(bits_dropped));
  evidence_ += std::log2(kShareExact + kShareRounded * std::min(rarity, 1e6));
  if (line_ != 0) return;
  line_ = line;
  text_ = text;
}

absl::Status RoundingCheck::Check() const {
  const bool spreadsheet = spreadsheet_integers_ > 0 && spreadsheet_integers_ * 4 >= long_integers_;
  if (!spreadsheet && evidence_ < kEnoughEvidence) return absl::OkStatus();
  return Invalid(
      "%s has probably been rounded to a double, as %s: %s (export the keys again as text or, if "
      "they are exact, write them in hex after 0x)",
      Quoted(text_),
      spreadsheet ? "a spreadsheet does" : "JavaScript, jq, a spreadsheet or a float column does",
      "more of the integers end in zeros, in decimal or in binary, than chance explains");
}

}  // namespace engram::files
