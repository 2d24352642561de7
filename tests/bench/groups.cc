// Groups in process, against FAISS.

#include <algorithm>
#include <random>

#include "absl/strings/str_format.h"
#include "bench/harness.h"
#include "bench/peers.h"

namespace engram::bench {
namespace {

constexpr size_t kItems = 1'000'000;
const QueryOptions kRadius{.radius = 31};

// Random keys, of which each `every`th is instead one of the first `sources` with some bits
// flipped.
Keys WithCopies(size_t every, size_t sources, int flips) {
  Keys keys = RandomKeys(256, kItems, 1);
  std::mt19937_64 random(2);
  for (size_t i = every; i < kItems; i += every) {
    if (i < sources && every == 1) continue;
    uint64_t* key = &keys.words[i * keys.stride()];
    std::copy_n(keys.at(random() % std::min(i, sources)), keys.stride(), key);
    for (int flip = 0; flip < flips; ++flip) key[random() % 4] ^= uint64_t{1} << random() % 64;
  }
  return keys;
}

Side GroupsOf(const LocalMemory& memory, const std::string& name) {
  return {name, kItems, [&memory] { memory.CountGrouped(kRadius); }};
}

void NearCopies() {
  const Keys keys = WithCopies(10, kItems, 20);
  const LocalMemory memory(keys);
  // Adding the items as it goes, a peer would search half of them on average. It is timed on a
  // sample, and is spared the building of its index and the union-find.
  const Keys older = keys.Slice(0, kItems / 2);
  const Keys sample = keys.Slice(kItems / 2, 1024);
  Answers ours;
  LocalMemory(older).Recall(AsCues(sample), kRadius, &ours);
  std::vector<Side> peers;
  for (const int tables : {16, 11}) {
    const std::optional<Peer> peer = FaissMultiHash(older, tables);
    if (!peer) return Note("CMake found no FAISS, so its rows are left out");
    Answers theirs;
    peer->search(sample, kRadius, &theirs);
    Require(ours == theirs, "FAISS and Engram disagree on near-copies");
    peers.push_back({peer->name, sample.size(), [=] { peer->search(sample, kRadius, nullptr); }});
  }
  Compare("groups of 1M keys at radius 31, a tenth near-copies", GroupsOf(memory, "Engram"), peers,
          80);
  Note(absl::StrFormat("%d of those keys are in groups", memory.CountGrouped(kRadius)));
}

void LargeGroups() {
  const LocalMemory random(RandomKeys(256, kItems, 1));
  const LocalMemory identical(WithCopies(1, 1, 0));
  const LocalMemory clusters(WithCopies(1, 10, 10));
  Require(identical.CountGrouped(kRadius) == kItems && clusters.CountGrouped(kRadius) == kItems,
          "some copies are in no group");
  const std::vector<double> times =
      Race({GroupsOf(random, ""), GroupsOf(identical, ""), GroupsOf(clusters, "")});
  Report("groups of 1M identical keys", times[1], "Engram on random keys", times[0], 1);
  Report("groups of 1M near-copies of ten keys", times[2], "Engram on random keys", times[0], 0);
}

[[maybe_unused]] const bool kRegistered =
    Register("groups", NearCopies) && Register("large-groups", LargeGroups, true);

}  // namespace
}  // namespace engram::bench
