// Masked codes of the size of open-iris's, in 31 shifts, against a popcount loop built for this
// CPU.

#include <algorithm>
#include <bit>
#include <climits>
#include <random>

#include "bench/harness.h"
#include "bench/local_memory.h"
#include "search/common/parallel.h"

namespace engram::bench {
namespace {

constexpr uint32_t kBits = 16384;
constexpr size_t kWords = kBits / 64;
constexpr int kRing = 512;
constexpr int kStep = 2;
constexpr int kShifts = 15;
constexpr size_t kCodes = 50'000;
constexpr uint32_t kRadius = kBits * 37 / 100;

// A word in which each bit is 1 with a chance of one in 2^halvings.
uint64_t Sparse(int halvings, std::mt19937_64& random) {
  uint64_t word = ~uint64_t{0};
  while (halvings-- > 0) word &= random();
  return word;
}

// Random bits, less one in 16 and an eyelid that hides up to 38% more.
Pattern Masked(const uint64_t* ones, std::mt19937_64& random) {
  std::vector<uint64_t> known(kWords);
  for (uint64_t& word : known) word = ~Sparse(4, random);
  const size_t eyelid = random() % 200;
  for (size_t ring = 0; ring < kBits / kRing; ++ring) {
    const size_t hidden = eyelid * (ring % 16) / 8;
    for (size_t i = 0, from = kRing + 128 - hidden / 2; i < hidden; ++i) {
      const size_t bit = ring * kRing + (from + i) % kRing;
      known[bit / 64] &= ~(uint64_t{1} << bit % 64);
    }
  }
  return Pattern::FromWords(kBits, ones, known.data());
}

Pattern Shifted(const Pattern& code, int shift) {
  Pattern moved(kBits);
  for (int i = 0; i < static_cast<int>(kBits); ++i) {
    moved.Set(i - i % kRing + (i + kRing + shift * kStep) % kRing, code[i]);
  }
  return moved;
}

int Distance(const Pattern& cue, const Pattern& code) {
  const uint64_t* cue_ones = cue.ones().data();
  const uint64_t* cue_known = cue.known().data();
  const uint64_t* ones = code.ones().data();
  const uint64_t* known = code.known().data();
  uint64_t compared = 0;
  uint64_t differing = 0;
  for (size_t w = 0; w < kWords; ++w) {
    const uint64_t both = cue_known[w] & known[w];
    compared += std::popcount(both);
    differing += std::popcount((cue_ones[w] ^ ones[w]) & both);
  }
  if (2 * compared < cue.known_count()) return INT_MAX;
  return static_cast<int>((differing * kBits + compared - 1) / compared);
}

// The distances within the radius or, with none, the least. The shifts are made beforehand.
std::vector<int> Loop(const std::vector<Pattern>& codes, const std::vector<Pattern>& shifts,
                      std::optional<uint32_t> radius) {
  std::vector<int> best(codes.size(), INT_MAX);
  bits::ParallelFor(codes.size(), 256, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      for (const Pattern& cue : shifts) best[i] = std::min(best[i], Distance(cue, codes[i]));
    }
  });
  if (!radius) return {*std::ranges::min_element(best)};
  std::erase_if(best, [&](uint32_t distance) { return distance > *radius; });
  std::ranges::sort(best);
  return best;
}

void Iris() {
  std::mt19937_64 random(1);
  const Keys eyes = RandomKeys(kBits, kCodes + 4, 1);
  std::vector<Pattern> codes;
  codes.reserve(kCodes);
  for (size_t i = 0; i < kCodes; ++i) codes.push_back(Masked(eyes.at(i), random));
  const LocalMemory memory({.key_bits = kBits,
                            .unknown = Unknown::kMissing,
                            .shifts = kShifts,
                            .ring = kRing,
                            .step = kStep},
                           kCodes, [&](size_t i) { return Item{.key = codes[i]}; });

  // Half of the cues are stored eyes, with a quarter of their bits wrong, and half are strangers.
  std::vector<Cue> cues;
  std::vector<std::vector<Pattern>> shifts;
  for (size_t i = 0; i < 8; ++i) {
    Keys eye = eyes.Slice(i % 2 == 0 ? random() % kCodes : kCodes + i / 2, 1);
    for (uint64_t& word : eye.words) word ^= Sparse(2, random);
    cues.push_back({Shifted(Masked(eye.at(0), random), static_cast<int>(i))});
    shifts.emplace_back();
    for (int s = -kShifts; s <= kShifts; ++s) shifts.back().push_back(Shifted(cues.back().key, s));
  }
  for (const QueryOptions& options : {QueryOptions{.radius = kRadius}, QueryOptions{}}) {
    Answers ours;
    Answers theirs;
    const auto engram = [&] {
      ours.clear();
      for (const Cue& cue : cues) memory.Recall({&cue, 1}, options, &ours);
    };
    const auto loop = [&] {
      theirs.clear();
      for (const std::vector<Pattern>& cue : shifts)
        theirs.push_back(Loop(codes, cue, options.radius));
    };
    Compare(options.radius ? "50,000 masked codes, 31 shifts, within 37%" : "the same, the nearest",
            {"Engram", cues.size(), engram}, {{"popcount loop", cues.size(), loop}}, 2);
    Require(ours == theirs, "the loop and Engram disagree on masked codes");
  }
}

[[maybe_unused]] const bool kRegistered = Register("iris", Iris);

}  // namespace
}  // namespace engram::bench
