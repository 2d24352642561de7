#include "networks/common/dynamics.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "search/common/parallel.h"

namespace engram::networks {
namespace {

// The most cues that step together.
constexpr size_t kGroup = 128;

bool IsHetero(const Circuit& circuit) { return circuit.layout.value_bits != 0; }

Rule RuleFor(const Circuit& circuit, const Question& question) {
  const bool settles = question.call == QueryCall::kComplete;
  const bool signed_value = IsHetero(circuit) && circuit.coding == Coding::kBipolar;
  const Tie tie = settles ? Tie::kKeep : signed_value ? Tie::kUnknown : Tie::kLow;
  const double diagonal = settles && !IsHetero(circuit) ? circuit.settling_diagonal : 1;
  return {question.options.tie.value_or(tie), question.options.diagonal.value_or(diagonal),
          question.cancelled};
}

// One cue on its way through the network.
struct Walk {
  CueStep job;
  State key;
  State other;  // the value; in an auto memory, the key as it was before the step
  Layer next = Layer::kKey;
  absl::InlinedVector<uint64_t, 4> seen;  // hashes of the earlier states
  Output* output = nullptr;
};

// Runs a few cues in step.
class Group {
 public:
  Group(const Circuit& circuit, const Question& question, std::span<const Cue> cues,
        std::span<Output> outputs)
      : circuit_(circuit),
        options_(question.options),
        rule_(RuleFor(circuit, question)),
        hetero_(IsHetero(circuit)),
        settles_(question.call == QueryCall::kComplete),
        sweeps_(settles_ && !hetero_ && options_.update != Update::kSync) {
    const uint32_t key_bits = circuit.layout.key_bits;
    const uint32_t other_bits = hetero_ ? circuit.layout.value_bits : key_bits;
    const size_t key_words = State::StorageWords(key_bits);
    const size_t words = key_words + State::StorageWords(other_bits);
    storage_.resize(cues.size() * words);
    walks_.reserve(cues.size());
    for (size_t i = 0; i < cues.size(); ++i) {
      const bool from_key = Speaks(cues[i].key);
      if (!from_key && !(settles_ && Speaks(cues[i].value))) continue;
      Walk& walk = walks_.emplace_back();
      walk.job.cue = &cues[i];
      walk.key = State(&storage_[i * words], key_bits, cues[i].key, options_.clamp);
      walk.other =
          State(&storage_[i * words + key_words], other_bits, cues[i].value, options_.clamp);
      walk.next = hetero_ && from_key ? Layer::kValue : Layer::kKey;
      walk.output = &outputs[i];
    }
  }

  void Run() {
    absl::InlinedVector<Walk*, kGroup> walks;
    for (Walk& walk : walks_) walks.push_back(&walk);
    while (!walks.empty() && !rule_.cancelled()) {
      absl::InlinedVector<CueStep*, kGroup> forward;
      absl::InlinedVector<CueStep*, kGroup> backward;
      for (Walk* walk : walks) {
        Prepare(*walk);
        (GoesBack(*walk) ? backward : forward).push_back(&walk->job);
      }
      if (sweeps_) {
        circuit_.forward->Sweep(forward, rule_);
      } else if (!forward.empty()) {
        circuit_.forward->Fire(forward, rule_);
      }
      if (!backward.empty()) circuit_.backward->Fire(backward, rule_);
      walks.erase(std::remove_if(walks.begin(), walks.end(), [&](Walk* w) { return Finish(*w); }),
                  walks.end());
    }
  }

 private:
  // Whether a side of a cue gives the network anything to go on.
  bool Speaks(const Pattern& side) const {
    if (circuit_.model != Model::kWillshaw) return side.known_count() != 0;
    return std::ranges::any_of(side.ones(), [](uint64_t word) { return word != 0; });
  }

  bool GoesBack(const Walk& walk) const { return hetero_ && walk.next == Layer::kKey; }

  void Prepare(Walk& walk) const {
    const bool to_value = walk.next == Layer::kValue;
    if (!hetero_) std::copy(walk.key.ones, walk.key.free, walk.other.ones);
    walk.job.input = to_value ? walk.key : walk.other;
    walk.job.output = to_value ? walk.other : walk.key;
    walk.job.changed = false;
    if (settles_) walk.seen.push_back(Hash(walk));
  }

