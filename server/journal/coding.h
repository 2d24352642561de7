// The numbers and checksums that the stored format is made of.

#ifndef ENGRAM_SERVER_JOURNAL_CODING_H_
#define ENGRAM_SERVER_JOURNAL_CODING_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace engram::journal {

inline constexpr size_t kMaxVarintBytes = 10;
inline constexpr size_t kChecksumBytes = 4;

inline uint32_t Checksum(std::string_view bytes, uint64_t seed) {
  return static_cast<uint32_t>(XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed));
}

// Each Put returns the end of what it wrote.

inline char* PutVarint(uint64_t value, char* out) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

inline char* PutChecksum(uint32_t checksum, char* out) {
  for (size_t i = 0; i < kChecksumBytes; ++i) out[i] = static_cast<char>(checksum >> (8 * i));
  return out + kChecksumBytes;
}

inline void AppendVarint(uint64_t value, std::string& out) {
  char bytes[kMaxVarintBytes];
  out.append(bytes, PutVarint(value, bytes) - bytes);
}

// Each Take removes what it read from the front of `in`.

inline bool TakeVarint(std::string_view& in, uint64_t& value) {
  value = 0;
  for (int shift = 0; shift < 64 && !in.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(in.front());
    in.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

// Needs in.size() >= kChecksumBytes.
inline uint32_t TakeChecksum(std::string_view& in) {
  const auto byte = [&](int i) { return uint32_t{static_cast<uint8_t>(in[i])} << (8 * i); };
  const uint32_t checksum = byte(0) | byte(1) | byte(2) | byte(3);
  in.remove_prefix(kChecksumBytes);
  return checksum;
}

// Sealed bytes: a checksum, and then the bytes that it covers.
inline std::string SealBytes(std::string_view bytes, uint64_t seed) {
  std::string sealed(kChecksumBytes, '\0');
  PutChecksum(Checksum(bytes, seed), sealed.data());
  return sealed.append(bytes);
}

// Removes the checksum. False if the bytes are damaged.
inline bool UnsealBytes(std::string_view& sealed, uint64_t seed) {
  if (sealed.size() < kChecksumBytes) return false;
  const uint32_t checksum = TakeChecksum(sealed);
  return checksum == Checksum(sealed, seed);
}

// A sealed list: sealed bytes that are varints.
inline std::string Seal(std::span<const uint64_t> numbers, uint64_t seed) {
  std::string bytes(numbers.size() * kMaxVarintBytes, '\0');
  char* end = bytes.data();
  for (const uint64_t number : numbers) end = PutVarint(number, end);
  return SealBytes({bytes.data(), end}, seed);
}

// Nothing if the list is damaged.
inline std::optional<std::vector<uint64_t>> Unseal(std::string_view sealed, uint64_t seed) {
  if (!UnsealBytes(sealed, seed)) return std::nullopt;
  std::vector<uint64_t> numbers;
  while (!sealed.empty()) {
    if (!TakeVarint(sealed, numbers.emplace_back())) return std::nullopt;
  }
  return numbers;
}

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_CODING_H_
