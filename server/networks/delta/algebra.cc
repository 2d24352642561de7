#include "networks/delta/algebra.h"

#include <algorithm>

#include "networks/common/synapses.h"
#include "networks/kernels/dense.h"
#include "search/common/parallel.h"

namespace engram::networks {

// Eigen is built for the oldest processors, so products that are bound by arithmetic go to a kernel
// that uses this one's vectors.
void AddProduct(Eigen::Ref<Dense> c, double factor, const ConstRef& a, bool transposed,
                const ConstRef& b) {
  if (b.size() == 0) return;
  if (b.cols() == 1) {
    const Eigen::VectorXd x = factor * b.col(0);
    c.col(0) += transposed ? Eigen::VectorXd(a.transpose() * x) : Eigen::VectorXd(a * x);
    return;
  }
  const size_t row_stride = transposed ? 1 : a.outerStride();
  const size_t grain = std::max<size_t>(64, GrainFor(b.size() / 8));
  bits::ParallelFor(c.rows(), grain, [&](size_t begin, size_t end) {
    bits::AddProduct({.rows = end - begin,
                      .depth = static_cast<size_t>(b.rows()),
                      .columns = static_cast<size_t>(b.cols()),
                      .factor = factor,
                      .a = a.data() + begin * row_stride,
                      .a_row_stride = row_stride,
                      .a_depth_stride = transposed ? static_cast<size_t>(a.outerStride()) : 1,
                      .b = b.data(),
                      .b_stride = static_cast<size_t>(b.outerStride()),
                      .c = c.data() + begin * c.outerStride(),
                      .c_stride = static_cast<size_t>(c.outerStride())});
  });
}

}  // namespace engram::networks
