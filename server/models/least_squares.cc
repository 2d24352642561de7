#include "models/least_squares.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "bits/dense.h"
#include "bits/parallel.h"
#include "models/state.h"
#include "models/synapses.h"

namespace engram::models {
namespace {

using Eigen::Index;
using Dense = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using View = Eigen::Map<Dense>;
using ConstRef = Eigen::Ref<const Dense>;

// Items are learnt this many at a time, so that most of the work is in matrix products.
constexpr Index kBlock = 32;

View ViewOf(Matrix& matrix) { return {matrix[0], Index(matrix.rows), Index(matrix.columns)}; }

// c += factor * a * b, or with aᵀ, on the pool. Eigen is built for the oldest processors, so
// products that are bound by arithmetic go to a kernel that uses this one's vectors.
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

// One side of the items in ±1, a column each.
Dense ColumnsOf(std::span<const bits::Row> items, Side side) {
  Dense columns(side.bits, items.size());
  for (Index i = 0; i < columns.rows(); ++i) {
    for (Index k = 0; k < columns.cols(); ++k) {
      columns(i, k) = 2 * TestBit(side.Of(items[k]).data(), i) - 1;
    }
  }
  return columns;
}

// Whether so many items are quicker learnt through their condensed form.
bool IsCrowd(Side from, size_t items) { return items > 2 * size_t{from.bits} + kBlock; }

// At most `from.bits` rows [S' T'] with the same SᵀS and SᵀT as the items, and so the same weights:
// Cholesky's method with pivoting, on those exact integer matrices.
Dense Condense(std::span<const bits::Row> items, Side from, Side to) {
  const Index n = from.bits;
  const Index m = from == to ? 0 : to.bits;
  Matrix gram(n, n);
  Matrix cross(n, m);
  AddOuterProducts(items, from, from, Coding::kBipolar, 1, gram);
  if (m != 0) AddOuterProducts(items, to, from, Coding::kBipolar, 1, cross);
  Dense rows(n, n + m);
  Eigen::VectorXd left = ViewOf(gram).diagonal();
  const double noise = 1e-14 * n * items.size();
  Index rank = 0;
  for (Index pivot = 0; rank < n && left.maxCoeff(&pivot) > noise; ++rank) {
    Eigen::VectorXd row(n + m);
    row.head(n) = ViewOf(gram).row(pivot);
    row.tail(m) = ViewOf(cross).row(pivot);
    row -= rows.topRows(rank).transpose() * rows.col(pivot).head(rank);
    rows.row(rank) = row / std::sqrt(left[pivot]);
    left -= rows.row(rank).head(n).cwiseAbs2().transpose();
    left[pivot] = 0;
  }
  return rows.topRows(rank);
}

}  // namespace

// The factors, with room to grow, during one call of Learn.
class LeastSquares::Lesson {
 public:
  Lesson(LeastSquares& owner, size_t items, Matrix& weights)
      : owner_(owner),
        recurrent_(owner.from_ == owner.to_),
        first_rank_(owner.basis_.rows),
        rank_(first_rank_),
        w_(ViewOf(weights)) {
    Resize(std::min<size_t>(owner.from_.bits, rank_ + items));
  }

  // Gives back the room that was not needed. Within one layer, W = QᵀQ gains the new rows' part.
  void Finish() {
    Resize(rank_);
    const View q = ViewOf(owner_.basis_);
    const auto added = q.bottomRows(rank_ - first_rank_);
    if (recurrent_) AddProduct(w_, 1, added, true, added);
  }

  // Learns items given as columns.
  void Learn(const Dense& inputs, const Dense& targets) {
    if (recurrent_ && rank_ == inputs.rows()) return;
    const Index old_rank = rank_;
    std::vector<bool> independent(inputs.cols());
    Dense coordinates = Extend(inputs, independent).transpose();
    if (recurrent_) return;
    const View q = ViewOf(owner_.basis_);
    // Wᵀ += (Tᵀ - WᵀSᵀ) Kᵀ, where the gains K = Qᵀ L⁻¹ U, and U says how much of each item went
    // into each row of L.
    Dense shares = Absorb(coordinates, independent, old_rank);
    const Index first = rank_ - old_rank == inputs.cols() ? old_rank : 0;
    const View l = ViewOf(owner_.triangle_);
    for (Index k = first; k < rank_; ++k) {
      shares.row(k) -= l.row(k).segment(first, k - first) * shares.middleRows(first, k - first);
      shares.row(k) /= l(k, k);
    }
    Dense gains = Dense::Zero(inputs.rows(), inputs.cols());
    AddProduct(gains, 1, q.middleRows(first, rank_ - first), true,
               shares.bottomRows(rank_ - first));
    Dense errors = targets;
    AddProduct(errors, -1, w_, false, inputs);
    AddProduct(w_, 1, errors, false, Dense(gains.transpose()));
  }

