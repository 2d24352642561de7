// The measures with a score in process, against a popcount scan over keys sorted by weight.
//
// ENGRAM_BENCH_MORGAN and ENGRAM_BENCH_MACCS name FPS files, which make_fingerprints.py can make.

#include <cstdlib>
#include <optional>

#include "absl/strings/str_format.h"
#include "bench/harness.h"
#include "bench/peers.h"
#include "bench/process.h"

namespace engram::bench {
namespace {

constexpr size_t kBatch = 2048;

std::optional<Keys> Fingerprints(const char* variable) {
  if (const char* path = std::getenv(variable)) return ReadFps(path);
  Note(absl::StrFormat("some rows were left out, since %s names no FPS file", variable));
  return std::nullopt;
}

// One memory, and the peer that holds the same keys.
class Contest {
 public:
  Contest(const Keys& keys, Measure measure) : memory_(keys, false, measure), peer_(keys) {}

  // In a batch, and then one cue a call. The peer is slow, so it gets fewer of the cues.
  void Run(const std::string& work, const Keys& cues, const QueryOptions& options,
           double batch_goal, double alone_goal = 0) const {
    const std::vector<Cue> all = AsCues(cues);
    const Keys some = cues.Slice(0, 512);
    Answers ours;
    Answers theirs;
    memory_.Recall(AsCues(some), options, &ours);
    peer_.search(some, options, &theirs);
    Require(ours == theirs, "the peer and Engram disagree on " + work);
    size_t matches = 0;
    for (const std::vector<int>& answer : ours) matches += answer.size();
    Compare(absl::StrFormat("%s, %.1f matches a cue", work,
                            static_cast<double>(matches) / static_cast<double>(ours.size())),
            {"Engram", all.size(), [&] { memory_.Recall(all, options); }},
            {{peer_.name, some.size(), [&] { peer_.search(some, options, nullptr); }}}, batch_goal);
    const auto ask_engram = [&] {
      for (size_t i = 0; i < some.size(); ++i) memory_.Recall({&all[i], 1}, options);
    };
    const auto ask_peer = [&] {
      for (size_t i = 0; i < 32; ++i) peer_.search(cues.Slice(i, 1), options, nullptr);
    };
    Compare("the same, one cue alone", {"Engram", some.size(), ask_engram},
            {{peer_.name, 32, ask_peer}}, alone_goal);
  }

  const LocalMemory& memory() const { return memory_; }
  const SortedScan& peer() const { return peer_; }

 private:
  LocalMemory memory_;
  SortedScan peer_;
};

QueryOptions AtLeast(Measure measure, double threshold) {
  return {.measure = measure, .threshold = threshold};
}

void Molecules() {
  const std::optional<Keys> keys = Fingerprints("ENGRAM_BENCH_MORGAN");
  if (!keys) return;
  const Contest contest(*keys, Measure::kJaccard);
  const Keys cues = NearCues(*keys, kBatch, 0);
  const std::string name = absl::StrFormat("%d molecules, ", keys->size());
  contest.Run(name + "Tanimoto 0.7", cues, AtLeast(Measure::kJaccard, 0.7), 10);
  contest.Run(name + "Tanimoto 0.4", cues, AtLeast(Measure::kJaccard, 0.4), 6);
  contest.Run(name + "top 10", cues, {.top = 10, .measure = Measure::kJaccard}, 6);
  contest.Run(name + "containment 1 of 10 to 20 ones", PartialCues(*keys, kBatch, 10, 20),
              AtLeast(Measure::kContainment, 1), 30, 30);
}

// What the network adds to one cue. bench_fpsim2.py does the same from Python.
void MoleculeCalls() {
  const std::optional<Keys> keys = Fingerprints("ENGRAM_BENCH_MORGAN");
  if (!keys) return;
  const LocalMemory local(*keys, false, Measure::kJaccard);
  const Service service(keys->bits, Measure::kJaccard);
  service.Store(*keys);
  service.Settle();
  const std::vector<Cue> cues = AsCues(NearCues(*keys, 512, 0));
  const auto race = [&](const std::string& work, const QueryOptions& options) {
    const auto by_client = [&] {
      for (const Cue& cue : cues) Must(service.client().Recall(Service::kMemory, cue.key, options));
    };
    const auto in_process = [&] {
      for (const Cue& cue : cues) local.Recall({&cue, 1}, options);
    };
    Compare("one molecule a call, C++ client, " + work, {"Engram", cues.size(), by_client},
            {{"in process", cues.size(), in_process}}, 0);
  };
  race("Tanimoto 0.7", {.threshold = 0.7});
  race("Tanimoto 0.4", {.threshold = 0.4});
  race("top 10", {.top = 10});
}

void DenseKeys() {
  const Keys filters = RandomKeys(1024, 500'000, 1);
  Contest(filters, Measure::kDice)
      .Run("500000 half-full Bloom filters of 1024 bits, Dice 0.7",
           NearCues(filters, kBatch, 200, 2), AtLeast(Measure::kDice, 0.7), 3);
  const std::optional<Keys> keys = Fingerprints("ENGRAM_BENCH_MACCS");
  if (!keys) return;
  const Contest contest(*keys, Measure::kJaccard);
  const Keys cues = NearCues(*keys, kBatch, 0);
  const std::string name = absl::StrFormat("%d MACCS keys, ", keys->size());
  contest.Run(name + "Tanimoto 0.7", cues, AtLeast(Measure::kJaccard, 0.7), 2);
  contest.Run(name + "top 10", cues, {.top = 10, .measure = Measure::kJaccard}, 2);
}

void MoleculePairs() {
  constexpr size_t kSampled = 100;
  const std::optional<Keys> keys = Fingerprints("ENGRAM_BENCH_MORGAN");
  if (!keys) return;
  const QueryOptions options = AtLeast(Measure::kJaccard, 0.7);
  {
    const Keys some = keys->Slice(0, std::min<size_t>(keys->size(), 40'000));
    const Contest trial(some, Measure::kJaccard);
    Require(trial.memory().CountPairs(options) == trial.peer().count_pairs(options, 1),
            "the peer and Engram disagree on pairs");
  }
  const Contest contest(*keys, Measure::kJaccard);
  size_t pairs = 0;
  Compare(absl::StrFormat("all pairs of %d molecules, Tanimoto 0.7", keys->size()),
          {"Engram", keys->size(), [&] { pairs = contest.memory().CountPairs(options); }},
          {{contest.peer().name, keys->size() / kSampled,
            [&] { contest.peer().count_pairs(options, kSampled); }}},
          10);
  Note(absl::StrFormat("the molecules have %d pairs; the peer did one row in %d of its half matrix",
                       pairs, kSampled));
}

[[maybe_unused]] const bool kRegistered =
    Register("molecules", Molecules) && Register("molecule-calls", MoleculeCalls) &&
    Register("dense", DenseKeys) && Register("molecule-pairs", MoleculePairs, true);

}  // namespace
}  // namespace engram::bench
