#ifndef ENGRAM_SERVER_NETWORKS_DELTA_LEAST_SQUARES_H_
#define ENGRAM_SERVER_NETWORKS_DELTA_LEAST_SQUARES_H_

#include <cstddef>
#include <optional>
#include <span>

#include "engram/layout.h"
#include "networks/common/matrix.h"

namespace engram::networks {

// An input is dependent on the earlier ones if less than this share of its length lies outside
// their span.
inline constexpr double kRankCutoff = 1e-8;

// Wᵀ, with a row per output unit: `weights` alone, or weights · gainsᵀ with a column of each for
// every correction made so far.
struct Solution {
  Matrix weights;
  std::optional<Matrix> gains;
};

// What it takes to keep W = S⁺T up to date as rows join S and T: an orthonormal basis Q of the
// inputs, and a lower triangle L with SᵀS = QᵀLᵀLQ. Both change by orthogonal steps alone, and W
// is corrected by its own error on the new items, so rounding does not build up.
class LeastSquares {
 public:
  LeastSquares(Side from, Side to) : from_(from), to_(to), basis_(0, from.bits) {}

  // Takes in more items, and corrects `solution`. One item costs a few passes over it, Q and L.
  void Learn(std::span<const bits::Row> items, const Cancelled& cancelled, Solution& solution);

  size_t bytes() const { return basis_.bytes() + triangle_.bytes(); }
  // The most that it holds and uses while it learns that many items.
  static size_t Bytes(Side from, Side to, size_t items);

 private:
  class Learner;

  Side from_;
  Side to_;
  Matrix basis_;
  Matrix triangle_;  // empty if `from_` is `to_`, for then W = QᵀQ
};

}  // namespace engram::networks

#endif  // ENGRAM_SERVER_NETWORKS_DELTA_LEAST_SQUARES_H_
