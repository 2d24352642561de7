#ifndef ENGRAM_SERVER_MEMORY_ID_TABLE_H_
#define ENGRAM_SERVER_MEMORY_ID_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/hash/hash.h"
#include "bits/buffer.h"
#include "bits/table.h"

namespace engram::memory {

// Finds the slot of an id. It holds no ids, only a slot and 12 bits of hash in each cell: 8 bytes
// an item, where a general hash table would take several times that.
class IdTable {
 public:
  // How far ahead a loop over many ids should Prefetch.
  static constexpr size_t kLookAhead = 16;

  static uint64_t Hash(std::string_view id) { return absl::Hash<std::string_view>()(id); }

  explicit IdTable(size_t items) : cells_(2 * items + 1, 0) {}

  void Prefetch(uint64_t hash) const { __builtin_prefetch(&cells_[Home(hash)]); }

  void Insert(uint64_t hash, uint32_t slot) {
    size_t cell = Home(hash);
    while (cells_[cell] != 0) cell = Next(cell);
    cells_[cell] = slot << kMarkBits | Mark(hash);
  }

  // The slot with this hash for which is_it(slot) holds.
  template <typename IsIt>
  std::optional<uint32_t> Find(uint64_t hash, const IsIt& is_it) const {
    for (size_t cell = Home(hash); cells_[cell] != 0; cell = Next(cell)) {
      const uint32_t slot = cells_[cell] >> kMarkBits;
      if ((cells_[cell] & kMarkMask) == Mark(hash) && is_it(slot)) return slot;
    }
    return std::nullopt;
  }

  size_t bytes() const { return bits::BytesOf(cells_); }

 private:
  static constexpr int kMarkBits = 12;
  static constexpr uint32_t kMarkMask = (1U << kMarkBits) - 1;
  static_assert(bits::Table::kMaxItems <= size_t{1} << (32 - kMarkBits));

  static uint32_t Mark(uint64_t hash) { return (hash & kMarkMask) | 1; }  // never 0, which is free
  size_t Home(uint64_t hash) const { return (hash >> 32) * cells_.size() >> 32; }
  size_t Next(size_t cell) const { return cell + 1 == cells_.size() ? 0 : cell + 1; }

  bits::Buffer<uint32_t> cells_;
};

}  // namespace engram::memory

#endif  // ENGRAM_SERVER_MEMORY_ID_TABLE_H_
