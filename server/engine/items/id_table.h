#ifndef ENGRAM_SERVER_ENGINE_ITEMS_ID_TABLE_H_
#define ENGRAM_SERVER_ENGINE_ITEMS_ID_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/hash/hash.h"
#include "search/common/buffer.h"
#include "search/table.h"

namespace engram::engine {

// Finds the slot of an id. It holds no ids, only a slot and 12 bits of hash in each cell: 8 bytes
// an item, where a general hash table would take several times that.
class IdTable {
 public:
  // How far ahead a loop over many ids should Prefetch.
  static constexpr size_t kLookAhead = 32;

  static uint64_t Hash(std::string_view id) { return absl::Hash<std::string_view>()(id); }

  explicit IdTable(size_t items) : cells_((2 * items / kGroup + 1) * kGroup, 0) {}

  void Prefetch(uint64_t hash) const { __builtin_prefetch(Home(hash)); }

  void Insert(uint64_t hash, uint32_t slot) {
    const uint32_t* group = Home(hash);
    while (group[kGroup - 1] != 0) group = Next(group);
    cells_[group - cells_.data() + kGroup - Count(group, 0)] = slot << kMarkBits | Mark(hash);
  }

  // The slot with this hash for which is_it(slot) holds.
  template <typename IsIt>
  std::optional<uint32_t> Find(uint64_t hash, const IsIt& is_it) const {
    for (const uint32_t* group = Home(hash);; group = Next(group)) {
      for (size_t i = Count(group, Mark(hash)) == 0 ? kGroup : 0; i < kGroup; ++i) {
        const uint32_t slot = group[i] >> kMarkBits;
        if ((group[i] & kMarkMask) == Mark(hash) && is_it(slot)) return slot;
      }
      if (group[kGroup - 1] == 0) return std::nullopt;
    }
  }

  size_t bytes() const { return bits::BytesOf(cells_); }

 private:
  // Cells fill a cache line from its front. Looking at all of them at once makes the usual miss
  // free of unpredictable branches.
  static constexpr size_t kGroup = 16;
  static constexpr int kMarkBits = 12;
  static constexpr uint32_t kMarkMask = (1U << kMarkBits) - 1;
  static_assert(bits::Table::kMaxItems <= size_t{1} << (32 - kMarkBits));

  static uint32_t Mark(uint64_t hash) { return (hash & kMarkMask) | 1; }  // never 0, which is free
  static uint32_t Count(const uint32_t* group, uint32_t mark) {
    uint32_t count = 0;
#pragma GCC unroll 1  // unrolled, it is not vectorised
    for (size_t i = 0; i < kGroup; ++i) count += (group[i] & kMarkMask) == mark ? 1 : 0;
    return count;
  }
  const uint32_t* Home(uint64_t hash) const {
    return &cells_[((hash >> 32) * (cells_.size() / kGroup) >> 32) * kGroup];
  }
  const uint32_t* Next(const uint32_t* group) const {
    return group + kGroup == cells_.data() + cells_.size() ? cells_.data() : group + kGroup;
  }

  bits::Buffer<uint32_t> cells_;
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_ITEMS_ID_TABLE_H_
