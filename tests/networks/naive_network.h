// The networks as the textbooks write them: dense matrices and plain loops.

#ifndef ENGRAM_TESTS_NETWORKS_NAIVE_NETWORK_H_
#define ENGRAM_TESTS_NETWORKS_NAIVE_NETWORK_H_

#include <vector>

#include "networks/network_fixture.h"

namespace engram::networks {

class NaiveNetwork {
 public:
  NaiveNetwork(const MemorySpec& spec, const std::vector<Pair>& items);

  const Table& weights() const { return forward_; }

  // Always with a trace. It lacks willshaw's Complete.
  Output Ask(const Question& question, Pair cue) const;

 private:
  double Number(char bit) const;
  double NetInput(const Table& weights, const std::string& input, size_t unit,
                  double diagonal) const;
  Step Advance(const Question& question, Layer layer, const Pair& cue, Pair& state) const;

  MemorySpec spec_;
  bool binary_;
  Table forward_;
  Table backward_;
};

}  // namespace engram::networks

#endif  // ENGRAM_TESTS_NETWORKS_NAIVE_NETWORK_H_
