#ifndef ENGRAM_NOTATION_H_
#define ENGRAM_NOTATION_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engram/pattern.h"

namespace engram {

// The ways to write a pattern as text.
enum class Notation : uint8_t {
  kAuto,         // bits or hex, told apart by length; written as bits
  kBits,         // "01?1"; also read as typed with separators, "1 -1 1" or "1,0,1"
  kHex,          // a number with as many digits as the width needs, or any count after "0x"
  kInt,          // decimal, up to 64 bits; read signed or unsigned, written unsigned
  kBase64,       // of the packed bytes
  kPrefixedHex,  // read as kHex; always written with "0x"
  kSignedInt,    // read as kInt; written in two's complement
};

// Reads a pattern of `width` bits. A refusal is InvalidArgument, and says what was expected.
absl::StatusOr<Pattern> ParsePattern(std::string_view text, uint32_t width,
                                     Notation notation = Notation::kAuto);

// The notation that ParsePattern takes `text` to be in, and so the one to answer in. Never kAuto.
Notation NotationOf(std::string_view text, uint32_t width, Notation notation = Notation::kAuto);

// Writes text that ParsePattern reads back in the same notation. A pattern that the notation cannot
// show (one with unknown bits, or an integer past 64 bits) is written as bits.
std::string FormatPattern(const Pattern& pattern, Notation notation);
// The same, at the end of `out`.
void AppendPattern(const Pattern& pattern, Notation notation, std::string* out);

}  // namespace engram

#endif  // ENGRAM_NOTATION_H_
