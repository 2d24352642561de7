#include "files/sources/comments.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "files/sources/cells.h"
#include "files/sources/columns.h"

namespace engram::files {

std::string_view ErrorMark(std::string_view text) {
  if (!text.starts_with('#')) return {};
  const std::string_view word = text.substr(0, text.find_first_of("\t,;| "));
  if (word.find_first_not_of('#') == std::string_view::npos) {
    const bool heading = text.substr(word.size()).starts_with(' ') && word.size() < 5;
    return word.size() >= 3 && !heading ? word : "";
  }
  // In every language the marks are capitals, and all but these end in ! or ?.
  constexpr auto kPlain =
      std::to_array<std::string_view>({"#N/A", "#NV", "#N/B", "#N/D", "#I/T", "#YOK", "#Н/Д",
                                       "#Δ/Υ", "#HIÁNYZIK", "#NENÍ_K_DISPOZICI", "#GETTING_DATA"});
  const bool exclaimed = word.size() > 2 && (word.ends_with('!') || word.ends_with('?')) &&
                         std::none_of(word.begin(), word.end(), absl::ascii_islower);
  return exclaimed || std::find(kPlain.begin(), kPlain.end(), word) != kPlain.end() ? word : "";
}

bool MayBeComment(std::string_view row) {
  row = Trim(row);
  return row.starts_with('#') && ErrorMark(row).empty();
}

bool HasColumns(std::string_view row, const RowForm& form) {
  row = Trim(row).substr(1);
  const bool spaced = row.empty() || row.starts_with(' ');
  const bool words = form.delimiter == ' ';
  CellSplitter splitter;
  if ((spaced && words) || !splitter.Split(row, form.delimiter)) return false;
  const size_t cells = splitter.cells().size();
  if (!spaced && !words) return form.cells > 1 ? cells > 1 : form.table;
  // Prose has commas and spaces too, and a header may be written as a comment.
  return cells > 1 && cells == form.cells && CountNames(splitter.cells()) == 0;
}

}  // namespace engram::files
