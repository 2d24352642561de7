// Eigen's view of a Matrix, for the few files that compute with one.

#ifndef ENGRAM_SERVER_NETWORKS_DELTA_ALGEBRA_H_
#define ENGRAM_SERVER_NETWORKS_DELTA_ALGEBRA_H_

#include <Eigen/Core>

#include "networks/common/matrix.h"

namespace engram::networks {

using Eigen::Index;
using Dense = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using View = Eigen::Map<Dense>;
using ConstRef = Eigen::Ref<const Dense>;

inline View ViewOf(Matrix& matrix) {
  return {matrix[0], static_cast<Index>(matrix.rows), static_cast<Index>(matrix.columns)};
}
inline Eigen::Map<const Dense> ViewOf(const Matrix& matrix) {
  return {matrix[0], static_cast<Index>(matrix.rows), static_cast<Index>(matrix.columns)};
}

// c += factor * a * b, or with aᵀ, on the pool.
void AddProduct(Eigen::Ref<Dense> c, double factor, const ConstRef& a, bool transposed,
                const ConstRef& b);

}  // namespace engram::networks

#endif  // ENGRAM_SERVER_NETWORKS_DELTA_ALGEBRA_H_
