#ifndef ENGRAM_CLI_FILES_SOURCES_ROW_PARSER_H_
#define ENGRAM_CLI_FILES_SOURCES_ROW_PARSER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "engram/status.h"
#include "files/sources/cells.h"
#include "files/sources/columns.h"
#include "files/sources/source.h"

namespace engram::files {

// Turns a row of a text file into an item. Finding the columns is the context of its owner.
class RowParser {
 public:
  // The arguments outlive it. `columns` is empty for lines of `KEY [VALUE]`, and may change.
  RowParser(const Input& input, const RowReader& rows, const std::optional<Columns>& columns,
            CellSplitter* splitter, ReadContext* context)
      : input_(input), rows_(rows), columns_(columns), splitter_(*splitter), context_(*context) {}

  // Reads a line of `KEY [VALUE]`.
  absl::Status ParseLine(std::string_view row, Item* item);
  // Reads a row by the columns, and leaves its cells in the splitter.
  absl::Status ParseCells(std::string_view row, Item* item);

  // Such as "a.csv, line 3", and "a.csv, line 3, column 2 (key)".
  std::string Line(uint64_t line) const;
  std::string Place(uint64_t line, Field field) const;

 private:
  uint64_t position() const { return rows_.line(); }
  absl::Status Placed(Field field, absl::Status status) const {
    return status.ok() ? std::move(status) : At(Place(position(), field), status);
  }

  absl::Status ParsePatterns(std::string_view key, std::string_view value, Item* item);
  absl::Status CheckRest(std::string_view row, std::string_view rest) const;
  std::string_view Joined(const std::vector<size_t>& parts, std::string* list) const;

  const Input& input_;
  const RowReader& rows_;
  const std::optional<Columns>& columns_;
  CellSplitter& splitter_;
  ReadContext& context_;
  std::string key_list_;
  std::string value_list_;
};

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_SOURCES_ROW_PARSER_H_
