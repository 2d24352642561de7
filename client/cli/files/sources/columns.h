// Tells which column of a table holds which field.

#ifndef ENGRAM_CLI_FILES_SOURCES_COLUMNS_H_
#define ENGRAM_CLI_FILES_SOURCES_COLUMNS_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "files/sources/cells.h"
#include "files/sources/source.h"

namespace engram::files {

inline constexpr size_t kNoColumn = static_cast<size_t>(-1);

struct Columns {
  char delimiter = ',';
  size_t count = 0;          // a row with more is refused
  size_t least = 0;          // and one with fewer
  PerField<size_t> index{};  // from 0, or kNoColumn
  // For a key, and a value, that is spread out: the column of each of its bits or bytes.
  std::vector<size_t> key_parts;
  std::vector<size_t> value_parts;
  bool parts_out_of_order = false;  // by the numbers in their names
  std::string left_for_key;  // the columns that hold the key only by being left over, for a message
  std::string unread;        // the names of those that hold no field, for a message
  std::optional<Field> rest;  // the text that runs to the end of a line of words
  size_t loose = kNoColumn;   // a text column whose end no pattern marks before `rest` begins
};

// The number from 1 that a --key-column or its like gives, if it is not a name.
std::optional<size_t> ColumnNumber(std::string_view choice);

// Whether a header's cell or a JSON field has that name, in any case.
bool IsNamed(std::string_view cell, std::string_view name);

// The name that marks a header: the key's, or another that the user chose. Empty if there is none.
std::string_view HeaderMark(const ReadContext& context);
bool IsMarkedHeader(const Cells& cells, const ReadContext& context);

// How many of the cells are not empty, if each could be a name and none a damaged pattern. Else 0.
size_t CountNames(const Cells& cells);

// The longest run of cells that count 0, 1, 2 and so on, as pandas labels the columns that have no
// names. Three or more may also count from 1.
struct Labels {
  size_t first = 0;
  size_t count = 0;
  bool alone = false;  // every other cell is empty
};
Labels FindLabels(const Cells& cells);

// If no column is named or chosen as the key, the key is in those that hold nothing else.
absl::StatusOr<Columns> ColumnsOfHeader(const Cells& header, char delimiter,
                                        const ReadContext& context);

// Whether the key of `columns` is spread out, and `cells` hold a label for each of its parts.
bool LabelsParts(const Cells& cells, const Columns& columns);

// These two are for a table with no header, in which no column may be chosen by name. `cells` are
// those of `row`, its first. The first needs a column for each bit or byte of the key.
std::optional<Columns> SpreadColumns(const Cells& cells, char delimiter,
                                     const ReadContext& context);
Columns ColumnsByNumber(std::string_view row, const Cells& cells, char delimiter,
                        const ReadContext& context);

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_SOURCES_COLUMNS_H_
