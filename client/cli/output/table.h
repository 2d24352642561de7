#ifndef ENGRAM_CLI_OUTPUT_TABLE_H_
#define ENGRAM_CLI_OUTPUT_TABLE_H_

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace engram::cli {

// Aligned columns of any text, which is made Printable. A long table is written in parts: columns
// only widen, and one with nothing in it so far is left out.
class Table {
 public:
  struct Column {
    std::string title;  // if no column has one, there is no header
    bool numeric = false;
  };

  explicit Table(std::vector<Column> columns);

  // Cells fill the table row by row. WriteTo needs the last row to be full.
  void AddCells(std::initializer_list<std::string_view> cells);
  void AddCell(std::string_view text);

  size_t held_bytes() const { return text_.size(); }

  // Appends the rows added since the last call, after a header if a column is new.
  void WriteTo(std::string& out);

 private:
  struct Cell {
    size_t start;  // in text_
    size_t bytes;
    size_t width;
  };

  void WriteRow(const Cell* cells, std::string& out) const;

  const std::vector<Column> columns_;
  std::vector<size_t> widths_;  // 0 for a column that is left out
  bool header_due_ = false;
  std::string text_;
  std::vector<Cell> cells_;
};

}  // namespace engram::cli

#endif  // ENGRAM_CLI_OUTPUT_TABLE_H_
