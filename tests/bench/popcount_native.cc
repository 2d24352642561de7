#include <algorithm>
#include <array>
#include <bit>
#include <climits>

#include "bench/peers.h"
#include "search/common/parallel.h"

namespace engram::bench {
namespace {

// Keys that stay in the nearest cache while all cues pass over them.
constexpr size_t kBlockWords = 2048;

// Returns the least distance. With kWords fixed, the compiler unrolls and vectorises it.
template <size_t kWords>
int Measure(const uint64_t* keys, size_t words, size_t count, const uint64_t* cue, int* distances) {
  if (kWords != 0) words = kWords;
  int least = INT_MAX;
  for (size_t i = 0; i < count; ++i) {
    int64_t distance = 0;
    for (size_t w = 0; w < words; ++w) distance += std::popcount(keys[i * words + w] ^ cue[w]);
    distances[i] = static_cast<int>(distance);
    least = std::min(least, distances[i]);
  }
  return least;
}

void Search(const Keys& keys, const Keys& cues, const QueryOptions& options, Answers* answers) {
  const size_t words = keys.stride();
  const auto measure = words == 1    ? Measure<1>
                       : words == 2  ? Measure<2>
                       : words == 4  ? Measure<4>
                       : words == 16 ? Measure<16>
                                     : Measure<0>;
  const size_t top = options.radius ? keys.size() : options.top.value_or(1);
  const size_t block = std::max<size_t>(1, kBlockWords / words);
  const size_t threads = bits::Threads();
  std::vector<Answers> found(threads, Answers(cues.size()));
  bits::ParallelFor(threads, 1, [&](size_t part, size_t /*end*/) {
    std::array<int, kBlockWords> distances{};
    std::vector<int> bounds(cues.size(),
                            options.radius ? static_cast<int>(*options.radius) : INT_MAX);
    const size_t end = keys.size() * (part + 1) / threads;
    for (size_t begin = keys.size() * part / threads; begin < end; begin += block) {
      const size_t count = std::min(block, end - begin);
      for (size_t c = 0; c < cues.size(); ++c) {
        if (measure(keys.at(begin), words, count, cues.at(c), distances.data()) > bounds[c])
          continue;
        std::vector<int>& best = found[part][c];
        for (size_t i = 0; i < count; ++i) {
          if (distances[i] > bounds[c]) continue;
          best.insert(std::upper_bound(best.begin(), best.end(), distances[i]), distances[i]);
          if (best.size() > top) best.pop_back();
          if (best.size() == top) bounds[c] = best.back() - 1;
        }
      }
    }
  });
  for (size_t c = 0; answers != nullptr && c < cues.size(); ++c) {
    std::vector<int>& all = answers->emplace_back();
    for (const Answers& part : found) all.insert(all.end(), part[c].begin(), part[c].end());
    std::sort(all.begin(), all.end());
    all.resize(std::min(all.size(), top));
  }
}

}  // namespace

Peer PopcountLoop(const Keys& keys) {
  return {"popcount loop", [&keys](const Keys& cues, const QueryOptions& options,
                                   Answers* answers) { Search(keys, cues, options, answers); }};
}

}  // namespace engram::bench