 private:
  void Resize(size_t rank) {
    Matrix& basis = owner_.basis_;
    if (rank == basis.rows) return;
    Matrix resized(rank, basis.columns);
    ViewOf(resized).topRows(rank_) = ViewOf(basis).topRows(rank_);
    basis = std::move(resized);
    if (recurrent_) return;
    Matrix triangle(rank, rank);
    ViewOf(triangle).topLeftCorner(rank_, rank_) =
        ViewOf(owner_.triangle_).topLeftCorner(rank_, rank_);
    owner_.triangle_ = std::move(triangle);
  }

  // Takes from the columns of `rest` what lies along `count` rows of Q, and adds it to their
  // coordinates.
  void Project(Index first, Index count, Eigen::Ref<Dense> rest, Eigen::Ref<Dense> coordinates) {
    const View q = ViewOf(owner_.basis_);
    Dense along = Dense::Zero(count, rest.cols());
    AddProduct(along, 1, q.middleRows(first, count), false, rest);
    AddProduct(rest, -1, q.middleRows(first, count), true, along);
    coordinates.middleRows(first, count) += along;
  }

  // Extends Q to span the inputs, by Gram-Schmidt done twice. Returns their coordinates in it.
  Dense Extend(const Dense& inputs, std::vector<bool>& independent) {
    View q = ViewOf(owner_.basis_);
    const Index old_rank = rank_;
    Dense coordinates = Dense::Zero(q.rows(), inputs.cols());
    Dense rests = inputs;
    for (int pass = 0; pass < 2; ++pass) Project(0, old_rank, rests, coordinates);
    for (Index k = 0; k < inputs.cols(); ++k) {
      Dense rest = rests.col(k);
      const double before = rest.norm();
      const double cutoff = kRankCutoff * inputs.col(k).norm();
      for (int pass = 0; pass < 2; ++pass) {
        Project(old_rank, rank_ - old_rank, rest, coordinates.middleCols(k, 1));
      }
      if (rank_ == q.rows() || rest.norm() <= cutoff) continue;
      // What is left after much cancelling is no longer orthogonal to the earlier rows.
      if (rest.norm() < before / 4) Project(0, rank_, rest, coordinates.middleCols(k, 1));
      independent[k] = true;
      coordinates(rank_, k) = rest.norm();
      q.row(rank_++) = rest.col(0).normalized();
    }
    return coordinates.topRows(rank_);
  }

  // Appends the coordinates of the independent items to L, and folds those of the others into it
  // by Givens rotations. Returns U.
  Dense Absorb(Dense& coordinates, const std::vector<bool>& independent, Index next) {
    View l = ViewOf(owner_.triangle_);
    const Index count = coordinates.rows();
    Dense shares = Dense::Zero(rank_, count);
    Dense unshared = Dense::Identity(count, count);
    for (Index i = 0; i < count; ++i) {
      if (!independent[i]) continue;
      l.row(next).head(rank_) = coordinates.row(i);
      shares(next++, i) = 1;
    }
    for (Index k = rank_ - 1; k >= 0; --k) {
      for (Index i = 0; i < count; ++i) {
        if (independent[i]) continue;
        const double length = std::hypot(l(k, k), coordinates(i, k));
        const double cosine = l(k, k) / length;
        const double sine = coordinates(i, k) / length;
        bits::Rotate(&l(k, 0), &coordinates(i, 0), k + 1, cosine, sine);
        bits::Rotate(&shares(k, 0), &unshared(i, 0), count, cosine, sine);
      }
    }
    return shares;
  }

  LeastSquares& owner_;
  const bool recurrent_;
  const Index first_rank_;
  Index rank_;
  View w_;
};

void LeastSquares::Learn(std::span<const bits::Row> items, Matrix& weights) {
  Lesson lesson(*this, items.size(), weights);
  if (IsCrowd(from_, items.size())) {
    const Dense rows = Condense(items, from_, to_);
    for (Index first = 0; first < rows.rows(); first += kBlock) {
      const auto block = rows.middleRows(first, std::min(kBlock, rows.rows() - first));
      lesson.Learn(block.leftCols(from_.bits).transpose(), block.rightCols(to_.bits).transpose());
    }
  } else {
    for (size_t first = 0; first < items.size(); first += kBlock) {
      const auto block = items.subspan(first, std::min<size_t>(kBlock, items.size() - first));
      lesson.Learn(ColumnsOf(block, from_), ColumnsOf(block, to_));
    }
  }
  lesson.Finish();
}

size_t LeastSquares::Bytes(Side from, Side to, size_t items) {
  const size_t n = from.bits;
  const size_t m = from == to ? 0 : to.bits;
  const size_t rank = std::min(n, items);
  const size_t factors = rank * (n + (m == 0 ? 0 : rank));
  const size_t condensing = IsCrowd(from, items) ? 3 * n * (n + m) : 0;
  return sizeof(double) * (3 * factors + condensing + 6 * kBlock * (n + m));
}

}  // namespace engram::models
