#include "files/pattern_column.h"

#include <algorithm>
#include <bit>

#include "engram/status.h"

namespace engram::files {
namespace {

constexpr size_t kSpreadsheetDigits = 15;
// By chance, one integer in 1,000 of this length has nothing but zeros after those.
constexpr size_t kLongDigits = 18;

bool HasZeroBit(const Pattern& pattern) {
  uint32_t ones = 0;
  for (const uint64_t word : pattern.ones()) ones += std::popcount(word);
  return ones < pattern.known_count();
}

}  // namespace

absl::Status PatternColumn::ParseAs(Notation asked, std::string_view text, uint64_t line,
                                    Pattern* pattern) {
  if (text.empty()) {
    if (!pattern->empty()) *pattern = Pattern();
    return absl::OkStatus();
  }
  if (width_ == 0) {
    return Invalid(
        "%s stands where a value would, but the memory has no value bits (create one with "
        "--value-bits, or take the column with --id-column or --payload-column)",
        Quoted(text));
  }
  ENGRAM_ASSIGN_OR_RETURN(*pattern, ParsePattern(text, width_, asked));
  notation_ = NotationOf(text, width_, asked);
  if (notation_ == Notation::kBits) return WatchBits(text, line, *pattern);
  if (notation_ == Notation::kInt || notation_ == Notation::kSignedInt) WatchInteger(text, line);
  if (notation_ == Notation::kHex && asked == Notation::kAuto && text.size() > 1 &&
      text[0] == '1' && text.find_first_not_of("01") == std::string_view::npos) {
    short_bits_line_ = line;
    return CheckDroppedZeros();
  }
  return absl::OkStatus();
}

absl::Status PatternColumn::WatchBits(std::string_view text, uint64_t line,
                                      const Pattern& pattern) {
  if (text.size() == width_) {
    if (!pattern.has_unknown()) bits_line_ = line;
    return CheckDroppedZeros();
  }
  if (HasZeroBit(pattern)) {
    (text.find("-1") != std::string_view::npos ? minus_one_line_ : zero_line_) = line;
  }
  if (minus_one_line_ == 0 || zero_line_ == 0) return absl::OkStatus();
  return Invalid("line %d has -1 and line %d has 0; write an unknown bit as ?", minus_one_line_,
                 zero_line_);
}

absl::Status PatternColumn::CheckDroppedZeros() const {
  if (bits_line_ == 0 || short_bits_line_ == 0) return absl::OkStatus();
  return Invalid(
      "line %d has %d bits, so line %d is probably bits whose leading zeros a spreadsheet has "
      "dropped (put them back or, if it is hex, start it with 0x)",
      bits_line_, width_, short_bits_line_);
}

void PatternColumn::WatchInteger(std::string_view text, uint64_t line) {
  signed_ |= notation_ == Notation::kSignedInt;
  if (signed_) notation_ = Notation::kSignedInt;
  const std::string_view digits = text.substr(std::min(text.find_first_not_of("+-0"), text.size()));
  if (digits.size() < kLongDigits) return;
  ++long_integers_;
  // A number as round as 10^18 was typed that way.
  const size_t significant = digits.find_last_not_of('0') + 1;
  if (significant > 2 && significant <= kSpreadsheetDigits && rounded_integers_++ == 0) {
    rounded_line_ = line;
    rounded_text_ = text;
  }
}

absl::Status PatternColumn::CheckRounding() const {
  if (rounded_integers_ == 0 || rounded_integers_ * 4 < long_integers_) return absl::OkStatus();
  return Invalid(
      "%s has only zeros after its first %d digits, so a spreadsheet has probably rounded it "
      "(export it again with the column formatted as text or, if it is exact, write it in hex "
      "after 0x)",
      Quoted(rounded_text_), kSpreadsheetDigits);
}

}  // namespace engram::files
