#include "bench/networks_native.h"

// Keeps the linker from mixing these instantiations with the server's portable ones.
#define Eigen NativeEigen
#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cstring>
#include <tuple>
#include <vector>

#include "search/common/parallel.h"

namespace engram::bench {
namespace {

using Eigen::Index;
using Eigen::MatrixXf;  // a column per pattern
using Eigen::VectorXf;
using networks::Output;

constexpr int kMaxSweeps = 100;

// Widths are multiples of 64. Both loops are in the form that compilers turn into vector code.
void Unpack(const Pattern& pattern, float* units) {
  for (size_t half = 0; half < pattern.width() / 32; ++half) {
    const uint32_t bits = pattern.ones()[half / 2] >> (half % 2 * 32);
#pragma GCC unroll 1
    for (uint32_t i = 0; i < 32; ++i) units[half * 32 + i] = ((bits >> i) & 1) != 0 ? 1.0F : -1.0F;
  }
}

Pattern Above(const float* nets, size_t width, float threshold) {
  uint64_t words[1024];
  for (size_t w = 0; w < width / 64; ++w) {
    uint8_t flags[64];
    for (size_t i = 0; i < 64; ++i) flags[i] = nets[w * 64 + i] > threshold;
    words[w] = 0;
    for (size_t byte = 0; byte < 8; ++byte) {
      uint64_t eight = 0;
      std::memcpy(&eight, flags + 8 * byte, 8);
      words[w] |= (eight * 0x0102040810204080 >> 56) << (8 * byte);
    }
  }
  return Pattern::FromWords(width, words);
}

std::vector<Index> Ones(const Pattern& pattern) {
  std::vector<Index> units;
  units.reserve(32);
  for (size_t w = 0; w < pattern.ones().size(); ++w) {
    for (uint64_t rest = pattern.ones()[w]; rest != 0; rest &= rest - 1) {
      units.push_back(w * 64 + std::countr_zero(rest));
    }
  }
  return units;
}

}  // namespace

struct FloatNetwork::Weights {
  void RunSigned(QueryCall call, std::span<const Cue> cues, std::span<Output> outputs) const {
    const Index n = cues[0].key.width();
    MatrixXf x(n, cues.size());
    for (size_t c = 0; c < cues.size(); ++c) Unpack(cues[c].key, x.col(c).data());
    MatrixXf product = (factored ? s : w) * x;
    if (factored && call == QueryCall::kRecall) product = s.transpose() * product;
    for (size_t c = 0; c < cues.size(); ++c) {
      if (call == QueryCall::kComplete) Settle(x.col(c), product.col(c));
      outputs[c].key = Above((call == QueryCall::kComplete ? x : product).col(c).data(), n, 0);
    }
  }

  // `sums` is S·x or W·x, and follows each flip.
  void Settle(Eigen::Ref<VectorXf> x, Eigen::Ref<VectorXf> sums) const {
    bool changed = true;
    for (int sweep = 0; changed && sweep < kMaxSweeps; ++sweep) {
      changed = false;
      for (Index i = 0; i < x.size(); ++i) {
        if ((factored ? s.col(i).dot(sums) : sums[i]) * x[i] >= diagonal_loss[i]) continue;
        x[i] = -x[i];
        sums += 2 * x[i] * (factored ? s : w).col(i);
        changed = true;
      }
    }
  }

  Pattern Classical(const std::vector<Index>& active, VectorXf& sums) const {
    sums.setZero(w.rows());
    for (const Index unit : active) sums += w.col(unit);
    return Above(sums.data(), sums.size(), active.size() - 0.5F);
  }

  // Returns how many of `cue` are left, and how many units in all.
  std::pair<size_t, size_t> Grow(std::vector<Index>& active, const Pattern& cue,
                                 VectorXf& sums) const {
    active = Ones(Classical(active, sums));
    Prune(active);
    const auto cued = [&](Index unit) { return cue[unit] == Bit::kOne; };
    while (active.size() > most_ones) {
      const auto worst = std::ranges::max_element(
          active, {}, [&](Index unit) { return std::tuple(!cued(unit), degrees[unit], unit); });
      if (cued(*worst)) break;
      active.erase(worst);
    }
    return {std::ranges::count_if(active, cued), active.size()};
  }

