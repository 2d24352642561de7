// What the delta rule converges to from zero: W = S⁺T, and T⁺S backwards.

#include <cmath>
#include <optional>
#include <utility>

#include "models/dense_synapses.h"
#include "models/dynamics.h"
#include "models/least_squares.h"
#include "models/networks.h"

namespace engram::models {
namespace {

// A little of the diagonal damps the units whose other inputs nearly cancel.
constexpr double kSettlingDiagonal = 0.15;

struct Direction {
  // Learns `items` on top of `old`, or from nothing.
  static Direction After(const std::optional<Direction>& old, Side from, Side to,
                         std::span<const bits::Row> items) {
    LeastSquares solver = old ? old->solver : LeastSquares(from, to);
    Matrix weights = old ? old->synapses.weights() : Matrix(to.bits, from.bits);
    solver.Learn(items, weights);
    return {std::move(solver), DenseSynapses(std::move(weights), Coding::kBipolar, from == to)};
  }

  size_t bytes() const { return solver.bytes() + synapses.bytes(); }

  LeastSquares solver;
  DenseSynapses synapses;
};

class Delta final : public Network {
 public:
  Delta(const bits::Layout& layout, size_t items) : layout_(layout), items_(items) {}

  std::shared_ptr<const Network> Updated(const Change& change) const override {
    if (change.count == 0) return MakeDelta(layout_);
    // Taking an item out of a factorisation loses precision, so a deletion solves afresh.
    if (!change.removed.empty()) return Delta(layout_, 0).With(change.all());
    return With(change.added);
  }

  absl::Status Check(const Question& question) const override {
    return CheckQuestion(circuit(), question);
  }

  void Run(const Question& question, std::span<const Cue> cues,
           std::span<Output> outputs) const override {
    if (forward_) RunCircuit(circuit(), question, cues, outputs);
  }

  // Rounded to twelve places, so that a weight of 1 or 0 reads as one.
  std::vector<double> Weights(uint32_t row) const override {
    if (!forward_) return std::vector<double>(Side::Value(layout_).bits);
    std::vector<double> weights = forward_->synapses.Weights(row);
    for (double& weight : weights) weight = std::round(weight * 1e12) / 1e12 + 0.0;  // never -0
    return weights;
  }

  // No more keys than their width can be independent.
  Load load() const override { return {static_cast<double>(items_) / layout_.key_bits, 1}; }

  size_t bytes() const override {
    return (forward_ ? forward_->bytes() : 0) + (backward_ ? backward_->bytes() : 0);
  }

 private:
  std::shared_ptr<const Network> With(std::span<const bits::Row> items) const {
    const Side key = Side::Key(layout_);
    const Side value = Side::Value(layout_);
    auto next = std::make_shared<Delta>(layout_, items_ + items.size());
    next->forward_.emplace(Direction::After(forward_, key, value, items));
    if (key != value) next->backward_.emplace(Direction::After(backward_, value, key, items));
    return next;
  }

  Circuit circuit() const {
    return {layout_,
            Model::kDelta,
            Coding::kBipolar,
            forward_ ? &forward_->synapses : nullptr,
            backward_ ? &backward_->synapses : nullptr,
            kSettlingDiagonal};
  }

  bits::Layout layout_;
  size_t items_;
  std::optional<Direction> forward_;
  std::optional<Direction> backward_;
};

}  // namespace

std::shared_ptr<const Network> MakeDelta(const bits::Layout& layout) {
  return std::make_shared<Delta>(layout, 0);
}

// The old weights live until the new ones are whole.
size_t DeltaBytes(const bits::Layout& layout, size_t items) {
  const auto direction = [&](Side from, Side to) {
    return 2 * DenseSynapses::Bytes(from.bits, to.bits) + LeastSquares::Bytes(from, to, items);
  };
  const Side key = Side::Key(layout);
  const Side value = Side::Value(layout);
  return direction(key, value) + (key == value ? 0 : direction(value, key));
}

}  // namespace engram::models
