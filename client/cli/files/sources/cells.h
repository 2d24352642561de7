// Cuts the rows of a text file into cells.

#ifndef ENGRAM_CLI_FILES_SOURCES_CELLS_H_
#define ENGRAM_CLI_FILES_SOURCES_CELLS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "files/io/input.h"

namespace engram::files {

using Cells = std::vector<std::string_view>;

// Gives the rows that are not blank. A row is a line, or several if a quoted cell spans them.
class RowReader {
 public:
  explicit RowReader(Input* input) : input_(input) {}

  // A quote opens a cell only at the start of the row or after one of `delimiters`.
  absl::Status Next(std::string_view delimiters, std::string_view* row);
  // On which the last row began.
  uint64_t line() const { return line_; }

 private:
  absl::Status FinishQuotedRow(std::string_view* row);

  Input* input_;
  uint64_t line_ = 0;
  bool in_quotes_ = false;
  std::string joined_;
};

class CellSplitter {
 public:
  // Drops the padding and quotes around each cell. With ' ', a run of spaces is one delimiter.
  // False if a quote is out of place.
  bool Split(std::string_view row, char delimiter);
  // They last until the next Split, and no longer than its row.
  const Cells& cells() const { return cells_; }

 private:
  bool SplitQuoted(std::string_view row, char delimiter);

  Cells cells_;
  std::string unquoted_;
};

// The end of a row whose cells spaces separate, from the cell with that index on.
std::string_view FromWord(std::string_view row, size_t index);

struct KeyAndValue {
  std::string_view key;
  std::string_view value;
};

// Cuts a row of `KEY [VALUE]`. If `separated_bits` is not 0, the key may be typed as that many
// bits with separators between them.
KeyAndValue SplitKeyAndValue(std::string_view row, uint32_t separated_bits);

// `text` without padding, quotes around it and delimiters after it.
std::string_view Unwrapped(std::string_view text);

// Replaces `*tags` with those in a cell such as "a;b", "a, b", "a|b" or "['a', 'b']".
void SplitTags(std::string_view cell, std::vector<std::string>* tags);

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_SOURCES_CELLS_H_
