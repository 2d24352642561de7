// The 0/1 memory matrix: w = max(w, x·y).

#include <algorithm>
#include <cmath>
#include <optional>

#include "engram/limits.h"
#include "networks/common/dynamics.h"
#include "networks/networks.h"
#include "networks/willshaw/link_synapses.h"
#include "networks/willshaw/links.h"
#include "search/common/parallel.h"

namespace engram::networks {
namespace {

class Willshaw final : public Network {
 public:
  explicit Willshaw(const bits::Layout& layout)
      : layout_(layout), forward_(Side::Key(layout), Side::Value(layout)) {
    if (layout.value_bits != 0) backward_.emplace(Side::Value(layout), Side::Key(layout));
  }

  std::shared_ptr<const Network> Updated(const Change& change) const override {
    const std::vector<bits::Row> all =
        change.removed.empty() ? std::vector<bits::Row>() : change.all();
    auto next = std::make_shared<Willshaw>(*this);
    next->items_ = change.count;
    next->forward_.Apply(change, all);
    if (backward_) next->backward_->Apply(change, all);
    return next;
  }

  void Run(const Question& question, std::span<const Cue> cues,
           std::span<Output> outputs) const override {
    if (items_ == 0) return;
    if (question.call == QueryCall::kComplete) {
      const LinkSynapses forward(forward_, reverse());
      const LinkSynapses backward(reverse(), forward_);
      RunCircuit({layout_, Model::kWillshaw, Coding::kBinary, &forward, &backward, 1}, question,
                 cues, outputs);
      return;
    }
    const size_t grain = GrainFor(100 + forward_.outputs() / 8);
    bits::ParallelFor(cues.size(), grain, [&](size_t begin, size_t end) {
      if (question.cancelled()) return;
      for (size_t i = begin; i < end; ++i)
        Recall(cues[i].key, question.options.explain, outputs[i]);
    });
  }

  std::vector<double> Weights(uint32_t row) const override {
    return LinkSynapses(forward_, reverse()).Weights(row);
  }

  // At fill p, a key of k 1s lights each of the m - l wrong units with chance p^k. The capacity is
  // the fill at which that comes to one unit.
  Load load() const override {
    const double m = forward_.outputs();
    const double k = reverse().mean_activity();
    const double wrong = std::max(2.0, m - forward_.mean_activity());
    return {forward_.count() / (m * forward_.inputs()), k == 0 ? 0.5 : std::pow(wrong, -1 / k)};
  }

  size_t bytes() const override { return forward_.bytes() + (backward_ ? backward_->bytes() : 0); }

 private:
  // An auto-associative matrix is symmetric.
  const Links& reverse() const { return backward_ ? *backward_ : forward_; }

  // A unit's sum equals the number of the cue's 1s just if it has a link from each of them.
  void Recall(const Pattern& cue, bool explain, Output& output) const {
    alignas(64) uint64_t firing[bits::PaddedWords(kMaxBits)];
    const uint32_t width = forward_.outputs();
    if (!bits::IntersectRows(forward_.table(), cue.ones(), bits::PaddedWords(width), firing))
      return;
    Pattern& answer = backward_ ? output.value : output.key;
    answer = Pattern::FromWords(width, firing);
    if (explain) output.trace.push_back(Explain(cue, answer));
  }

  Step Explain(const Pattern& cue, const Pattern& answer) const {
    const auto sums = [&](const Pattern& input) {
      bits::RowSum sum;
      sum.Select(input.ones());
      return sum.Values(forward_.table(), forward_.outputs(), 0, 0);
    };
    Step step{backward_ ? Layer::kValue : Layer::kKey, sums(cue), answer};
    const std::vector<double> nets = backward_ ? step.net_inputs : sums(answer);
    ForEachOne(answer.ones(), [&](size_t j) { step.energy -= nets[j] / (backward_ ? 1 : 2); });
    return step;
  }

  bits::Layout layout_;
  size_t items_ = 0;
  Links forward_;
  std::optional<Links> backward_;
};

}  // namespace

std::shared_ptr<const Network> MakeWillshaw(const bits::Layout& layout) {
  return std::make_shared<Willshaw>(layout);
}

// A large change copies every page while the old ones are still in use.
size_t WillshawBytes(const bits::Layout& layout) {
  const Side key = Side::Key(layout);
  const Side value = Side::Value(layout);
  return 2 * (Links::Bytes(key, value) + (key == value ? 0 : Links::Bytes(value, key)));
}

}  // namespace engram::networks
