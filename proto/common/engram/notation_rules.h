// What reading and writing the notations share. Not part of the public interface.

#ifndef ENGRAM_NOTATION_RULES_H_
#define ENGRAM_NOTATION_RULES_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "engram/digits.h"
#include "engram/limits.h"
#include "engram/notation.h"

namespace engram {

using Words = std::array<uint64_t, WordsFor(kMaxBits)>;

constexpr size_t HexDigitsFor(uint32_t width) { return (size_t{width} + 3) / 4; }

// Whether bare hex has as many digits as the packed bytes, whose padding is at the other end.
constexpr bool NeedsPrefix(uint32_t width) { return width % 8 > 4; }

// A pattern's first bit is the lowest of its word, and the highest of its number.
inline uint64_t Reversed(uint64_t x) { return digits::ReverseBitsInBytes(__builtin_bswap64(x)); }

// Moves every bit `places` towards the first, or towards the last. `places` is under 64.
inline void ShiftToFirst(std::span<uint64_t> words, uint32_t places) {
  for (size_t i = 0; places != 0 && i < words.size(); ++i) {
    words[i] = words[i] >> places | (i + 1 < words.size() ? words[i + 1] << (64 - places) : 0);
  }
}

inline void ShiftToLast(std::span<uint64_t> words, uint32_t places) {
  for (size_t i = words.size(); places != 0 && i-- > 0;) {
    words[i] = words[i] << places | (i > 0 ? words[i - 1] >> (64 - places) : 0);
  }
}

// Turns a pattern's words into the limbs of its number, or back.
inline void Mirror(std::span<uint64_t> words) {
  std::reverse(words.begin(), words.end());
  for (uint64_t& word : words) word = Reversed(word);
}

// What is added to a number of a byte list to make its byte, and the least such number.
inline int OffsetOf(Notation notation) { return notation == Notation::kInt8Offset ? 128 : 0; }
inline int LeastOf(Notation notation) { return notation == Notation::kUint8 ? 0 : -128; }

}  // namespace engram

#endif  // ENGRAM_NOTATION_RULES_H_
