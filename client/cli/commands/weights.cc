// weights.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "commands/commands.h"
#include "engram/json.h"
#include "output/progress.h"
#include "output/text.h"

namespace engram::cli {
namespace {

// Calls `visit(weights, row, column, weight)` for each weight, and returns the matrix's shape.
// `begin(weights)` sees each run of weights first.
template <typename Begin, typename Visit>
absl::StatusOr<Weights> ForEachWeight(const Context& context, Begin begin, Visit visit) {
  ProgressBar bar(context.console, "reading", "weights");
  Weights matrix;
  uint64_t row = 0;
  uint64_t column = 0;
  const auto take = [&](const Weights& weights) {
    matrix = {weights.revision, weights.rows, weights.columns};
    begin(weights);
    for (const double weight : weights.values) {
      visit(matrix, row, column, weight);
      if (++column == matrix.columns) {
        column = 0;
        ++row;
      }
    }
    bar.Update(row * matrix.columns + column, matrix.rows * matrix.columns);
    return context.console.FlushIfFull();
  };
  ENGRAM_RETURN_IF_ERROR(context.client.StreamWeights(context.arguments.memory, take));
  return matrix;
}

absl::Status WriteJson(const Context& context) {
  std::string& out = context.console.out();
  bool begun = false;
  const auto begin = [&](const Weights&) {
    if (!std::exchange(begun, true)) out += "{\"weights\":[";
  };
  const auto visit = [&](const Weights& matrix, uint64_t row, uint64_t column, double weight) {
    out += column != 0 ? "," : row != 0 ? ",[" : "[";
    AppendNumber(weight, &out);
    if (column + 1 == matrix.columns) out += ']';
  };
  ENGRAM_ASSIGN_OR_RETURN(const Weights matrix, ForEachWeight(context, begin, visit));
  for (uint32_t row = 0; matrix.columns == 0 && row < matrix.rows; ++row) {
    out += row != 0 ? ",[]" : "[]";
  }
  context.console.Print("],\"revision\":%d}\n", matrix.revision);
  return absl::OkStatus();
}

absl::Status WriteTable(const Context& context) {
  std::string& out = context.console.out();
  size_t width = 1;
  const auto begin = [&](const Weights& weights) {
    for (const double weight : weights.values) width = std::max(width, Rounded(weight).size());
  };
  const auto visit = [&](const Weights& matrix, uint64_t, uint64_t column, double weight) {
    const std::string text = Rounded(weight);
    out.append(width - text.size(), ' ').append(text);
    out += column + 1 == matrix.columns ? '\n' : ' ';
  };
  return ForEachWeight(context, begin, visit).status();
}

// The matrix as a picture of bounded size: a large one is averaged in blocks, and a small one
// magnified. Red is positive, white is 0 and blue is negative.
class HeatMap {
 public:
  explicit HeatMap(const Weights& matrix)
      : block_{Blocks(matrix.columns, kMostCells), Blocks(matrix.rows, kMostCells)},
        cells_{Blocks(matrix.columns, block_.columns), Blocks(matrix.rows, block_.rows)},
        sums_(cells_.pixels()),
        counts_(cells_.pixels()) {}

  void Add(uint64_t row, uint64_t column, double weight) {
    const size_t cell = row / block_.rows * cells_.columns + column / block_.columns;
    sums_[cell] += weight;
    ++counts_[cell];
  }

  // The magnitude that gets the full colour. The diagonal of a square would outshine all else.
  double Scale() const {
    double greatest[2] = {0, 0};  // off the diagonal, and on it
    for (size_t cell = 0; cell < sums_.size(); ++cell) {
      double& bound = greatest[cells_.rows == cells_.columns && cell % (cells_.columns + 1) == 0];
      bound = std::max(bound, std::abs(Mean(cell)));
    }
    return greatest[0] > 1e-9 * greatest[1] ? greatest[0] : greatest[1] > 0 ? greatest[1] : 1;
  }

  absl::Status Write(const std::string& path) const {
    const uint32_t zoom = std::max(1U, kLeastPixels / std::max(cells_.columns, cells_.rows));
    const files::Shape shape{cells_.columns * zoom, cells_.rows * zoom};
    const double scale = Scale();
    std::vector<uint8_t> rgb;
    rgb.reserve(3 * shape.pixels());
    for (uint32_t y = 0; y < shape.rows; ++y) {
      for (uint32_t x = 0; x < shape.columns; ++x) {
        const double heat = std::clamp(Mean(y / zoom * cells_.columns + x / zoom) / scale, -1., 1.);
        for (const int full : heat > 0 ? kRed : kBlue) {
          rgb.push_back(std::lround(std::lerp(255, full, std::abs(heat))));
        }
      }
    }
    return files::WriteRgbPng(path, rgb, shape);
  }

 private:
  static constexpr uint32_t kMostCells = 2048;
  static constexpr uint32_t kLeastPixels = 512;
  static constexpr std::array<int, 3> kRed = {178, 24, 43};
  static constexpr std::array<int, 3> kBlue = {33, 102, 172};

  static uint32_t Blocks(uint64_t length, uint32_t each) {
    return std::max<uint64_t>(1, (length + each - 1) / each);
  }
  double Mean(size_t cell) const { return sums_[cell] / counts_[cell]; }

  const files::Shape block_;  // weights per cell
  const files::Shape cells_;
  std::vector<double> sums_;
  std::vector<uint32_t> counts_;
};

absl::Status WriteHeatMap(const Context& context, const std::string& path) {
  std::optional<HeatMap> map;
  const auto begin = [&](const Weights& weights) {
    if (!map) map.emplace(weights);
  };
  const auto visit = [&](const Weights&, uint64_t row, uint64_t column, double weight) {
    map->Add(row, column, weight);
  };
  ENGRAM_ASSIGN_OR_RETURN(const Weights matrix, ForEachWeight(context, begin, visit));
  if (matrix.columns == 0) return Invalid("%s has no items to draw", context.arguments.memory);
  ENGRAM_RETURN_IF_ERROR(map->Write(path));
  if (context.arguments.json) {
    JsonLine(context.console.out())
        .Number("rows", matrix.rows)
        .Number("columns", matrix.columns)
        .Number("scale", map->Scale())
        .Number("revision", matrix.revision);
  } else {
    context.console.Print("wrote %1$s: %2$s by %3$s, from blue at -%4$s to red at +%4$s\n",
                          Printable(path), Counted(matrix.rows, "row"),
                          Counted(matrix.columns, "column"), Rounded(map->Scale()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ShowWeights(const Context& context) {
  if (context.arguments.png) return WriteHeatMap(context, *context.arguments.png);
  return context.arguments.json ? WriteJson(context) : WriteTable(context);
}

}  // namespace engram::cli
