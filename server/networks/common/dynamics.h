// What the networks share: one pass, settling within a layer, and echoing between two.

#ifndef ENGRAM_SERVER_NETWORKS_COMMON_DYNAMICS_H_
#define ENGRAM_SERVER_NETWORKS_COMMON_DYNAMICS_H_

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "engram/layout.h"
#include "networks/common/network.h"
#include "networks/common/synapses.h"

namespace engram::networks {

inline constexpr uint32_t kDefaultMaxSteps = 100;

// A network as its dynamics see it.
struct Circuit {
  bits::Layout layout;
  Model model;
  Coding coding;
  const Synapses* forward;
  const Synapses* backward;  // null in an auto-associative memory
  double settling_diagonal;  // the default in Complete
};

// Network::Run.
void RunCircuit(const Circuit& circuit, const Question& question, std::span<const Cue> cues,
                std::span<Output> outputs);

}  // namespace engram::networks

#endif  // ENGRAM_SERVER_NETWORKS_COMMON_DYNAMICS_H_