  uint64_t Hash(const Walk& walk) const {
    const auto hash = [](const State& state, uint64_t seed) {
      return XXH3_64bits_withSeed(state.ones, 2 * state.words() * sizeof(uint64_t), seed);
    };
    return hash(walk.key, hetero_ ? hash(walk.other, static_cast<uint64_t>(walk.next)) : 0);
  }

  // Accounts for the step just taken, and returns whether it was the last.
  bool Finish(Walk& walk) const {
    Output& output = *walk.output;
    if (options_.explain) output.trace.push_back(Explain(walk));
    if (!settles_) {
      (hetero_ ? output.value : output.key) = walk.job.output.ToPattern();
      return true;
    }
    output.steps = ++walk.job.steps;
    if (hetero_) walk.next = walk.next == Layer::kKey ? Layer::kValue : Layer::kKey;
    if (!walk.job.changed && (!hetero_ || output.steps > 1)) {  // each layer has had its turn
      output.stop = Stop::kStable;
    } else if (std::ranges::find(walk.seen, Hash(walk)) != walk.seen.end()) {
      output.stop = Stop::kCycle;
    } else if (output.steps >= options_.max_steps.value_or(kDefaultMaxSteps)) {
      output.stop = Stop::kStepLimit;
    } else {
      return false;
    }
    output.key = walk.key.ToPattern();
    if (hetero_) output.value = walk.other.ToPattern();
    return true;
  }

  Step Explain(const Walk& walk) const {
    const Synapses& synapses = GoesBack(walk) ? *circuit_.backward : *circuit_.forward;
    const State& before = walk.job.input;
    const State& after = walk.job.output;
    Step step{walk.next, synapses.NetInputs(before, rule_.diagonal), after.ToPattern()};
    if (sweeps_ && circuit_.model != Model::kWillshaw) {
      // A unit felt the changes of those before it.
      for (uint32_t i = 0; i < after.width && !rule_.cancelled(); ++i) {
        if (after[i] == before[i]) continue;
        const std::vector<double> weights = synapses.Weights(i);
        for (uint32_t j = i + 1; j < after.width; ++j) {
          step.net_inputs[j] += (after[i] - before[i]) * weights[j];
        }
      }
    }
    // E = -xWy between two layers, and -xWx/2 within one.
    const std::vector<double> nets =
        hetero_ ? step.net_inputs : synapses.NetInputs(after, rule_.diagonal);
    for (uint32_t j = 0; j < after.width; ++j) {
      const int activity = circuit_.coding == Coding::kBinary ? std::max(after[j], 0) : after[j];
      step.energy -= activity * nets[j] / (hetero_ ? 1 : 2);
      if (std::abs(step.net_inputs[j]) <= kTolerance) step.net_inputs[j] = 0;
    }
    return step;
  }

  const Circuit& circuit_;
  const QueryOptions& options_;
  const Rule rule_;
  const bool hetero_;
  const bool settles_;
  const bool sweeps_;
  bits::Buffer<uint64_t> storage_;
  std::vector<Walk> walks_;
};

}  // namespace

size_t RunBytes(const MemorySpec& spec, const Question& question, size_t cues) {
  const size_t width = std::max(spec.key_bits, spec.value_bits);
  const size_t steps = question.call == QueryCall::kRecall
                           ? 1
                           : question.options.max_steps.value_or(kDefaultMaxSteps);
  // A cue that is stepping has a few net inputs for each unit: doubles in `delta`, else integers.
  const size_t stepping =
      sizeof(Walk) + 16 * steps + width * (spec.model == Model::kDelta ? 32 : 8);
  const size_t trace = question.options.explain ? steps * (2 * sizeof(Step) + 9 * width) : 0;
  return std::min(cues, kGroup * bits::Threads()) * stepping + cues * trace;
}

void RunCircuit(const Circuit& circuit, const Question& question, std::span<const Cue> cues,
                std::span<Output> outputs) {
  const size_t share = (cues.size() + bits::Threads() - 1) / bits::Threads();
  const size_t grain = std::min(kGroup, std::max(share, GrainFor(circuit.forward->cost())));
  bits::ParallelFor(cues.size(), grain, [&](size_t begin, size_t end) {
    Group(circuit, question, cues.subspan(begin, end - begin), outputs.subspan(begin)).Run();
  });
}

}  // namespace engram::networks
