#include "networks/delta/least_squares.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "networks/common/state.h"
#include "networks/delta/algebra.h"
#include "networks/kernels/dense.h"

namespace engram::networks {
namespace {

// Items are learnt this many at a time, so that most of the work is in matrix products.
constexpr Index kBlock = 32;
// The rows of Q that go into W between two looks at whether the work is still wanted.
constexpr Index kStride = 256;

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
Dense Condense(std::span<const bits::Row> items, Side from, Side to, const Cancelled& cancelled) {
  const Index n = from.bits;
  const Index m = from == to ? 0 : to.bits;
  Matrix gram(n, n);
  Matrix cross(n, m);
  AddOuterProducts(items, from, from, Coding::kBipolar, 1, cancelled, gram);
  if (m != 0) AddOuterProducts(items, to, from, Coding::kBipolar, 1, cancelled, cross);
  Dense rows(n, n + m);
  Eigen::VectorXd left = ViewOf(gram).diagonal();
  const double noise = 1e-14 * n * items.size();
  Index rank = 0;
  for (Index pivot = 0; rank < n && left.maxCoeff(&pivot) > noise && !cancelled(); ++rank) {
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
class LeastSquares::Learner {
 public:
  Learner(LeastSquares& owner, size_t items, Solution& solution)
      : owner_(owner),
        recurrent_(owner.from_ == owner.to_),
        first_rank_(owner.basis_.rows),
        rank_(first_rank_),
        solution_(solution) {
    Resize(std::min<size_t>(owner.from_.bits, rank_ + items));
  }

  // Gives back the room that was not needed. Within one layer, W = QᵀQ gains the new rows' part.
  void Finish(const Cancelled& cancelled) {
    Resize(rank_);
    const View q = ViewOf(owner_.basis_);
    for (Index first = first_rank_; recurrent_ && first < rank_ && !cancelled(); first += kStride) {
      const auto added = q.middleRows(first, std::min(kStride, rank_ - first));
      Correct(added, added);
    }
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
    const View weights = ViewOf(solution_.weights);
    if (solution_.gains) {
      Dense along = Dense::Zero(weights.cols(), inputs.cols());
      AddProduct(along, 1, ViewOf(*solution_.gains), true, inputs);
      AddProduct(errors, -1, weights, false, along);
    } else {
      AddProduct(errors, -1, weights, false, inputs);
    }
    Correct(Dense(errors.transpose()), Dense(gains.transpose()));
  }

 private:
  // Wᵀ += errorsᵀ gains
  void Correct(const ConstRef& errors, const ConstRef& gains) {
    if (!solution_.gains) {
      AddProduct(ViewOf(solution_.weights), 1, errors, true, gains);
      return;
    }
    const auto append = [](Matrix& factor, const ConstRef& rows) {
      Matrix wider(factor.rows, factor.columns + rows.rows());
      ViewOf(wider).leftCols(factor.columns) = ViewOf(factor);
      ViewOf(wider).rightCols(rows.rows()) = rows.transpose();
      factor = std::move(wider);
    };
    append(solution_.weights, errors);
    append(*solution_.gains, gains);
  }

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
  void Project(Index first, Index count, Dense& rest, Eigen::Ref<Dense> coordinates) {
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
  Solution& solution_;
};

void LeastSquares::Learn(std::span<const bits::Row> items, const Cancelled& cancelled,
                         Solution& solution) {
  Learner learner(*this, items.size(), solution);
  if (IsCrowd(from_, items.size())) {
    const Dense rows = Condense(items, from_, to_, cancelled);
    for (Index first = 0; first < rows.rows() && !cancelled(); first += kBlock) {
      const auto block = rows.middleRows(first, std::min(kBlock, rows.rows() - first));
      learner.Learn(block.leftCols(from_.bits).transpose(), block.rightCols(to_.bits).transpose());
    }
  } else {
    for (size_t first = 0; first < items.size() && !cancelled(); first += kBlock) {
      const auto block = items.subspan(first, std::min<size_t>(kBlock, items.size() - first));
      learner.Learn(ColumnsOf(block, from_), ColumnsOf(block, to_));
    }
  }
  learner.Finish(cancelled);
}

size_t LeastSquares::Bytes(Side from, Side to, size_t items) {
  const size_t n = from.bits;
  const size_t m = from == to ? 0 : to.bits;
  const size_t rank = std::min(n, items);
  const size_t factors = rank * (n + (m == 0 ? 0 : rank));
  const size_t condensing = IsCrowd(from, items) ? 3 * n * (n + m) : 0;
  return sizeof(double) * (3 * factors + condensing + 6 * kBlock * (n + m));
}

}  // namespace engram::networks
