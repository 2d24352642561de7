#include "files/sources/pattern_column.h"

#include <algorithm>
#include <bit>

#include "engram/digits.h"
#include "engram/status.h"

namespace engram::files {
namespace {

bool HasZeroBit(const Pattern& pattern) {
  uint32_t ones = 0;
  for (const uint64_t word : pattern.ones()) ones += std::popcount(word);
  return ones < pattern.known_count();
}

}  // namespace

absl::Status PatternColumn::ParseAs(Notation asked, std::string_view text, uint64_t line,
                                    Pattern* pattern) {
  if (text.empty()) {
    *pattern = Pattern();
    return absl::OkStatus();
  }
  if (width_ == 0) {
    return Invalid(
        "%s stands where a value would, but the memory has no value bits (create one with "
        "--value-bits, or take the column with --id-column or --payload-column)",
        Quoted(text));
  }
  const bool guess = asked == Notation::kAuto;
  if (guess && first_bytes_line_ != 0 && ReadAsBytes(text, line, pattern)) return absl::OkStatus();
  absl::StatusOr<Pattern> parsed = ParsePattern(text, width_, asked);
  if (!parsed.ok()) {
    return guess && ReadAsBytes(text, line, pattern) ? absl::OkStatus() : parsed.status();
  }
  *pattern = *std::move(parsed);
  notation_ = NotationOf(text, width_, asked);
  if (notation_ == Notation::kBits) return WatchBits(text, line, *pattern);
  if (notation_ == Notation::kHex && guess) return WatchHex(text, line);
  if (IsDecimal(notation_)) {
    signed_ |= notation_ == Notation::kSignedInt;
    if (signed_) notation_ = Notation::kSignedInt;
    rounding_.Add(text, *pattern, line);
  }
  return absl::OkStatus();
}

bool PatternColumn::ReadAsBytes(std::string_view text, uint64_t line, Pattern* pattern) {
  // A lone number is an integer, and those are never guessed.
  if (width_ <= 8 && !text.starts_with('[')) return false;
  absl::StatusOr<Pattern> parsed = ParsePattern(text, width_, Notation::kUint8);
  if (!parsed.ok() || parsed->has_unknown()) return false;
  *pattern = *std::move(parsed);
  notation_ = Notation::kHex;
  if (first_bytes_line_ == 0) first_bytes_line_ = line;
  for (const uint64_t word : pattern->ones()) {
    has_byte_over_one_ |= (word & digits::EachByte(0x7f)) != 0;
  }
  return true;
}

absl::Status PatternColumn::WatchBits(std::string_view text, uint64_t line,
                                      const Pattern& pattern) {
  if (text.starts_with("0b")) {
    prefixed_line_ = line;
    return CheckHexAmongBits();
  }
  if (text.size() == width_) {
    if (!pattern.has_unknown()) bits_line_ = line;
    return CheckHexAmongBits();
  }
  if (HasZeroBit(pattern)) {
    (text.find("-1") != std::string_view::npos ? minus_one_line_ : zero_line_) = line;
  }
  if (minus_one_line_ == 0 || zero_line_ == 0) return absl::OkStatus();
  return Invalid("line %d has -1 and line %d has 0; write an unknown bit as ?", minus_one_line_,
                 zero_line_);
}

absl::Status PatternColumn::WatchHex(std::string_view text, uint64_t line) {
  if (text.size() < 2 || (text.front() | text.back() | 1) != '1') return absl::OkStatus();
  if (digits::IsPrefixedBits(text)) maybe_prefixed_line_ = line;
  if (text[0] == '1' && text.find_first_not_of("01") == std::string_view::npos) {
    short_bits_line_ = line;
  }
  return CheckHexAmongBits();
}

absl::Status PatternColumn::CheckHexAmongBits() const {
  if (prefixed_line_ != 0 && maybe_prefixed_line_ != 0) {
    return Invalid(
        "line %d has bits after 0b, and line %d could be the same or hex (use --notation bits or, "
        "if it is hex, start it with 0x)",
        prefixed_line_, maybe_prefixed_line_);
  }
  if (bits_line_ == 0 || short_bits_line_ == 0) return absl::OkStatus();
  return Invalid(
      "line %d has %d bits, so line %d is probably bits whose leading zeros a spreadsheet has "
      "dropped (put them back or, if it is hex, start it with 0x)",
      bits_line_, width_, short_bits_line_);
}

absl::Status PatternColumn::CheckRowsSoFar(uint64_t* line) const {
  if (first_bytes_line_ != 0 && !has_byte_over_one_) {
    *line = first_bytes_line_;
    return Invalid(
        "expected %d bits, but found %d (if these 0s and 1s are bytes, use --notation "
        "uint8)",
        width_, BytesFor(width_));
  }
  *line = rounding_.line();
  return rounding_.Check();
}

}  // namespace engram::files
