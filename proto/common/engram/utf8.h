// The one reading of UTF-8. It is here because the client library takes no Unicode library. Not
// part of the public interface.

#ifndef ENGRAM_UTF8_H_
#define ENGRAM_UTF8_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace engram {

// Reads the character past ASCII that `text` starts with into `c`, and returns its length, or 0 if
// those bytes are no such character.
inline size_t DecodeUtf8(std::string_view text, char32_t& c) {
  constexpr char32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  c = lead & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    c = c << 6 | (next & 0x3f);
  }
  const bool surrogate = c >= 0xd800 && c <= 0xdfff;
  return c >= kLeastOfLength[length] && c <= 0x10ffff && !surrogate ? length : 0;
}

inline bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    // Most text is ASCII, which passes eight bytes at a time.
    uint64_t eight = ~uint64_t{0};
    if (text.size() >= sizeof(eight)) std::memcpy(&eight, text.data(), sizeof(eight));
    char32_t c = 0;
    const size_t length = (eight & 0x8080808080808080) == 0 ? sizeof(eight)
                          : (text[0] & 0x80) == 0           ? 1
                                                            : DecodeUtf8(text, c);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

}  // namespace engram

#endif  // ENGRAM_UTF8_H_
