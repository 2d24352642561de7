#include "output/drawing.h"

#include <algorithm>

#include "engram/status.h"

namespace engram::cli {
namespace {

constexpr size_t kColumns = 80;
constexpr size_t kGap = 2;

// By the upper and the lower pixel, each 0, 1 or unknown.
constexpr std::string_view kCells[3][3] = {{" ", "▄", "░"}, {"▀", "█", "▓"}, {"░", "▓", "▒"}};

std::string Rule(size_t length) {
  std::string rule;
  for (size_t i = 0; i < length; ++i) rule += "─";
  return rule;
}

}  // namespace

Drawing Draw(const Pattern& pattern, files::Shape shape, std::string_view title) {
  const auto pixel = [&](uint32_t row, uint32_t column) {
    return row < shape.rows ? static_cast<size_t>(pattern[row * shape.columns + column]) : 0;
  };
  const size_t framed = shape.columns + 2;
  Drawing drawing{.width = std::max(framed, title.size())};
  const std::string margin(drawing.width - framed, ' ');
  drawing.lines.push_back(std::string(title).append(drawing.width - title.size(), ' '));
  drawing.lines.push_back("┌" + Rule(shape.columns) + "┐" + margin);
  for (uint32_t row = 0; row < shape.rows; row += 2) {
    std::string& line = drawing.lines.emplace_back("│");
    for (uint32_t column = 0; column < shape.columns; ++column) {
      line += kCells[pixel(row, column)][pixel(row + 1, column)];
    }
    line += "│" + margin;
  }
  drawing.lines.push_back("└" + Rule(shape.columns) + "┘" + margin);
  return drawing;
}

void AppendSideBySide(std::span<const Drawing> drawings, std::string& out) {
  while (!drawings.empty()) {
    size_t count = 1;
    for (size_t used = drawings.front().width; count < drawings.size(); ++count) {
      used += kGap + drawings[count].width;
      if (used > kColumns) break;
    }
    for (size_t line = 0; line < drawings.front().lines.size(); ++line) {
      for (const Drawing& drawing : drawings.first(count)) {
        out.append(drawing.lines[line]).append(kGap, ' ');
      }
      out.erase(out.find_last_not_of(' ') + 1);
      out += '\n';
    }
    drawings = drawings.subspan(count);
  }
}

absl::Status CheckShape(std::optional<files::Shape> shape, const MemorySpec& spec) {
  if (!shape || shape->pixels() == spec.key_bits || shape->pixels() == spec.value_bits) {
    return absl::OkStatus();
  }
  return Invalid("--shape: %dx%d is %d pixels, but the keys have %d bits%s", shape->columns,
                 shape->rows, shape->pixels(), spec.key_bits,
                 spec.hetero() ? absl::StrFormat(" and the values %d", spec.value_bits) : "");
}

}  // namespace engram::cli
