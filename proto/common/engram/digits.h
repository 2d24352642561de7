// Converts between digits and a Pattern's words, many characters at a time. The first character
// goes with the lowest bits. Not part of the public interface.

#ifndef ENGRAM_DIGITS_H_
#define ENGRAM_DIGITS_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

namespace engram::digits {

// What may stand between and around bits that are typed one by one, as in "[1, -1, 1]".
constexpr bool IsSeparator(char c) {
  return c == ' ' || c == ',' || c == ';' || c == '[' || c == ']' || c == '(' || c == ')' ||
         (c >= '\t' && c <= '\r');
}

// Whether the text is "0b" and binary digits. It may be hex too.
constexpr bool IsPrefixedBits(std::string_view text) {
  return text.size() > 2 && text.starts_with("0b") &&
         text.find_first_not_of("01", 2) == std::string_view::npos;
}

constexpr uint64_t EachByte(uint8_t byte) { return byte * uint64_t{0x0101010101010101}; }

// Calls `use(chars, i)` for each run i of N characters, the last filled up with '0'.
template <size_t N, typename Use>
void ForEachRun(std::string_view text, const Use& use) {
  const size_t whole = text.size() / N;
  for (size_t i = 0; i < whole; ++i) use(text.data() + i * N, i);
  if (text.size() % N == 0) return;
  std::array<char, N> last{};
  last.fill('0');
  text.copy(last.data(), N, whole * N);
  use(last.data(), whole);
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

constexpr uint64_t ReverseBitsInBytes(uint64_t x) {
  x = ReverseBitsInNibbles(x);
  return ((x & EachByte(0xf0)) >> 4) | ((x & EachByte(0x0f)) << 4);
}

// Fills WordsFor(text.size()) words with bit `place` of each character. Place 0 is set in '1' and
// not in '0', and place 1 only in '?' and '*'.
inline void ReadBits(std::string_view text, int place, uint64_t* words) {
  ForEachRun<64>(text, [&](const char* chars, size_t word) {
    uint64_t bits = 0;
    for (size_t i = 0; i < 64; i += 8) {
      uint64_t eight = 0;
      std::memcpy(&eight, chars + i, 8);
      bits |= Gather((eight >> place) & EachByte(1)) << i;
    }
    words[word] = bits;
  });
}

// Fills WordsFor(4 * text.size()) words. False if a character is not a hex digit.
inline bool ReadHex(std::string_view text, uint64_t* words) {
  // The vector types of GCC and Clang, which need only what every x86-64 and arm64 has.
  using Chars = uint8_t __attribute__((vector_size(16)));
  using Pairs = uint16_t __attribute__((vector_size(16)));
  using Bytes = uint8_t __attribute__((vector_size(8)));
  Chars wrong{};
  ForEachRun<16>(text, [&](const char* run, size_t word) {
    Chars chars;
    std::memcpy(&chars, run, 16);
    const auto letter = std::bit_cast<Chars>((chars | 0x20) - 'a' < 6);
    wrong |= ~(letter | std::bit_cast<Chars>(chars - '0' < 10));
    const auto nibbles = std::bit_cast<Pairs>((chars & 15) + (letter & 9));
    const Bytes bytes = __builtin_convertvector(nibbles | nibbles >> 4, Bytes);
    words[word] = ReverseBitsInNibbles(std::bit_cast<uint64_t>(bytes));
  });
  const auto halves = std::bit_cast<std::array<uint64_t, 2>>(wrong);
  return (halves[0] | halves[1]) == 0;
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

// The rest is about long numbers, which are held in 64-bit limbs with the lowest limb first.

// Reads decimal digits into limbs that are 0. False if the number does not fit them.
inline bool ReadDecimal(std::string_view text, std::span<uint64_t> limbs) {
  constexpr size_t kDigitsInLimb = 19;
  text.remove_prefix(std::min(text.find_first_not_of('0'), text.size()));
  for (size_t at = 0; at < text.size(); at += kDigitsInLimb) {
    uint64_t scale = 1;
    uint64_t carry = 0;
    for (const char digit : text.substr(at, kDigitsInLimb)) {
      scale *= 10;
      carry = carry * 10 + (digit - '0');
    }
    for (uint64_t& limb : limbs) {
      const __uint128_t product = __uint128_t{limb} * scale + carry;
      limb = product;
      carry = product >> 64;
    }
    if (carry != 0) return false;
  }
  return true;
}

// Appends the number in decimal, and leaves its limbs 0.
inline void WriteDecimal(std::span<uint64_t> limbs, std::string* out) {
  constexpr uint64_t kScale = 10'000'000'000'000'000'000U;
  const size_t start = out->size();
  while (!limbs.empty()) {
    uint64_t rest = 0;
    for (size_t i = limbs.size(); i-- > 0;) {
      const __uint128_t part = __uint128_t{rest} << 64 | limbs[i];
      limbs[i] = part / kScale;
      rest = part % kScale;
    }
    for (uint64_t unit = 1; unit < kScale; unit *= 10, rest /= 10) *out += "0123456789"[rest % 10];
    if (limbs.back() == 0) limbs = limbs.first(limbs.size() - 1);
  }
  while (out->size() > start + 1 && out->back() == '0') out->pop_back();
  std::reverse(out->begin() + start, out->end());
}

// Takes the two's complement.
inline void Negate(std::span<uint64_t> limbs) {
  bool carry = true;
  for (uint64_t& limb : limbs) {
    limb = ~limb + (carry ? 1 : 0);
    carry = carry && limb == 0;
  }
}

}  // namespace engram::digits

#endif  // ENGRAM_DIGITS_H_
