#ifndef ENGRAM_SERVER_NETWORKS_WILLSHAW_LINK_SYNAPSES_H_
#define ENGRAM_SERVER_NETWORKS_WILLSHAW_LINK_SYNAPSES_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "networks/common/synapses.h"
#include "networks/willshaw/links.h"

namespace engram::networks {

// The steps of Complete on a 0/1 memory matrix. A unit's net input is its number of links from
// active units.
class LinkSynapses final : public Synapses {
 public:
  // `reverse` is the transpose of `links`.
  LinkSynapses(const Links& links, const Links& reverse) : links_(links), reverse_(reverse) {}

  // Between two layers: applies the classical rule to the largest part of the active units that
  // fires as many units as the sparsest stored pattern has.
  void Fire(std::span<CueStep* const> jobs, const Rule& rule) const override;

  // Within one layer, where a stored pattern is a set of units that are all linked: moves to such a
  // set that keeps more of the cue, or keeps as much and is larger.
  void Sweep(std::span<CueStep* const> jobs, const Rule& rule) const override;

  std::vector<double> NetInputs(const State& input, double diagonal) const override;
  std::vector<double> Weights(uint32_t input) const override;
  size_t cost() const override { return 1000 + links_.outputs(); }

 private:
  const Links& links_;
  const Links& reverse_;
};

}  // namespace engram::networks

#endif  // ENGRAM_SERVER_NETWORKS_WILLSHAW_LINK_SYNAPSES_H_