  void Prune(std::vector<Index>& active) const {
    VectorXf lacks = active.size() - w(active, active).colwise().sum().array();
    for (;;) {
      const auto rank = [&](size_t i) { return std::tuple(lacks[i], degrees[active[i]], i); };
      size_t worst = 0;
      for (size_t i = 1; i < active.size(); ++i) worst = rank(i) > rank(worst) ? i : worst;
      if (active.empty() || lacks[worst] == 0) return;
      const Index dropped = active[worst];
      active.erase(active.begin() + worst);
      for (size_t i = 0; i < active.size(); ++i) {
        lacks[i] = lacks[i + (i >= worst)] - (1 - w(active[i], dropped));
      }
    }
  }

  // The rule of docs/models.md.
  Pattern CompleteSparse(const Pattern& cue, VectorXf& sums) const {
    const std::vector<Index> ones = Ones(cue);
    std::vector<Index> best = ones;
    Prune(best);
    auto merit = Grow(best, cue, sums);
    for (std::vector<Index> active; active != best;) {
      active = best;
      for (const Index unit : ones) {
        if (std::ranges::binary_search(active, unit) || w(unit, unit) == 0) continue;
        std::vector<Index> core = {unit};
        for (const Index i : active) {
          if (cue[i] == Bit::kOne && w(i, unit) != 0) core.push_back(i);
        }
        if (core.size() < merit.first) continue;
        if (const auto grown = Grow(core, cue, sums); grown > merit) merit = grown, best = core;
      }
    }
    Pattern key(cue.width());
    for (const Index unit : best) key.Set(unit, Bit::kOne);
    return key;
  }

  Model model;
  bool factored;
  MatrixXf s;  // a row per item
  MatrixXf w;
  VectorXf diagonal_loss;
  VectorXf degrees;
  size_t most_ones = 0;
};

FloatNetwork::FloatNetwork(Model model, bool factored, std::span<const Pattern> keys)
    : weights_(new Weights{model, factored}) {
  const Index n = keys[0].width();
  MatrixXf& w = weights_->w;
  if (model == Model::kWillshaw) {
    w.setZero(n, n);
    for (const Pattern& key : keys) {
      const std::vector<Index> ones = Ones(key);
      w(ones, ones).setOnes();
      weights_->most_ones = std::max(weights_->most_ones, ones.size());
    }
    weights_->degrees = w.colwise().sum();
    return;
  }
  MatrixXf columns(n, keys.size());
  for (size_t i = 0; i < keys.size(); ++i) Unpack(keys[i], columns.col(i).data());
  weights_->diagonal_loss.setConstant(n, keys.size());
  if (factored) {
    weights_->s = columns.transpose();
    return;
  }
  if (model == Model::kDelta) {
    // W = Sᵀ(SSᵀ)⁻¹S: the quickest solve there is, though only for independent keys.
    const Eigen::LLT<MatrixXf> gram(columns.transpose() * columns);
    gram.matrixU().solveInPlace<Eigen::OnTheRight>(columns);
  }
  w.resize(n, n);
  bits::ParallelFor(n, n / bits::Threads(), [&](size_t begin, size_t end) {
    w.middleCols(begin, end - begin).noalias() =
        columns * columns.middleRows(begin, end - begin).transpose();
  });
  if (model == Model::kDelta) weights_->diagonal_loss = 0.85F * w.diagonal();
}

FloatNetwork::~FloatNetwork() = default;

void FloatNetwork::Run(QueryCall call, std::span<const Cue> cues, std::span<Output> outputs) const {
  const size_t share = std::clamp<size_t>(cues.size() / bits::Threads(), 1, 256);
  bits::ParallelFor(cues.size(), share, [&](size_t begin, size_t end) {
    if (weights_->model != Model::kWillshaw) {
      weights_->RunSigned(call, cues.subspan(begin, end - begin), outputs.subspan(begin));
      return;
    }
    VectorXf sums;
    for (size_t c = begin; c < end; ++c) {
      outputs[c].key = call == QueryCall::kRecall ? weights_->Classical(Ones(cues[c].key), sums)
                                                  : weights_->CompleteSparse(cues[c].key, sums);
    }
  });
}

}  // namespace engram::bench
