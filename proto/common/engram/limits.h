// The limits of the API. The server refuses what passes them, and the client splits jobs by them.

#ifndef ENGRAM_LIMITS_H_
#define ENGRAM_LIMITS_H_

#include <cstddef>
#include <cstdint>

namespace engram {

inline constexpr uint32_t kMaxBits = 65536;  // of a key, and of a value
inline constexpr size_t kMaxNameBytes = 128;
inline constexpr size_t kMaxIdBytes = 255;
inline constexpr size_t kMaxPayloadBytes = size_t{1} << 20;
inline constexpr size_t kMaxTags = 64;
inline constexpr size_t kMaxTagBytes = 255;
inline constexpr uint32_t kMaxSteps = 10000;
inline constexpr uint32_t kMaxVariants = 1024;  // of one cue, with their shifts
inline constexpr uint32_t kMaxShifts = (kMaxVariants - 1) / 2;
inline constexpr size_t kMaxMemories = 10000;

inline constexpr size_t kMaxBatch = 65536;  // cues, items or ids in one request
inline constexpr size_t kMaxRequestBytes = size_t{32} << 20;
// What stock gRPC clients accept, less room for a reply's fixed fields.
inline constexpr size_t kMaxReplyBytes = (size_t{4} << 20) - 4096;

// The length of the id that an item stored without one is given.
inline constexpr size_t kHashIdBytes = 32;

// The most that one item can add to a Store reply. A batch whose sum passes kMaxReplyBytes is
// refused, because it could commit and then fail to be acknowledged.
constexpr size_t StoreReplyBytes(size_t id_bytes, bool may_skip) {
  return (id_bytes == 0 ? kHashIdBytes : id_bytes) + 8 + (may_skip ? kMaxIdBytes + 5 : 0);
}

}  // namespace engram

#endif  // ENGRAM_LIMITS_H_
