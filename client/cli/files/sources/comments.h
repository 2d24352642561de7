// Tells comments from the bad rows that also start with #.

#ifndef ENGRAM_CLI_FILES_SOURCES_COMMENTS_H_
#define ENGRAM_CLI_FILES_SOURCES_COMMENTS_H_

#include <cstddef>
#include <string_view>

namespace engram::files {

// What `text` starts with, if a spreadsheet shows that in place of a value: "#N/A", "########".
std::string_view ErrorMark(std::string_view text);

// Whether the row starts with #, and not with an error mark.
bool MayBeComment(std::string_view row);

// What a file's first row of data looks like.
struct RowForm {
  char delimiter = ' ';
  size_t cells = 0;
  bool table = false;  // the format says so, even if there is one column
};

// Whether a row that may be a comment has the columns of the data, and so is none.
bool HasColumns(std::string_view row, const RowForm& form);

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_SOURCES_COMMENTS_H_
