#ifndef ENGRAM_SERVER_NETWORKS_COMMON_STATE_H_
#define ENGRAM_SERVER_NETWORKS_COMMON_STATE_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "engram/pattern.h"
#include "engram/types.h"
#include "networks/kernels/signs.h"

namespace engram::networks {

inline bool TestBit(const uint64_t* words, size_t i) {
  return ((words[i / 64] >> (i % 64)) & 1) != 0;
}

// Calls act(i) for each bit i that is set, in order.
template <typename Act>
void ForEachOne(std::span<const uint64_t> words, Act act) {
  for (size_t w = 0; w < words.size(); ++w) {
    for (uint64_t rest = words[w]; rest != 0; rest &= rest - 1) {
      act(w * 64 + std::countr_zero(rest));
    }
  }
}

// 64 units of a layer.
struct Word {
  // +1, -1, or 0 if the unit is unknown.
  int operator[](size_t i) const { return 2 * ((ones >> i) & 1) - ((known >> i) & 1); }

  // Which units differ.
  friend uint64_t operator^(Word a, Word b) { return (a.ones ^ b.ones) | (a.known ^ b.known); }

  // With each of `units` set by the sign of its net input.
  Word After(bits::Signs signs, Tie tie, uint64_t units) const {
    const auto when = [&](Tie which) { return -static_cast<uint64_t>(tie == which); };
    const uint64_t tied = units & ~(signs.above | signs.below);
    const uint64_t kept = ~units | (tied & when(Tie::kKeep));
    return {(kept & ones) | (units & signs.above) | (tied & when(Tie::kHigh)),
            (kept & known) | (~kept & ~(tied & when(Tie::kUnknown)))};
  }

  uint64_t ones;
  uint64_t known;
};

// The units of one layer, laid out as in Pattern. It points into storage that it does not own.
struct State {
  static size_t StorageWords(uint32_t width) { return 3 * WordsFor(width); }

  State() = default;
  // Starts as `cue`, or all unknown if that is empty. With `clamp`, its known units never change.
  State(uint64_t* storage, uint32_t units, const Pattern& cue, bool clamp)
      : width(units), ones(storage), known(ones + words()), free(known + words()) {
    if (words() == 0) return;
    std::fill_n(free, words(), ~uint64_t{0});
    free[words() - 1] = WordMask(width, words() - 1);
    if (cue.empty()) {
      std::fill(ones, free, 0);
      return;
    }
    std::copy_n(cue.ones().data(), words(), ones);
    std::copy_n(cue.has_unknown() ? cue.known().data() : free, words(), known);
    if (!clamp) return;
    for (size_t w = 0; w < words(); ++w) free[w] &= ~known[w];
  }

  size_t words() const { return WordsFor(width); }
  Pattern ToPattern() const {
    const bool whole =
        std::all_of(known, known + words() - 1, [](uint64_t w) { return ~w == 0; }) &&
        known[words() - 1] == WordMask(width, words() - 1);
    return Pattern::FromWords(width, ones, whole ? nullptr : known);
  }

  Word word(size_t w) const { return {ones[w], known[w]}; }
  int operator[](size_t unit) const { return word(unit / 64)[unit % 64]; }

  // Both return whether any unit changed. Settle sets the free ones by the signs of their inputs.
  bool Set(size_t w, Word next) {
    const bool changed = (next ^ word(w)) != 0;
    ones[w] = next.ones;
    known[w] = next.known;
    return changed;
  }
  bool Settle(size_t w, bits::Signs signs, Tie tie) {
    return Set(w, word(w).After(signs, tie, free[w]));
  }

  uint32_t width = 0;
  uint64_t* ones = nullptr;
  uint64_t* known = nullptr;
  uint64_t* free = nullptr;  // the units that may change
};

}  // namespace engram::networks

#endif  // ENGRAM_SERVER_NETWORKS_COMMON_STATE_H_
