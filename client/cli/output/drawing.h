// Patterns as pictures on a terminal.

#ifndef ENGRAM_CLI_OUTPUT_DRAWING_H_
#define ENGRAM_CLI_OUTPUT_DRAWING_H_

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "engram/types.h"
#include "files/io/picture.h"

namespace engram::cli {

// Lines that are all `width` columns wide.
struct Drawing {
  std::vector<std::string> lines;
  size_t width = 0;
};

// Draws two pixels a character in a frame, under an ASCII title. Unknown bits are shaded. Needs as
// many pixels as bits.
Drawing Draw(const Pattern& pattern, files::Shape shape, std::string_view title);

// Appends the drawings side by side, as many a row as fit in 80 columns. Needs one height.
void AppendSideBySide(std::span<const Drawing> drawings, std::string& out);

inline bool Fits(const Pattern& pattern, std::optional<files::Shape> shape) {
  return shape && shape->pixels() == pattern.width();
}

// Refuses a shape that fits neither the keys nor the values of the memory.
absl::Status CheckShape(std::optional<files::Shape> shape, const MemorySpec& spec);

}  // namespace engram::cli

#endif  // ENGRAM_CLI_OUTPUT_DRAWING_H_
