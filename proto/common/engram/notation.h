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
  kBits,         // "01?1"; also read as "01*1", as "1 -1 1" or "1,0,1", and as a number after "0b"
  kHex,          // a number with as many digits as the width needs, or any count after "0x";
                 // also read as the packed bytes after "\x", which is how PostgreSQL writes them
  kInt,          // decimal; read signed or unsigned, written unsigned
  kBase64,       // of the packed bytes
  kIp,           // "192.0.2.0/24" at 32 bits and IPv6 at 128; other widths are in bits or hex
  kUint8,        // the packed bytes as numbers from 0 to 255: "177,15"
  kInt8,         // the same in two's complement: "-79,15"
  kInt8Offset,   // the same with 128 taken from each: "49,-113"
  kPrefixedHex,  // read as kHex; always written with "0x"
  kSignedInt,    // read as kInt; written in two's complement
};

constexpr bool IsDecimal(Notation notation) {
  return notation == Notation::kInt || notation == Notation::kSignedInt;
}

constexpr bool IsByteList(Notation notation) {
  return notation == Notation::kUint8 || notation == Notation::kInt8 ||
         notation == Notation::kInt8Offset;
}

constexpr bool IsAddressWidth(uint32_t width) { return width == 32 || width == 128; }

// Reads a pattern of `width` bits. A refusal is InvalidArgument, and says what was expected.
absl::StatusOr<Pattern> ParsePattern(std::string_view text, uint32_t width,
                                     Notation notation = Notation::kAuto);

// The notation that ParsePattern takes `text` to be in, and so the one to answer in. Never kAuto.
Notation NotationOf(std::string_view text, uint32_t width, Notation notation = Notation::kAuto);

// Writes text that ParsePattern reads back in the same notation. A pattern with unknown bits that
// the notation cannot show is written as bits.
std::string FormatPattern(const Pattern& pattern, Notation notation);
// The same, at the end of `out`.
void AppendPattern(const Pattern& pattern, Notation notation, std::string* out);

}  // namespace engram

#endif  // ENGRAM_NOTATION_H_
