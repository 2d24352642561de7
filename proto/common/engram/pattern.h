#ifndef ENGRAM_PATTERN_H_
#define ENGRAM_PATTERN_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"

namespace engram {

enum class Bit : uint8_t { kZero, kOne, kUnknown };

constexpr size_t WordsFor(size_t bits) { return (bits + 63) / 64; }
constexpr size_t BytesFor(size_t bits) { return (bits + 7) / 8; }

// A fixed number of bits, each 0, 1 or unknown. A plain value: copy it and compare it freely.
// engram/notation.h reads and writes it as text.
class Pattern {
 public:
  // No pattern: its width is 0.
  Pattern() = default;
  explicit Pattern(uint32_t width, Bit fill = Bit::kZero);

  // From bytes in numpy.packbits order: the first bit is the highest of the first byte. `known` is
  // packed alike, with 1 for a known bit, or is empty if all are known. Refuses a wrong length and
  // set padding bits.
  static absl::StatusOr<Pattern> FromBytes(uint32_t width, std::string_view bits,
                                           std::string_view known = {});

  // From WordsFor(width) words laid out as ones() and known() are. Bits past the width are dropped.
  static Pattern FromWords(uint32_t width, const uint64_t* ones, const uint64_t* known = nullptr);

  uint32_t width() const { return width_; }
  bool empty() const { return width_ == 0; }
  bool has_unknown() const { return unknown_count_ != 0; }
  uint32_t known_count() const { return width_ - unknown_count_; }

  // Both need i < width().
  Bit operator[](uint32_t i) const;
  void Set(uint32_t i, Bit bit);

  // Bit i of the pattern is bit i % 64 of word i / 64. Unknown bits and those past the width are 0.
  std::span<const uint64_t> ones() const { return {words_.data(), WordsFor(width_)}; }
  // The mask of the known bits, laid out alike. Empty if all are known.
  std::span<const uint64_t> known() const {
    return std::span<const uint64_t>(words_.data(), words_.size()).subspan(WordsFor(width_));
  }

  // The two arguments of FromBytes.
  std::string ToBytes() const;
  std::string KnownToBytes() const;

  // Such as "01?1".
  std::string ToString() const;

  friend bool operator==(const Pattern& a, const Pattern& b) = default;

 private:
  // Clears what must be 0, counts the unknown bits, and drops a mask that hides nothing.
  void Normalize();

  uint32_t width_ = 0;
  uint32_t unknown_count_ = 0;
  absl::InlinedVector<uint64_t, 4> words_;  // ones(), then known()
};

// Convert between WordsFor(width) words and BytesFor(width) bytes in numpy.packbits order.
void WordsToBytes(const uint64_t* words, uint32_t width, char* bytes);
void BytesToWords(const char* bytes, uint32_t width, uint64_t* words);

// The bits of word `word` that lie inside a pattern of `width` bits.
constexpr uint64_t WordMask(size_t width, size_t word) {
  return width >= (word + 1) * 64 ? ~uint64_t{0} : (uint64_t{1} << (width % 64)) - 1;
}

}  // namespace engram

#endif  // ENGRAM_PATTERN_H_
