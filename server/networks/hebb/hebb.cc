// Hebb's rule: W = SᵀT. A Hopfield network within one layer, and a BAM between two.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "networks/common/dense_synapses.h"
#include "networks/common/dynamics.h"
#include "networks/hebb/factored_synapses.h"
#include "networks/networks.h"
#include "search/common/parallel.h"

namespace engram::networks {
namespace {

// Whether W itself is quicker to apply than its factors S and T.
bool IsDense(const bits::Layout& layout, size_t items) {
  const size_t n = layout.key_bits;
  const size_t m = Side::Value(layout).bits;
  return !FactoredSynapses::Fits(items, std::max(n, m)) ||
         (items > 64 && items * (n + m) > 8 * n * m);
}

size_t HeldBytes(const bits::Layout& layout, size_t items) {
  const uint32_t n = layout.key_bits;
  const uint32_t m = layout.value_bits;
  if (!IsDense(layout, items)) {
    return WordsFor(items) * (PatternBlock::Bytes(n) + (m == 0 ? 0 : PatternBlock::Bytes(m)));
  }
  return m == 0 ? DenseSynapses::Bytes(n, n)
                : DenseSynapses::Bytes(n, m) + DenseSynapses::Bytes(m, n);
}

class Hebb final : public Network {
 public:
  Hebb(const bits::Layout& layout, Coding coding, size_t items)
      : layout_(layout), coding_(coding), items_(items) {}

  std::shared_ptr<const Network> Updated(const Change& change) const override {
    auto next = std::make_shared<Hebb>(layout_, coding_, change.count);
    // Each deletion searches the blocks, so many are quicker done by starting again.
    const bool dense = IsDense(layout_, change.count);
    const bool afresh = dense != IsDense(layout_, items_) ||
                        change.removed.size() > (dense ? change.count : size_t{64});
    const Hebb empty(layout_, coding_, 0);
    const std::vector<bits::Row> all = afresh ? change.all() : std::vector<bits::Row>();
    const Change whole{.added = all, .cancelled = change.cancelled};
    if (dense) {
      next->AddUp(afresh ? empty : *this, afresh ? whole : change);
    } else {
      next->RebuildBlocks(afresh ? empty : *this, afresh ? whole : change);
    }
    return next;
  }

  void Run(const Question& question, std::span<const Cue> cues,
           std::span<Output> outputs) const override {
    if (items_ != 0) RunCircuit(circuit(), question, cues, outputs);
  }

  std::vector<double> Weights(uint32_t row) const override {
    return items_ == 0 ? std::vector<double>(value().bits) : circuit().forward->Weights(row);
  }

  // In 0/1 any two keys that share a 1 disturb each other. Between two layers, crosstalk reaches
  // about one wrong bit in m at n / (2 ln m) items.
  Load load() const override {
    const double n = layout_.key_bits;
    const double capacity = coding_ == Coding::kBinary ? 1 / n
                            : hetero() ? 1 / (2 * std::log(std::max(layout_.value_bits, 8U)))
                                       : 0.138;
    return {items_ / n, capacity};
  }

  size_t bytes() const override { return HeldBytes(layout_, items_); }

 private:
  struct Direction {
    const Synapses* get() const {
      if (dense) return &*dense;
      return factored ? &*factored : nullptr;
    }

    std::optional<FactoredSynapses> factored;
    std::optional<DenseSynapses> dense;
  };

  bool hetero() const { return layout_.value_bits != 0; }
  bool two_way() const { return hetero() && coding_ == Coding::kBipolar; }
  Side key() const { return Side::Key(layout_); }
  Side value() const { return Side::Value(layout_); }
  Circuit circuit() const {
    return {layout_, Model::kHebb, coding_, forward_.get(), backward_.get(), 0};
  }

  void AddUp(const Hebb& old, const Change& change) {
    const auto add_up = [&](const Direction& before, Side from, Side to, Direction& after) {
      Matrix weights = before.dense ? before.dense->weights() : Matrix(to.bits, from.bits);
      AddOuterProducts(change.removed, from, to, coding_, -1, change.cancelled, weights);
      AddOuterProducts(change.added, from, to, coding_, 1, change.cancelled, weights);
      after.dense.emplace(std::move(weights), coding_, !hetero());
    };
    add_up(old.forward_, key(), value(), forward_);
    if (two_way()) add_up(old.backward_, value(), key(), backward_);
  }

  // The last item takes the place of a deleted one, so a change touches few blocks.
  void RebuildBlocks(const Hebb& old, const Change& change) {
    std::vector<const uint64_t*> keys;
    std::vector<const uint64_t*> values;
    for (size_t i = 0; i < old.items_; ++i) {
      keys.push_back(old.keys_[i / 64]->pattern(i % 64));
      values.push_back((hetero() ? old.values_ : old.keys_)[i / 64]->pattern(i % 64));
    }
    std::vector<bool> touched(WordsFor(old.items_ + change.added.size()));
    for (const bits::Row row : change.removed) {
      const auto same = [&](Side side, const uint64_t* pattern) {
        return std::equal(side.Of(row).begin(), side.Of(row).end(), pattern);
      };
      size_t i = keys.size() - 1;
      while (i > 0 && !(same(key(), keys[i]) && same(value(), values[i]))) --i;
      touched[i / 64] = touched[(keys.size() - 1) / 64] = true;
      for (auto* side : {&keys, &values}) {
        (*side)[i] = side->back();
        side->pop_back();
      }
    }
    for (const bits::Row row : change.added) {
      touched[keys.size() / 64] = true;
      keys.push_back(key().Of(row).data());
      values.push_back(value().Of(row).data());
    }

    const auto rebuild = [&](PatternBlocks pattern_blocks, std::span<const uint64_t*> patterns,
                             uint32_t width) {
      pattern_blocks.resize(WordsFor(items_));
      bits::ParallelFor(pattern_blocks.size(), GrainFor(4 * width), [&](size_t begin, size_t end) {
        for (size_t s = begin; s < end; ++s) {
          if (!touched[s]) continue;
          pattern_blocks[s] = std::make_shared<PatternBlock>(
              patterns.subspan(s * 64, std::min<size_t>(64, items_ - s * 64)), width, !hetero());
        }
      });
      return pattern_blocks;
    };
    keys_ = rebuild(old.keys_, keys, key().bits);
    if (hetero()) values_ = rebuild(old.values_, values, value().bits);
    forward_.factored.emplace(keys_, key().bits, hetero() ? values_ : keys_, value().bits, items_,
                              coding_);
    if (two_way()) {
      backward_.factored.emplace(values_, value().bits, keys_, key().bits, items_, coding_);
    }
  }

  bits::Layout layout_;
  Coding coding_;
  size_t items_;
  PatternBlocks keys_;
  PatternBlocks values_;
  Direction forward_;
  Direction backward_;
};

}  // namespace

std::shared_ptr<const Network> MakeHebb(const bits::Layout& layout, Coding coding) {
  return std::make_shared<Hebb>(layout, coding, 0);
}

// The old network lives until the new one is whole.
size_t HebbBytes(const bits::Layout& layout, size_t items) { return 2 * HeldBytes(layout, items); }

}  // namespace engram::networks
