#ifndef ENGRAM_CLI_FILES_SOURCES_ROUNDING_H_
#define ENGRAM_CLI_FILES_SOURCES_ROUNDING_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "engram/pattern.h"

namespace engram::files {

// Finds out whether a column of integers has been through floating point, which keeps 53 bits.
// Such an integer ends in zeros: in decimal after 15 digits if a spreadsheet wrote it, in decimal
// after 17 if JavaScript or jq did, and in binary if it was cast back to an integer. Any integer
// may do so by chance, so the column is judged as a whole.
class RoundingCheck {
 public:
  // `text` is the integer in decimal, and `pattern` its bits.
  void Add(std::string_view text, const Pattern& pattern, uint64_t line);

  // Refuses the integers so far if they have been rounded. The first such is on line().
  absl::Status Check() const;
  uint64_t line() const { return line_; }

 private:
  uint64_t long_integers_ = 0;
  uint64_t spreadsheet_integers_ = 0;  // those of them that a spreadsheet could have written
  double evidence_ = 0;                // log2 of the odds of rounding against chance
  std::optional<int> common_zeros_;    // in binary, at the end of every one too wide for a double
  uint64_t line_ = 0;
  std::string text_;
};

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_SOURCES_ROUNDING_H_
