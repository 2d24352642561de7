// The patterns that the benchmarks of `exact` store and ask with.

#ifndef ENGRAM_TESTS_BENCH_KEYS_H_
#define ENGRAM_TESTS_BENCH_KEYS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "engram/pattern.h"

namespace engram::bench {

struct Keys {
  uint32_t bits = 0;
  std::vector<uint64_t> words;  // stride() per key, laid out as in Pattern::ones()

  size_t stride() const { return WordsFor(bits); }
  size_t size() const { return words.size() / stride(); }
  const uint64_t* at(size_t i) const { return &words[i * stride()]; }
  Pattern pattern(size_t i) const { return Pattern::FromWords(bits, at(i)); }
  std::vector<Pattern> patterns() const;
  Keys Slice(size_t begin, size_t count) const;
};

Keys RandomKeys(uint32_t bits, size_t count, uint64_t seed);

// Every `every`th cue is a random one of `keys` with `flips` bits flipped. The rest are random.
Keys NearCues(const Keys& keys, size_t count, uint32_t flips, size_t every = 1);

// Each cue is from `least` to `most` of the 1s of a random one of `keys`, or all if it has fewer.
Keys PartialCues(const Keys& keys, size_t count, size_t least, size_t most);

// The fingerprints of an FPS file.
Keys ReadFps(const std::string& path);

// Debian's Fashion-MNIST, "train" or "t10k", with a pixel on above 127.
Keys FashionMnist(const std::string& set);

}  // namespace engram::bench

#endif  // ENGRAM_TESTS_BENCH_KEYS_H_
