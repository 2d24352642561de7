#ifndef ENGRAM_SERVER_NETWORKS_COMMON_SYNAPSES_H_
#define ENGRAM_SERVER_NETWORKS_COMMON_SYNAPSES_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "networks/common/state.h"
#include "search/common/buffer.h"

namespace engram::networks {

// A net input no larger than this is 0. It absorbs the rounding of `delta` weights and of a
// fractional diagonal.
inline constexpr double kTolerance = 1e-7;

// Adds to the signs of a word that of one unit's net input.
inline void AddSign(size_t unit, double net, bits::Signs& signs) {
  signs.above |= static_cast<uint64_t>(net > kTolerance) << (unit % 64);
  signs.below |= static_cast<uint64_t>(net < -kTolerance) << (unit % 64);
}

// Sets the free units of `state` by their net inputs, and returns whether any changed.
inline bool SettleAll(std::span<const double> nets, Tie tie, State& state) {
  bool changed = false;
  for (size_t w = 0; w < state.words(); ++w) {
    bits::Signs signs;
    for (size_t j = w * 64; j < std::min(nets.size(), w * 64 + 64); ++j) AddSign(j, nets[j], signs);
    changed |= state.Settle(w, signs, tie);
  }
  return changed;
}

// How units respond during one call.
struct Rule {
  Tie tie;
  double diagonal;  // scales each unit's weight onto itself; 1 between two layers
  const std::function<bool()>& cancelled;
};

// One cue's part in a step.
struct CueStep {
  const Cue* cue = nullptr;
  uint32_t steps = 0;  // taken so far
  State input;         // a sweep has none
  State output;
  bool changed = false;        // set by the step, if it changes `output`
  bits::Buffer<int32_t> memo;  // whatever one sweep leaves for the next
};

// The weights from one layer to another, or within one, and the way that they drive its units.
// Steps take several cues, so that one pass over the weights can serve them all.
class Synapses {
 public:
  virtual ~Synapses() = default;

  // Sets all units of each output at once, from its input.
  virtual void Fire(std::span<CueStep* const> jobs, const Rule& rule) const = 0;

  // Updates the units of each output one at a time, each from the others. Within one layer only.
  virtual void Sweep(std::span<CueStep* const> jobs, const Rule& rule) const = 0;

  // The net input of every unit.
  virtual std::vector<double> NetInputs(const State& input, double diagonal) const = 0;

  // The weights from one input unit.
  virtual std::vector<double> Weights(uint32_t input) const = 0;

  // Roughly the processor cycles that Fire takes for one cue.
  virtual size_t cost() const = 0;
};

// Work is handed to another thread only in pieces of at least this many cycles.
inline constexpr size_t kCyclesPerTask = 50'000;

// How many parts of `cycles` each make up such a piece.
inline size_t GrainFor(size_t cycles) { return kCyclesPerTask / (cycles + 1) + 1; }

}  // namespace engram::networks

#endif  // ENGRAM_SERVER_NETWORKS_COMMON_SYNAPSES_H_
