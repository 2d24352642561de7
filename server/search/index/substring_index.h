// Multi-index hashing (Norouzi, Punjani and Fleet) with the pigeonring filter (Qin and Xiao).
//
// A key is dealt into m substrings of 16 bits, each with a table. Share radius + 1 out among them
// as allowances a[i]. If an item is within the radius, the sum of d[i] - a[i] over its substrings'
// distances is negative, so from some i every cyclic prefix of that sum is negative too:
//   d[i] < a[i]   and   d[i] + d[i + 1] < a[i] + a[i + 1].
// The first says which buckets of table i to read. For the second, each entry carries 12 bits of
// the next substring, which rules out most of a bucket without touching its items.

#ifndef ENGRAM_SERVER_SEARCH_INDEX_SUBSTRING_INDEX_H_
#define ENGRAM_SERVER_SEARCH_INDEX_SUBSTRING_INDEX_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engram/layout.h"
#include "search/common/buffer.h"
#include "search/common/distance.h"

namespace engram::bits {

inline constexpr size_t kMaxSubstrings = 64;

// A cue's key as substrings, and the ones among them that are known well enough to look up.
class CueSubstrings {
 public:
  CueSubstrings(const Layout& layout, const CueRow& cue);

  // A search reads one bucket per usable substring for radii below this, and many more above.
  int32_t usable() const { return static_cast<int32_t>(usable_); }

 private:
  friend class SubstringIndex;

  std::array<uint16_t, kMaxSubstrings> ones_;
  std::array<uint16_t, kMaxSubstrings> known_;
  uint64_t usable_set_ = 0;
  uint32_t usable_ = 0;
  uint32_t fewest_unknown_ = 0;
};

class SubstringIndex {
 public:
  static constexpr int kFilterBits = 12;
  static constexpr size_t kMaxItems = size_t{1} << (32 - kFilterBits);

  // Whether keys of this layout can be indexed, and are many enough to gain by it.
  static bool Suits(const Layout& layout, size_t count);
  // About the RAM per item.
  static size_t BytesPerItem(const Layout& layout);

  SubstringIndex(const Layout& layout, const uint64_t* rows, size_t count);

  // What a search would cost on evenly spread keys, in about nanoseconds.
  double Estimate(const CueSubstrings& cue, int32_t radius) const;

  // Sets `slots` to a superset of the items whose key is within `radius`, with repeats. Gives up,
  // and returns false, if the buckets turn out so full that it would cost more than `budget`.
  bool Search(const CueSubstrings& cue, int32_t radius, double budget,
              std::vector<uint32_t>& slots) const;

  // A slot of this index and one of another, whose keys may be near each other.
  struct Candidate {
    uint32_t slot;
    uint32_t other_slot;
  };
  using JoinSink = absl::FunctionRef<void(std::span<const Candidate>)>;

  size_t tables() const { return tables_; }
  // Whether its buckets are those of `other`, and are evenly enough filled for Join to pay.
  bool JoinsWith(const SubstringIndex& other) const;
  // Called for each of its tables, this reports every pair of items within `radius`, and others,
  // with repeats and from any thread. `other` may be this index; then one order of a pair is
  // enough.
  void Join(const SubstringIndex& other, size_t table, int32_t radius, JoinSink sink) const;

  size_t bytes() const { return BytesOf(starts_) + BytesOf(entries_); }

 private:
  static constexpr uint32_t kFilterMask = (1U << kFilterBits) - 1;

  void FillTable(size_t table, const uint16_t* substrings, const uint16_t* next);

  size_t count_;
  size_t tables_;
  int bucket_bits_;           // the low bits of a substring that choose its bucket
  double candidate_cost_;     // of fetching one item and measuring its distance
  Buffer<uint32_t> starts_;   // per table and bucket, where its entries start; then the end
  Buffer<uint32_t> entries_;  // slot << kFilterBits | the low bits of the next substring
};

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_INDEX_SUBSTRING_INDEX_H_
