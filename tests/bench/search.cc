// The `exact` model in process, against FAISS and the plain popcount loop.

#include <algorithm>
#include <atomic>
#include <numeric>
#include <random>

#include "absl/strings/str_format.h"
#include "bench/harness.h"
#include "bench/peers.h"
#include "search/common/parallel.h"

namespace engram::bench {
namespace {

constexpr size_t kMillion = 1'000'000;

// Work that is timed on Engram and on peers, once their answers are seen to agree.
struct Work {
  std::string name;
  Keys cues;
  QueryOptions options;
  bool alone = false;        // one cue a call
  bool half_hidden = false;  // from Engram only: no peer takes unknown bits
};

Side EngramSide(const LocalMemory& memory, const Work& work) {
  std::vector<Cue> cues = AsCues(work.cues);
  std::mt19937_64 random(3);
  for (size_t i = 0; work.half_hidden && i < cues.size(); ++i) {
    while (cues[i].key.known_count() > work.cues.bits / 2) {
      cues[i].key.Set(random() % work.cues.bits, Bit::kUnknown);
    }
  }
  return {"Engram", cues.size(), [&memory, &work, cues] {
            if (!work.alone) return memory.Recall(cues, work.options);
            for (const Cue& cue : cues) memory.Recall({&cue, 1}, work.options);
          }};
}

// A slow peer gets only the first `most` cues.
Side PeerSide(const LocalMemory& memory, const Work& work, const Peer& peer, size_t most) {
  const Keys cues = work.cues.Slice(0, std::min(most, work.cues.size()));
  Answers ours;
  Answers theirs;
  QueryOptions untagged = work.options;
  untagged.tags.clear();
  memory.Recall(AsCues(cues), untagged, &ours);
  peer.search(cues, untagged, &theirs);
  Require(ours == theirs, peer.name + " and Engram disagree on " + work.name);
  return {peer.name, cues.size(), [&work, peer, cues] {
            if (!work.alone) return peer.search(cues, work.options, nullptr);
            for (size_t i = 0; i < cues.size(); ++i) {
              peer.search(cues.Slice(i, 1), work.options, nullptr);
            }
          }};
}

// One memory, and the peers that hold the same keys.
class Arena {
 public:
  explicit Arena(Keys keys, std::initializer_list<int> hash_tables = {})
      : keys_(std::move(keys)), memory_(keys_), flat_(FaissFlat(keys_)) {
    for (const int tables : hash_tables) {
      if (std::optional<Peer> peer = FaissMultiHash(keys_, tables)) hashed_.push_back(*peer);
    }
  }

  const Keys& keys() const { return keys_; }

  // Reports against the best setting of FAISS, and then against the loop.
  void Run(const Work& work, double faiss_goal, double loop_goal = 2) const {
    const size_t scans = std::clamp<size_t>((size_t{1} << 29) / keys_.words.size(), 32, 4096);
    std::vector<Side> candidates;
    for (const Peer& peer : flat_) {
      candidates.push_back(PeerSide(memory_, work, peer, scans));
      if (work.options.radius) break;  // the settings are for `top`
    }
    for (const Peer& peer : hashed_) {
      const size_t most = work.options.radius < 8U ? work.cues.size() : 512;
      if (work.options.radius) candidates.push_back(PeerSide(memory_, work, peer, most));
    }
    std::vector<Side> sides = {EngramSide(memory_, work),
                               PeerSide(memory_, work, PopcountLoop(keys_), scans)};
    if (!candidates.empty()) sides.push_back(Fastest(candidates));
    const std::vector<double> times = Race(sides);
    if (!candidates.empty()) Report(work.name, times[0], sides[2].name, times[2], faiss_goal);
    Report(candidates.empty() ? work.name : "", times[0], sides[1].name, times[1], loop_goal);
  }

 private:
  static const Side& Fastest(const std::vector<Side>& sides) {
    std::vector<double> times;
    times.reserve(sides.size());
    for (const Side& side : sides) {
      times.push_back(std::min(Seconds(side.run), Seconds(side.run)) /
                      static_cast<double>(side.units));
    }
    return sides[std::min_element(times.begin(), times.end()) - times.begin()];
  }

