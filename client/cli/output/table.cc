#include "output/table.h"

#include <algorithm>
#include <utility>

#include "output/text.h"

namespace engram::cli {
namespace {

constexpr size_t kGap = 2;
// A longer cell pushes the rest of its own row aside, and widens no other.
constexpr size_t kWidestColumn = 66;

}  // namespace

Table::Table(std::vector<Column> columns)
    : columns_(std::move(columns)), widths_(columns_.size()) {}

void Table::AddCells(std::initializer_list<std::string_view> cells) {
  for (const std::string_view cell : cells) AddCell(cell);
}

void Table::AddCell(std::string_view text) {
  const size_t column = cells_.size() % columns_.size();
  const size_t start = text_.size();
  const size_t width = text.empty() ? 0 : AppendPrintable(text, &text_);
  cells_.push_back({start, text_.size() - start, width});
  if (text.empty()) return;
  const std::string& title = columns_[column].title;
  header_due_ |= widths_[column] == 0 && !title.empty();
  widths_[column] =
      std::max({widths_[column], std::clamp<size_t>(width, 1, kWidestColumn), title.size()});
}

void Table::WriteTo(std::string& out) {
  if (std::exchange(header_due_, false)) {
    std::vector<Cell> titles;
    for (size_t i = 0; i < columns_.size(); ++i) {
      const size_t size = widths_[i] == 0 ? 0 : columns_[i].title.size();
      titles.push_back({text_.size(), size, size});
      text_ += columns_[i].title;
    }
    WriteRow(titles.data(), out);
  }
  for (size_t i = 0; i < cells_.size(); i += columns_.size()) WriteRow(&cells_[i], out);
  cells_.clear();
  text_.clear();
}

void Table::WriteRow(const Cell* cells, std::string& out) const {
  size_t owed = 0;  // spaces, written only if something follows them
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (widths_[i] == 0) continue;
    const size_t padding = widths_[i] - std::min(widths_[i], cells[i].width);
    if (columns_[i].numeric) owed += padding;
    if (cells[i].bytes != 0) {
      out.append(std::exchange(owed, 0), ' ').append(text_, cells[i].start, cells[i].bytes);
    }
    owed += kGap + (columns_[i].numeric ? 0 : padding);
  }
  out += '\n';
}

}  // namespace engram::cli
