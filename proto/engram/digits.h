// Converts between digits and a Pattern's words, eight characters at a time. The first character
// goes with the lowest bits. Not part of the public interface.

#ifndef ENGRAM_DIGITS_H_
#define ENGRAM_DIGITS_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "engram/pattern.h"

namespace engram::digits {

// What may stand between and around bits that are typed one by one, as in "[1, -1, 1]".
constexpr bool IsSeparator(char c) {
  return c == ' ' || c == ',' || c == ';' || c == '[' || c == ']' || c == '(' || c == ')' ||
         (c >= '\t' && c <= '\r');
}

constexpr uint64_t EachByte(uint8_t byte) { return byte * uint64_t{0x0101010101010101}; }

// The eight characters from `at` on, with '0' for those past the end.
inline uint64_t Load(std::string_view text, size_t at) {
  uint64_t chars = EachByte('0');
  if (at + 8 <= text.size()) {
    std::memcpy(&chars, text.data() + at, 8);
  } else {
    for (size_t i = text.size(); i > at; --i)
      chars = chars << 8 | static_cast<uint8_t>(text[i - 1]);
  }
  return chars;
}

// Sets the top bit of each byte that is in [low, high]. The bytes must be ASCII.
constexpr uint64_t InRange(uint64_t chars, char low, char high) {
  return (chars + EachByte(0x80 - low)) & ~(chars + EachByte(0x7f - high)) & EachByte(0x80);
}

// Between eight bytes that are each 0 or 1, and the eight bits of one byte.
constexpr uint64_t Gather(uint64_t flags) { return (flags * 0x0102040810204080) >> 56; }
constexpr uint64_t Spread(uint8_t bits) {
  return (((EachByte(bits) & 0x8040201008040201) + EachByte(0x7f)) >> 7) & EachByte(1);
}

constexpr uint64_t ReverseBitsInNibbles(uint64_t x) {
  x = ((x & EachByte(0xcc)) >> 2) | ((x & EachByte(0x33)) << 2);
  return ((x & EachByte(0xaa)) >> 1) | ((x & EachByte(0x55)) << 1);
}

// Fills WordsFor(text.size()) words of each. False if a character is not '0', '1' or '?'.
inline bool ReadBits(std::string_view text, uint64_t* ones, uint64_t* known) {
  uint64_t wrong = 0;
  for (size_t word = 0; word < WordsFor(text.size()); ++word) {
    uint64_t one_bits = 0;
    uint64_t unknown_bits = 0;
    for (size_t i = 0; i < 64 && word * 64 + i < text.size(); i += 8) {
      const uint64_t chars = Load(text, word * 64 + i);
      const uint64_t one = chars & EachByte(1);
      const uint64_t unknown = (chars >> 1) & EachByte(1);  // '?' is '0' + 15
      wrong |= chars ^ (EachByte('0') | one | unknown * 15);
      one_bits |= Gather(one) << i;
      unknown_bits |= Gather(unknown) << i;
    }
    ones[word] = one_bits;
    known[word] = ~unknown_bits;
  }
  return wrong == 0;
}

// Fills WordsFor(4 * text.size()) words. False if a character is not a hex digit.
inline bool ReadHex(std::string_view text, uint64_t* words) {
  uint64_t wrong = 0;
  const auto eight = [&](size_t at) {
    const uint64_t chars = Load(text, at);
    const uint64_t letters = InRange(chars | EachByte(0x20), 'a', 'f');
    wrong |= chars | ~(letters | InRange(chars, '0', '9'));
    uint64_t x = (chars & EachByte(0x0f)) + (letters >> 7) * 9;
    x = (x | x >> 4) & 0x00ff00ff00ff00ff;
    x = (x | x >> 8) & 0x0000ffff0000ffff;
    return (x | x >> 16) & 0xffffffff;
  };
  for (size_t at = 0; at < text.size(); at += 16) {
    words[at / 16] = ReverseBitsInNibbles(eight(at) | eight(at + 8) << 32);
  }
  return (wrong & EachByte(0x80)) == 0;
}

// Writes `count` characters, and up to seven more. `known` is null if all bits are known.
inline void WriteBits(const uint64_t* ones, const uint64_t* known, size_t count, char* text) {
  for (size_t i = 0; i < count; i += 8) {
    uint64_t chars = EachByte('0') | Spread(ones[i / 64] >> (i % 64));
    if (known != nullptr) chars |= Spread(~known[i / 64] >> (i % 64)) * 15;
    std::memcpy(text + i, &chars, 8);
  }
}

// Writes `count` characters, and up to seven more.
inline void WriteHex(const uint64_t* words, size_t count, char* text) {
  for (size_t i = 0; i < count; i += 8) {
    uint64_t x = ReverseBitsInNibbles(words[i / 16] >> (i % 16 * 4)) & 0xffffffff;
    x = (x | x << 16) & 0x0000ffff0000ffff;
    x = (x | x << 8) & 0x00ff00ff00ff00ff;
    x = (x | x << 4) & EachByte(0x0f);
    const uint64_t letters = ((x + EachByte(6)) >> 4) & EachByte(1);
    x += EachByte('0') + letters * ('a' - '0' - 10);
    std::memcpy(text + i, &x, 8);
  }
}

}  // namespace engram::digits

#endif  // ENGRAM_DIGITS_H_
