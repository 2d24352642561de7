#ifndef ENGRAM_CLI_OUTPUT_SHEET_H_
#define ENGRAM_CLI_OUTPUT_SHEET_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engram/notation.h"
#include "output/drawing.h"
#include "output/table.h"

namespace engram::cli {

// One item or one answer for people: a named field a line, under the patterns that are pictures.
class Sheet {
 public:
  Sheet(Notation notation, std::optional<files::Shape> shape)
      : notation_(notation), shape_(shape) {}

  // Both leave out what is empty.
  void Add(std::string_view name, std::string_view text) {
    if (!text.empty()) fields_.AddCells({name, text});
  }
  void Add(std::string_view name, const Pattern& pattern) {
    if (Fits(pattern, shape_)) {
      drawings_.push_back(Draw(pattern, *shape_, name));
    } else {
      Add(name, FormatPattern(pattern, notation_));
    }
  }

  void WriteTo(std::string& out) {
    AppendSideBySide(drawings_, out);
    fields_.WriteTo(out);
  }

 private:
  const Notation notation_;
  const std::optional<files::Shape> shape_;
  std::vector<Drawing> drawings_;
  Table fields_{std::vector<Table::Column>(2)};
};

}  // namespace engram::cli

#endif  // ENGRAM_CLI_OUTPUT_SHEET_H_
