#ifndef ENGRAM_SERVER_NETWORKS_COMMON_NETWORK_H_
#define ENGRAM_SERVER_NETWORKS_COMMON_NETWORK_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "engram/layout.h"
#include "engram/options.h"
#include "engram/types.h"

namespace engram::networks {

// Thread-safe. Once it holds, work may stop and leave its outputs unfinished.
using Cancelled = std::function<bool()>;

// What a batch of cues is asked.
struct Question {
  QueryCall call = QueryCall::kRecall;
  QueryOptions options;
  Cancelled cancelled = [] { return false; };
};

// What a model makes of one cue. Recall sets `value` in a hetero memory and `key` in an auto one.
// Complete sets `key`, `value` (hetero), `steps` and `stop`. Both patterns stay empty for a cue
// that has nothing to go on.
struct Output {
  Pattern key;
  Pattern value;
  uint32_t steps = 0;
  std::optional<Stop> stop;
  std::vector<Step> trace;  // with `explain`
};

// A change to the set of items. The rows last only for the call.
struct Change {
  std::span<const bits::Row> removed;
  std::span<const bits::Row> added;
  // Lists every item after the change, oldest first. Each call costs a pass over them.
  std::function<std::vector<bits::Row>()> all;
  // How many items that is.
  size_t count = 0;
  // If this comes to hold, the network that results must be thrown away.
  Cancelled cancelled = [] { return false; };
};

// The weights and dynamics of an associative network. It is immutable, so any number of threads
// may run it while a writer derives the next one.
class Network {
 public:
  virtual ~Network() = default;

  // The network after a change. Its weights depend only on the items that remain.
  virtual std::shared_ptr<const Network> Updated(const Change& change) const = 0;

  // Answers a question that passed CheckQuery, spreading the work over the pool. A side of a cue is
  // empty or has the memory's width. A cue with no known bit, like any cue to a network with no
  // items, gets no output.
  virtual void Run(const Question& question, std::span<const Cue> cues,
                   std::span<Output> outputs) const = 0;

  // The weights from key bit `row` to each output bit.
  virtual std::vector<double> Weights(uint32_t row) const = 0;

  // Sets `load` and `capacity`.
  virtual Load load() const = 0;

  // The RAM that it holds.
  virtual size_t bytes() const = 0;
};

// An empty network. `spec` is valid, and its model is not `exact`.
std::shared_ptr<const Network> MakeNetwork(const MemorySpec& spec);

// The most RAM that deriving and holding such a network with that many items takes.
size_t NetworkBytes(const MemorySpec& spec, size_t items);

// The most RAM that running such a network on that many cues takes, beside their outputs' patterns.
size_t RunBytes(const MemorySpec& spec, const Question& question, size_t cues);

}  // namespace engram::networks

#endif  // ENGRAM_SERVER_NETWORKS_COMMON_NETWORK_H_
