#include "engine/load_sample.h"

#include <algorithm>
#include <bit>
#include <random>
#include <vector>

#include "engram/status.h"

namespace engram::engine {
namespace {

constexpr size_t kSampleSize = 64;
constexpr uint32_t kDamageOneIn = 50;
// A network that can mend so little damage does it in a step or two.
constexpr uint32_t kStepsToMend = 4;

// The key with one bit in 50 wrong, and at least one. A `willshaw` network fills in missing 1s and
// takes all others for true, so there it is 1s that go missing.
Pattern Damaged(const Pattern& key, bool only_ones, std::minstd_rand& random) {
  uint32_t candidates = only_ones ? 0 : key.width();
  for (const uint64_t word : key.ones()) candidates += only_ones ? std::popcount(word) : 0;
  // A cue must keep something to go on.
  if (candidates < 2) return key;
  Pattern damaged = key;
  for (uint32_t left = std::max(1U, candidates / kDamageOneIn); left != 0;) {
    const uint32_t i = random() % key.width();
    if (damaged[i] != key[i] || (only_ones && key[i] != Bit::kOne)) continue;
    damaged.Set(i, key[i] == Bit::kOne ? Bit::kZero : Bit::kOne);
    --left;
  }
  return damaged;
}

// How many of `cues` give their item's value or, in an auto-associative memory, its key.
absl::StatusOr<uint32_t> CountRight(const Snapshot& snapshot, std::span<const bits::Place> items,
                                    std::span<const Cue> cues, uint32_t steps, Task& task) {
  const MemorySpec& spec = snapshot.spec();
  networks::Question question{.cancelled = std::cref(task.cancelled())};
  if (!spec.hetero() && spec.coding != Coding::kBinary) {
    question.call = QueryCall::kComplete;
    if (spec.model != Model::kWillshaw) question.options.max_steps = steps;
  }
  Claim ram(task);
  ENGRAM_RETURN_IF_ERROR(ram.Resize(AskBytes(spec, question, 0, cues.size())));
  const bits::Layout& layout = snapshot.items().layout();
  std::vector<Outcome> outcomes(cues.size());
  snapshot.model().Ask({layout}, question, {}, {}, cues, outcomes);
  ENGRAM_RETURN_IF_ERROR(task.CheckWanted());
  uint32_t right = 0;
  for (size_t i = 0; i < cues.size(); ++i) {
    const bits::Row row = snapshot.items()[items[i]].row;
    const networks::Output& output = outcomes[i].output;
    right += (spec.hetero() ? output.value == layout.ValuePattern(row)
                            : output.key == layout.KeyPattern(row));
  }
  return right;
}

}  // namespace

absl::StatusOr<std::optional<Load>> MeasureLoad(const Snapshot& snapshot, Trial trial, Task& task) {
  std::optional<Load> load = snapshot.model().load();
  if (!load) return load;
  const ItemSet& items = snapshot.items();
  const std::vector<bits::Place> sample = items.Sample(std::min(kSampleSize, items.size()));
  load->sampled = sample.size();
  std::vector<Cue> cues;
  cues.reserve(sample.size());
  for (const bits::Place place : sample)
    cues.push_back({items.layout().KeyPattern(items[place].row)});
  // Energy only falls, so a state that leaves its key in the first step never comes back.
  ENGRAM_ASSIGN_OR_RETURN(load->recalled, CountRight(snapshot, sample, cues, 1, task));
  if (trial == Trial::kOwnKeys) return load;

  std::minstd_rand random;  // the same damage every time, so that two measurements compare
  for (Cue& cue : cues) {
    cue.key = Damaged(cue.key, snapshot.spec().model == Model::kWillshaw, random);
  }
  ENGRAM_ASSIGN_OR_RETURN(load->mended, CountRight(snapshot, sample, cues, kStepsToMend, task));
  return load;
}

}  // namespace engram::engine
