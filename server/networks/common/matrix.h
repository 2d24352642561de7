#ifndef ENGRAM_SERVER_NETWORKS_COMMON_MATRIX_H_
#define ENGRAM_SERVER_NETWORKS_COMMON_MATRIX_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "engram/layout.h"
#include "networks/common/network.h"
#include "search/common/buffer.h"

namespace engram::networks {

// Doubles, row after row. Those who compute with one map it into Eigen.
struct Matrix {
  Matrix() = default;
  Matrix(size_t row_count, size_t column_count)
      : rows(row_count), columns(column_count), values(rows * columns, 0.0) {}

  double* operator[](size_t row) { return values.data() + row * columns; }
  const double* operator[](size_t row) const { return values.data() + row * columns; }
  size_t bytes() const { return bits::BytesOf(values); }

  size_t rows = 0;
  size_t columns = 0;
  bits::Buffer<double> values;
};

// The key or the value within an item's row.
struct Side {
  static Side Key(const bits::Layout& layout) { return {0, layout.key_bits}; }
  // The key again in an auto-associative memory.
  static Side Value(const bits::Layout& layout) {
    return layout.value_bits == 0 ? Key(layout) : Side{layout.key_words(), layout.value_bits};
  }

  std::span<const uint64_t> Of(bits::Row row) const { return {row + offset, WordsFor(bits)}; }
  friend bool operator==(const Side&, const Side&) = default;

  size_t offset = 0;
  uint32_t bits = 0;
};

// Hebb's rule, exactly: sum[j][i] += factor * Σ to_j * from_i over the items.
void AddOuterProducts(std::span<const bits::Row> items, Side from, Side to, Coding coding,
                      int factor, const Cancelled& cancelled, Matrix& sum);

// The bits of up to 64 patterns of `width` bits, as a word for each bit.
bits::Buffer<uint64_t> Columns(std::span<const uint64_t* const> patterns, uint32_t width);

}  // namespace engram::networks

#endif  // ENGRAM_SERVER_NETWORKS_COMMON_MATRIX_H_