  Keys keys_;
  LocalMemory memory_;
  std::vector<Peer> flat_;
  std::vector<Peer> hashed_;
};

void Index() {
  {
    const Arena arena(RandomKeys(256, kMillion, 1), {16, 11});
    arena.Run({"nearest, cue 20 bits from an item", NearCues(arena.keys(), 32768, 20)}, 100);
    arena.Run(
        {"radius 31, half match nothing", NearCues(arena.keys(), 16384, 20, 2), {.radius = 31}}, 7);
  }
  const Arena arena(RandomKeys(64, kMillion, 1), {4, 3, 2});
  arena.Run({"64 bits, radius 3", NearCues(arena.keys(), 131072, 2, 2), {.radius = 3}}, 3);
  arena.Run({"64 bits, radius 10", NearCues(arena.keys(), 16384, 8, 2), {.radius = 10}}, 3);
}

void IndexAtTenMillion() {
  const Arena arena(RandomKeys(256, 10 * kMillion, 1), {11});
  arena.Run({"radius 31, 10M items", NearCues(arena.keys(), 4096, 20, 2), {.radius = 31}}, 15);
  arena.Run({"nearest, cue 20 bits from an item, 10M items", NearCues(arena.keys(), 4096, 20)}, 2);
}

void Scan() {
  for (const uint32_t bits : {64, 256, 1024}) {
    const Arena arena(RandomKeys(bits, kMillion, 1));
    const Keys cues = RandomKeys(bits, 512, 2);
    arena.Run({absl::StrFormat("unrelated cues, %d bits", bits), cues}, 4);
    arena.Run({.name = "the same, half of the bits unknown", .cues = cues, .half_hidden = true}, 4);
    if (bits != 256) continue;
    arena.Run({.name = "one unrelated cue alone", .cues = cues.Slice(0, 64), .alone = true}, 2);
  }
}

// How near one cue's scan of keys too many for any cache comes to just reading half of them.
void Bandwidth() {
  const Keys keys = RandomKeys(256, 8 * kMillion, 1);
  const LocalMemory memory(keys);
  const Work work{
      .name = "one unrelated cue alone, 8M items", .cues = RandomKeys(256, 4, 2), .alone = true};
  std::atomic<uint64_t> checksum = 0;
  const auto read = [&] {
    bits::ParallelFor(keys.words.size(), 1 << 20, [&](size_t begin, size_t end) {
      checksum += std::accumulate(keys.words.data() + begin, keys.words.data() + end, uint64_t{0});
    });
  };
  const std::vector<double> times = Race({EngramSide(memory, work), {"read", 1, read}});
  Report(work.name, times[0], "just reading the keys", times[1], 0);
  Note(absl::StrFormat("reading the keys in order ran at %.0f GB/s",
                       static_cast<double>(keys.words.size()) * 8 / times[1] / 1e9));
}

void Fashion() {
  const Arena arena(FashionMnist("train"));
  const Keys cues = FashionMnist("t10k").Slice(0, 2048);
  arena.Run({"Fashion-MNIST, top 1", cues}, 3);
  arena.Run({"Fashion-MNIST, top 10", cues, {.top = 10}}, 3);
}

void Tags() {
  const Keys keys = RandomKeys(256, kMillion, 1);
  const LocalMemory memory(keys, /*tagged=*/true);
  for (const bool alone : {false, true}) {
    const Work plain{.cues = RandomKeys(256, alone ? 64 : 512, 2), .alone = alone};
    Work filtered = plain;
    filtered.options.tags = {"tenth"};
    Side scan = EngramSide(memory, plain);
    scan.name = "Engram's scan, unfiltered";
    Compare(alone ? "the same, one cue alone" : "unrelated cues, filtered by a tag",
            EngramSide(memory, filtered), {scan}, 1);
  }
}

// Sizes and widths that nothing was tuned to.
void Shapes() {
  for (const auto& [bits, count] : {std::pair<uint32_t, size_t>{100, 1000},
                                    {100, kMillion},
                                    {784, 1000},
                                    {784, 200'000},
                                    {10'000, 1000},
                                    {10'000, 50'000}}) {
    const Arena arena(RandomKeys(bits, count, 1));
    const std::string shape = absl::StrFormat("%d bits, %d items", bits, count);
    arena.Run({shape + ", 10% noise", NearCues(arena.keys(), 1024, bits / 10)}, 2);
    arena.Run({shape + ", unrelated, top 10", RandomKeys(bits, 512, 2), {.top = 10}}, 2);
  }
}

[[maybe_unused]] const bool kRegistered =
    Register("index", Index) && Register("scan", Scan) && Register("fashion", Fashion) &&
    Register("tags", Tags) && Register("shapes", Shapes) &&
    Register("bandwidth", Bandwidth, true) && Register("index-10m", IndexAtTenMillion, true);

}  // namespace
}  // namespace engram::bench
