// What the delta rule converges to from zero: W = S⁺T, and T⁺S backwards.

#include <cmath>
#include <optional>
#include <utility>

#include "networks/common/dense_synapses.h"
#include "networks/common/dynamics.h"
#include "networks/delta/least_squares.h"
#include "networks/delta/thin_synapses.h"
#include "networks/networks.h"

namespace engram::networks {
namespace {

// A little of the diagonal damps the units whose other inputs nearly cancel.
constexpr double kSettlingDiagonal = 0.15;

// Whether W has so low a rank that its factors are quicker to apply, as well as far smaller.
bool IsThin(Side from, Side to, size_t items) {
  return 16 * items * (from.bits + to.bits) <= size_t{from.bits} * to.bits;
}

// The weights from one side to the other.
class Direction {
 public:
  // Learns `items` on top of `old`, which is as thin as this one, or from nothing.
  Direction(const Direction* old, Side from, Side to, bool thin, std::span<const bits::Row> items,
            const Cancelled& cancelled)
      : solver_(old != nullptr ? old->solver_ : LeastSquares(from, to)) {
    if (thin) {
      Solution solution = old != nullptr ? old->thin_->factors()
                                         : Solution{Matrix(to.bits, 0), Matrix(from.bits, 0)};
      solver_.Learn(items, cancelled, solution);
      thin_.emplace(std::move(solution));
    } else {
      Solution solution{old != nullptr ? old->dense_->weights() : Matrix(to.bits, from.bits)};
      solver_.Learn(items, cancelled, solution);
      dense_.emplace(std::move(solution.weights), Coding::kBipolar, from == to);
    }
  }

  const Synapses* synapses() const {
    if (dense_) return &*dense_;
    return &*thin_;
  }
  size_t bytes() const { return solver_.bytes() + (dense_ ? dense_->bytes() : thin_->bytes()); }

 private:
  LeastSquares solver_;
  std::optional<ThinSynapses> thin_;
  std::optional<DenseSynapses> dense_;
};

class Delta final : public Network {
 public:
  Delta(const bits::Layout& layout, size_t items) : layout_(layout), items_(items) {}

  std::shared_ptr<const Network> Updated(const Change& change) const override {
    if (change.count == 0) return MakeDelta(layout_);
    const Side key = Side::Key(layout_);
    const Side value = Side::Value(layout_);
    const bool thin = IsThin(key, value, change.count);
    // Taking an item out of a factorisation loses precision, so a deletion solves afresh.
    const bool afresh =
        !change.removed.empty() || (items_ != 0 && thin != IsThin(key, value, items_));
    const std::vector<bits::Row> all = afresh ? change.all() : std::vector<bits::Row>();
    const auto learn = [&](const std::unique_ptr<Direction>& old, Side from, Side to) {
      return std::make_unique<Direction>(afresh ? nullptr : old.get(), from, to, thin,
                                         afresh ? all : change.added, change.cancelled);
    };
    auto next = std::make_shared<Delta>(layout_, change.count);
    next->forward_ = learn(forward_, key, value);
    if (key != value && !change.cancelled()) next->backward_ = learn(backward_, value, key);
    return next;
  }

  void Run(const Question& question, std::span<const Cue> cues,
           std::span<Output> outputs) const override {
    if (forward_) RunCircuit(circuit(), question, cues, outputs);
  }

  // Rounded to twelve places, so that a weight of 1 or 0 reads as one.
  std::vector<double> Weights(uint32_t row) const override {
    if (!forward_) return std::vector<double>(Side::Value(layout_).bits);
    std::vector<double> weights = forward_->synapses()->Weights(row);
    for (double& weight : weights) weight = std::round(weight * 1e12) / 1e12 + 0.0;  // never -0
    return weights;
  }

  // No more keys than their width can be independent.
  Load load() const override { return {static_cast<double>(items_) / layout_.key_bits, 1}; }

  size_t bytes() const override {
    return (forward_ ? forward_->bytes() : 0) + (backward_ ? backward_->bytes() : 0);
  }

 private:
  Circuit circuit() const {
    return {layout_,
            Model::kDelta,
            Coding::kBipolar,
            forward_ ? forward_->synapses() : nullptr,
            backward_ ? backward_->synapses() : nullptr,
            kSettlingDiagonal};
  }

  bits::Layout layout_;
  size_t items_;
  std::unique_ptr<Direction> forward_;
  std::unique_ptr<Direction> backward_;
};

}  // namespace

std::shared_ptr<const Network> MakeDelta(const bits::Layout& layout) {
  return std::make_shared<Delta>(layout, 0);
}

// The old weights live until the new ones are whole.
size_t DeltaBytes(const bits::Layout& layout, size_t items) {
  const auto direction = [&](Side from, Side to) {
    const size_t weights = IsThin(from, to, items)
                               ? 3 * items * (from.bits + to.bits) * sizeof(double)
                               : 2 * DenseSynapses::Bytes(from.bits, to.bits);
    return weights + LeastSquares::Bytes(from, to, items);
  };
  const Side key = Side::Key(layout);
  const Side value = Side::Value(layout);
  return direction(key, value) + (key == value ? 0 : direction(value, key));
}

}  // namespace engram::networks
