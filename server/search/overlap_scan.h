// The scan by overlap, which reads only the slices of a cue's 1s. It serves every measure with a
// score, and Hamming distance too where the slices are sorted by weight.

#ifndef ENGRAM_SERVER_SEARCH_OVERLAP_SCAN_H_
#define ENGRAM_SERVER_SEARCH_OVERLAP_SCAN_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "search/common/distance.h"
#include "search/common/measure.h"
#include "search/scan/slices.h"
#include "search/table.h"

namespace engram::bits {

// A cue as a list of the slices of one table.
struct OverlapCue {
  OverlapCue(const Layout& layout, const CueRow& cue, const Slices& slices, size_t slot_count,
             const LeastShared& least_shared);

  // The most RAM of one that has that many 1s.
  static size_t BytesFor(size_t ones) { return sizeof(OverlapCue) + sizeof(uint32_t) * ones; }

  int32_t ones() const { return static_cast<int32_t>(offsets.size()); }
  // How many 1s a key of that weight must share with it.
  int32_t Needed(int32_t weight) const { return least(weight - unknown); }

  std::vector<uint32_t> offsets;  // in words from a block's start, of its 1s, the rarest first
  int32_t unknown;                // bits of the key, any of which may hold one of a key's 1s
  uint32_t slots;                 // only this many count, from the first
  uint32_t blocks;                // that hold them
  LeastShared least;
};

// About how many slices a scan reads per block, for a cue of that many 1s.
inline size_t OverlapSlicesPerBlock(uint32_t ones, const LeastShared& least) {
  const auto all = static_cast<int32_t>(ones);
  return std::clamp(2 * (all - least(all)) + 4, 0, all);
}

// An item that shares as many 1s with a cue as it needs to.
struct Overlap {
  uint32_t slot;
  int32_t weight;
  int32_t shared;
};

// Takes a cue's index and an item. It may raise that cue's `least`.
using OverlapSink = absl::FunctionRef<void(size_t cue, const Overlap& overlap)>;

// Which blocks a cue visits. Its best items are most often of about its own weight, and finding
// those first makes short work of the rest.
enum class Visit : uint8_t { kAll, kLikeWeights, kOtherWeights };

// Reports the allowed items of blocks [begin, end) that share enough with each cue, in no order.
void ScanOverlaps(const TableView& view, size_t begin, size_t end, Visit visit,
                  std::span<OverlapCue> cues, OverlapSink sink);

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_OVERLAP_SCAN_H_
