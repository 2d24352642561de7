// The networks as one would write them in float Eigen, built for this very processor.

#ifndef ENGRAM_TESTS_BENCH_NETWORKS_NATIVE_H_
#define ENGRAM_TESTS_BENCH_NETWORKS_NATIVE_H_

#include <memory>
#include <span>

#include "networks/common/network.h"

namespace engram::bench {

// Auto-associative, with default options, and cues that have no unknown bits.
class FloatNetwork {
 public:
  // Learns the keys. A `factored` hebb network keeps S, and the others W.
  FloatNetwork(Model model, bool factored, std::span<const Pattern> keys);
  ~FloatNetwork();

  // Sets the key of each output. Like Network::Run, it spreads a batch over the pool.
  void Run(QueryCall call, std::span<const Cue> cues, std::span<networks::Output> outputs) const;

 private:
  struct Weights;
  std::unique_ptr<Weights> weights_;
};

}  // namespace engram::bench

#endif  // ENGRAM_TESTS_BENCH_NETWORKS_NATIVE_H_
