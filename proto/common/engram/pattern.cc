#include "engram/pattern.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "engram/digits.h"

namespace engram {
namespace {

static_assert(std::endian::native == std::endian::little);

using digits::ReverseBitsInBytes;

bool Fits(std::string_view bytes, uint32_t width) {
  return bytes.size() == BytesFor(width) &&
         (width % 8 == 0 || (static_cast<uint8_t>(bytes.back()) & (0xffU >> (width % 8))) == 0);
}

absl::Status Misfit(const char* what, std::string_view bytes, uint32_t width) {
  return absl::InvalidArgumentError(bytes.size() != BytesFor(width)
                                        ? absl::StrCat(what, " has ", bytes.size(), " bytes, but ",
                                                       width, " bits take ", BytesFor(width))
                                        : absl::StrCat(what, " has a bit set past bit ", width,
                                                       "; pad the last byte's low end with 0"));
}

std::string Packed(std::span<const uint64_t> words, uint32_t width) {
  std::string bytes(words.empty() ? 0 : BytesFor(width), '\0');
  if (!words.empty()) WordsToBytes(words.data(), width, bytes.data());
  return bytes;
}

}  // namespace

void WordsToBytes(const uint64_t* words, uint32_t width, char* bytes) {
  const size_t whole = width / 64;
  for (size_t i = 0; i < whole; ++i) {
    const uint64_t word = ReverseBitsInBytes(words[i]);
    std::memcpy(bytes + i * 8, &word, 8);
  }
  if (width % 64 != 0) {
    const uint64_t word = ReverseBitsInBytes(words[whole]);
    std::memcpy(bytes + whole * 8, &word, BytesFor(width % 64));
  }
}

void BytesToWords(const char* bytes, uint32_t width, uint64_t* words) {
  const size_t whole = width / 64;
  for (size_t i = 0; i < whole; ++i) {
    uint64_t word = 0;
    std::memcpy(&word, bytes + i * 8, 8);
    words[i] = ReverseBitsInBytes(word);
  }
  if (width % 64 != 0) {
    uint64_t word = 0;
    std::memcpy(&word, bytes + whole * 8, BytesFor(width % 64));
    words[whole] = ReverseBitsInBytes(word);
  }
}

Pattern::Pattern(uint32_t width, Bit fill)
    : width_(width),
      words_(WordsFor(width) * (fill == Bit::kUnknown ? 2 : 1),
             fill == Bit::kOne ? ~uint64_t{0} : 0) {
  Normalize();
}

absl::StatusOr<Pattern> Pattern::FromBytes(uint32_t width, std::string_view bits,
                                           std::string_view known) {
  if (!Fits(bits, width)) return Misfit("bits", bits, width);
  Pattern pattern;
  pattern.width_ = width;
  pattern.words_.resize(WordsFor(width) * (known.empty() ? 1 : 2));
  BytesToWords(bits.data(), width, pattern.words_.data());
  if (!known.empty()) {
    if (!Fits(known, width)) return Misfit("known", known, width);
    BytesToWords(known.data(), width, pattern.words_.data() + WordsFor(width));
    pattern.Normalize();
  }
  return pattern;
}

Pattern Pattern::FromWords(uint32_t width, const uint64_t* ones, const uint64_t* known) {
  const size_t words = WordsFor(width);
  Pattern pattern;
  pattern.width_ = width;
  pattern.words_.assign(ones, ones + words);
  if (known != nullptr) pattern.words_.insert(pattern.words_.end(), known, known + words);
  pattern.Normalize();
  return pattern;
}

void Pattern::Normalize() {
  const size_t words = WordsFor(width_);
  if (words == 0) return;
  // A needless write here would stall the wide read that next copies the pattern.
  if (width_ % 64 != 0) words_[words - 1] &= WordMask(width_, words - 1);
  if (words_.size() == words) return;
  words_.back() &= WordMask(width_, words - 1);
  unknown_count_ = width_;
  for (size_t i = 0; i < words; ++i) {
    words_[i] &= words_[words + i];
    unknown_count_ -= std::popcount(words_[words + i]);
  }
  if (unknown_count_ == 0) words_.resize(words);
}

Bit Pattern::operator[](uint32_t i) const {
  if (has_unknown() && ((known()[i / 64] >> (i % 64)) & 1) == 0) return Bit::kUnknown;
  return static_cast<Bit>((words_[i / 64] >> (i % 64)) & 1);
}

void Pattern::Set(uint32_t i, Bit bit) {
  const size_t words = WordsFor(width_);
  const uint64_t mask = uint64_t{1} << (i % 64);
  const bool was_unknown = (*this)[i] == Bit::kUnknown;
  words_[i / 64] = bit == Bit::kOne ? words_[i / 64] | mask : words_[i / 64] & ~mask;
  if (was_unknown == (bit == Bit::kUnknown)) return;
  if (!has_unknown()) {
    for (size_t w = 0; w < words; ++w) words_.push_back(WordMask(width_, w));
  }
  words_[words + i / 64] ^= mask;
  unknown_count_ = was_unknown ? unknown_count_ - 1 : unknown_count_ + 1;
  if (!has_unknown()) words_.resize(words);
}

std::string Pattern::ToBytes() const { return Packed(ones(), width_); }

std::string Pattern::KnownToBytes() const { return Packed(known(), width_); }

std::string Pattern::ToString() const {
  std::string text(width_, '0');
  for (uint32_t i = 0; i < width_; ++i) text[i] = "01?"[static_cast<size_t>((*this)[i])];
  return text;
}

}  // namespace engram
