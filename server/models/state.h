#ifndef ENGRAM_SERVER_MODELS_STATE_H_
#define ENGRAM_SERVER_MODELS_STATE_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "bits/signs.h"
#include "engram/pattern.h"
#include "engram/types.h"

namespace engram::models {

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

  // +1, -1, or 0 if it is unknown.
  int operator[](size_t unit) const { return 2 * TestBit(ones, unit) - TestBit(known, unit); }

  // The free units of word `w` that net inputs of these signs would change.
  uint64_t Unsettled(size_t w, bits::Signs signs, Tie tie) const {
    const Word next = Threshold(w, signs, tie);
    return ((next.ones ^ ones[w]) | (next.known ^ known[w])) & free[w];
  }

  // Sets the free ones among `units` of word `w` by the signs of their net inputs. Returns whether
  // any changed.
  bool Settle(size_t w, bits::Signs signs, Tie tie, uint64_t units = ~uint64_t{0}) {
    const Word next = Threshold(w, signs, tie);
    units &= Unsettled(w, signs, tie);
    ones[w] ^= (ones[w] ^ next.ones) & units;
    known[w] ^= (known[w] ^ next.known) & units;
    return units != 0;
  }

  uint32_t width = 0;
  uint64_t* ones = nullptr;
  uint64_t* known = nullptr;
  uint64_t* free = nullptr;  // the units that may change

 private:
  struct Word {
    uint64_t ones;
    uint64_t known;
  };

  Word Threshold(size_t w, bits::Signs signs, Tie tie) const {
    const uint64_t decided = signs.above | signs.below;
    switch (tie) {
      case Tie::kLow:
        return {signs.above, ~uint64_t{0}};
      case Tie::kHigh:
        return {~signs.below, ~uint64_t{0}};
      case Tie::kUnknown:
        return {signs.above, decided};
      case Tie::kKeep:
        break;
    }
    return {signs.above | (ones[w] & ~decided), decided | known[w]};
  }
};

}  // namespace engram::models

#endif  // ENGRAM_SERVER_MODELS_STATE_H_
