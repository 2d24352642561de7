#ifndef ENGRAM_CLI_FILES_PATTERN_COLUMN_H_
#define ENGRAM_CLI_FILES_PATTERN_COLUMN_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "engram/notation.h"

namespace engram::files {

// Parses the keys, or the values, of one file. Some damage leaves each row readable, and shows only
// when rows are seen together.
class PatternColumn {
 public:
  PatternColumn(uint32_t width, Notation notation) : width_(width), asked_(notation) {}

  // Empty text gives an empty pattern.
  absl::Status Parse(std::string_view text, uint64_t line, Pattern* pattern) {
    return ParseAs(asked_, text, line, pattern);
  }
  // The same for bits, whatever notation was asked for.
  absl::Status ParseBits(std::string_view text, uint64_t line, Pattern* pattern) {
    return ParseAs(Notation::kBits, text, line, pattern);
  }

  // What the last pattern was written in.
  Notation notation() const { return notation_; }

  // Refuses the integers so far if a spreadsheet has rounded them. The first is on rounded_line().
  absl::Status CheckRounding() const;
  uint64_t rounded_line() const { return rounded_line_; }

 private:
  absl::Status ParseAs(Notation asked, std::string_view text, uint64_t line, Pattern* pattern);
  absl::Status WatchBits(std::string_view text, uint64_t line, const Pattern& pattern);
  absl::Status CheckDroppedZeros() const;
  void WatchInteger(std::string_view text, uint64_t line);

  uint32_t width_;
  Notation asked_;
  Notation notation_ = Notation::kBits;
  bool signed_ = false;

  // The last line of each kind, or 0.
  uint64_t bits_line_ = 0;
  uint64_t short_bits_line_ = 0;  // hex, or else bits that have lost their leading zeros
  uint64_t minus_one_line_ = 0;
  uint64_t zero_line_ = 0;

  uint64_t long_integers_ = 0;
  uint64_t rounded_integers_ = 0;
  uint64_t rounded_line_ = 0;
  std::string rounded_text_;
};

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_PATTERN_COLUMN_H_
