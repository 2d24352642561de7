#ifndef ENGRAM_SERVER_NETWORKS_COMMON_DENSE_SYNAPSES_H_
#define ENGRAM_SERVER_NETWORKS_COMMON_DENSE_SYNAPSES_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "networks/common/matrix.h"
#include "networks/common/synapses.h"
#include "search/common/buffer.h"

namespace engram::networks {

// A full matrix of weights in double precision.
//
// A step needs only the sign of each net input. So it adds up a copy of the weights rounded to 16
// bits, and goes to the doubles only for a unit whose sum is within its worst rounding error of 0.
// The answers are those of the doubles.
class DenseSynapses final : public Synapses {
 public:
  // `weights` has a row per output unit. `recurrent` says that those are the input units too.
  DenseSynapses(Matrix weights, Coding coding, bool recurrent);

  void Fire(std::span<CueStep* const> jobs, const Rule& rule) const override;
  void Sweep(std::span<CueStep* const> jobs, const Rule& rule) const override;
  std::vector<double> NetInputs(const State& input, double diagonal) const override;
  std::vector<double> Weights(uint32_t input) const override;
  size_t cost() const override { return rounded_.size() / 64; }

  const Matrix& weights() const { return weights_; }
  size_t bytes() const { return Bytes(weights_.columns, weights_.rows); }
  static size_t Bytes(size_t inputs, size_t outputs);

 private:
  void RoundStrip(size_t strip);
  // The units of `input` that feed anything.
  const uint64_t* Active(const State& input) const {
    return coding_ == Coding::kBinary ? input.ones : input.known;
  }
  // The rounded weight of each unit onto itself, if it has one.
  std::vector<int32_t> SelfWeights(double diagonal) const;
  // Sets the memo of each job to its rounded net inputs.
  void Estimate(std::span<CueStep* const> jobs, std::span<const int32_t> self) const;
  double NetInput(const State& input, size_t unit, double diagonal) const;
  void SweepWord(size_t word, std::span<const int32_t> self, const Rule& rule, CueStep& job) const;

  Matrix weights_;
  Coding coding_;
  bool recurrent_;
  size_t strips_;
  size_t strip_size_;
  bits::Buffer<int16_t> rounded_;  // strips with a row per input unit, without the diagonal
  // For each output unit, in its own scale:
  std::vector<int32_t> totals_;   // minus the sum of its rounded weights
  std::vector<int32_t> margins_;  // the most that its estimate can be off, with the tolerance
  std::vector<double> diagonal_;
};

}  // namespace engram::networks

#endif  // ENGRAM_SERVER_NETWORKS_COMMON_DENSE_SYNAPSES_H_
