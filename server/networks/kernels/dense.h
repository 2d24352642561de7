// Kernels on dense matrices of numbers.

#ifndef ENGRAM_SERVER_NETWORKS_KERNELS_DENSE_H_
#define ENGRAM_SERVER_NETWORKS_KERNELS_DENSE_H_

#include <cstddef>
#include <cstdint>

#include "networks/kernels/signs.h"

namespace engram::bits {

// A strip is a matrix of int16_t with this many columns, row after row, aligned to 64 bytes. Its 64
// rows for one word of input fit the first-level cache.
inline constexpr size_t kStripColumns = 256;

struct Rounding {
  double scale;  // rounded ≈ scale * weight
  double error;  // the sum of the magnitudes of the differences
  int32_t sum;   // of the rounded weights
};

// Rounds `count` weights as finely as lets any choice from each run of 64 add up within an int16_t.
// The one at `left_out`, if there is one, becomes 0, and would fit 25 bits.
Rounding RoundWeights(const double* weights, size_t count, size_t left_out, int16_t* rounded);

// To the kStripColumns `sums` adds `factor` times the rows of `strip` that `plus` has, less those
// that `minus` has.
void AddStripRows(const int16_t* strip, uint64_t plus, uint64_t minus, int32_t factor,
                  int32_t* sums);

// For each of `words` * 64 units adds terms[i] to sums[i] if its bit is 1, and subtracts it if 0.
void AddSigned(const int32_t* terms, const uint64_t* ones, const uint64_t* known, size_t words,
               int32_t* sums);

// Which of 64 sums are above their margin, and which are below minus it.
Signs SignsBeyond(const int32_t* sums, const int32_t* margins);

// The same, after adding to the sums `factor` times 64 numbers of a strip.
Signs SignsAfter(const int16_t* row, int32_t factor, int32_t* sums, const int32_t* margins);

// The inner product of `count` weights and a pattern of +1, -1 and, where it is not known, 0.
double SignedSum(const double* weights, size_t count, const uint64_t* ones, const uint64_t* known);

// Turns each pair (x[i], y[i]) into (cosine x + sine y, cosine y - sine x).
void Rotate(double* x, double* y, size_t count, double cosine, double sine);

// c += factor * a * b, in one thread. `b` and `c` are row-major; `a` may have any strides.
struct Product {
  size_t rows, depth, columns;
  double factor;
  const double* a;
  size_t a_row_stride, a_depth_stride;
  const double* b;
  size_t b_stride;
  double* c;
  size_t c_stride;
};
void AddProduct(const Product& product);

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_NETWORKS_KERNELS_DENSE_H_
