#ifndef ENGRAM_TESTS_SUPPORT_RANDOM_KEYS_H_
#define ENGRAM_TESTS_SUPPORT_RANDOM_KEYS_H_

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "engram/notation.h"

namespace engram {

enum class Shape : uint8_t { kUniform, kClustered, kSparse, kDuplicates };

// Seeded patterns, as text, in the shapes that real keys come in.
class RandomKeys {
 public:
  RandomKeys(uint64_t seed, size_t width, Shape shape)
      : random_(seed), width_(width), shape_(shape) {
    for (int i = 0; i < 20; ++i) centres_.push_back(Uniform(width));
  }

  size_t Below(size_t n) { return random_() % n; }

  std::string Uniform(size_t width) {
    std::string text(width, '0');
    uint64_t word = 0;
    for (size_t i = 0; i < width; ++i, word >>= 1) {
      if (i % 64 == 0) word = random_();
      text[i] = static_cast<char>('0' + (word & 1));
    }
    return text;
  }

  std::string Key() {
    if (shape_ == Shape::kUniform) return Uniform(width_);
    if (shape_ == Shape::kSparse) return Flipped(std::string(width_, '0'), 1 + width_ / 20);
    const std::string& centre = centres_[Below(centres_.size())];
    return Flipped(centre, shape_ == Shape::kClustered ? Below(2 + width_ / 6) : Below(8) / 7);
  }

  // Each of these touches up to `count` bits.
  std::string Flipped(std::string text, size_t count) {
    while (count-- > 0) {
      char& bit = text[Below(text.size())];
      if (bit != '?') bit = bit == '0' ? '1' : '0';
    }
    return text;
  }
  std::string Hidden(std::string text, size_t count) {
    while (count-- > 0) text[Below(text.size())] = '?';
    return text;
  }

 private:
  std::mt19937_64 random_;
  size_t width_;
  Shape shape_;
  std::vector<std::string> centres_;
};

inline Pattern Bits(const std::string& text) {
  return text.empty() ? Pattern() : ParsePattern(text, text.size(), Notation::kBits).value();
}

}  // namespace engram

#endif  // ENGRAM_TESTS_SUPPORT_RANDOM_KEYS_H_
