#ifndef ENGRAM_SERVER_NETWORKS_DELTA_THIN_SYNAPSES_H_
#define ENGRAM_SERVER_NETWORKS_DELTA_THIN_SYNAPSES_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "networks/common/synapses.h"
#include "networks/delta/least_squares.h"

namespace engram::networks {

// Real weights of low rank, never formed: x·W = (x·gains)·weightsᵀ.
class ThinSynapses final : public Synapses {
 public:
  // `factors` has gains.
  explicit ThinSynapses(Solution factors) : factors_(std::move(factors)) {}

  void Fire(std::span<CueStep* const> jobs, const Rule& rule) const override;
  void Sweep(std::span<CueStep* const> jobs, const Rule& rule) const override;
  std::vector<double> NetInputs(const State& input, double diagonal) const override;
  std::vector<double> Weights(uint32_t input) const override;
  size_t cost() const override { return bytes() / 16; }

  const Solution& factors() const { return factors_; }
  size_t bytes() const { return factors_.weights.bytes() + factors_.gains->bytes(); }

 private:
  Solution factors_;
};

}  // namespace engram::networks

#endif  // ENGRAM_SERVER_NETWORKS_DELTA_THIN_SYNAPSES_H_
