#ifndef ENGRAM_CLI_FILES_SOURCES_PATTERN_COLUMN_H_
#define ENGRAM_CLI_FILES_SOURCES_PATTERN_COLUMN_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "engram/notation.h"
#include "files/sources/rounding.h"

namespace engram::files {

// Parses the keys, or the values, of one file. Some damage leaves each row readable, and shows only
// when rows are seen together.
class PatternColumn {
 public:
  PatternColumn(uint32_t width, Notation notation) : width_(width), asked_(notation) {}

  // Empty text gives an empty pattern.
  absl::Status Parse(std::string_view text, uint64_t line, Pattern* pattern) {
    return text.empty() && pattern->empty() ? absl::OkStatus()
                                            : ParseAs(asked_, text, line, pattern);
  }
  // The same for a list that has a number for each bit or for each byte, whatever notation was
  // asked for the text of the file.
  absl::Status ParseList(std::string_view text, uint64_t line, Pattern* pattern) {
    const bool applies = asked_ == Notation::kBits || IsByteList(asked_);
    return ParseAs(applies ? asked_ : Notation::kAuto, text, line, pattern);
  }
  absl::Status ParseAs(Notation asked, std::string_view text, uint64_t line, Pattern* pattern);

  // What to answer the last pattern in.
  Notation notation() const { return notation_; }

  // Refuses what can be judged only from many rows, and sets `*line` to the first that shows it.
  absl::Status CheckRowsSoFar(uint64_t* line) const;

 private:
  bool ReadAsBytes(std::string_view text, uint64_t line, Pattern* pattern);
  absl::Status WatchBits(std::string_view text, uint64_t line, const Pattern& pattern);
  absl::Status WatchHex(std::string_view text, uint64_t line);
  absl::Status CheckHexAmongBits() const;

  uint32_t width_;
  Notation asked_;
  Notation notation_ = Notation::kBits;
  bool signed_ = false;
  RoundingCheck rounding_;

  // The last line of each kind, or 0.
  uint64_t bits_line_ = 0;
  uint64_t short_bits_line_ = 0;      // hex, or else bits that have lost their leading zeros
  uint64_t prefixed_line_ = 0;        // bits after "0b"
  uint64_t maybe_prefixed_line_ = 0;  // hex, or else such bits
  uint64_t minus_one_line_ = 0;
  uint64_t zero_line_ = 0;

  uint64_t first_bytes_line_ = 0;  // of the lists that were taken for bytes unasked
  bool has_byte_over_one_ = false;
};

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_SOURCES_PATTERN_COLUMN_H_
