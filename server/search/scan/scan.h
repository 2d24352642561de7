#ifndef ENGRAM_SERVER_SEARCH_SCAN_SCAN_H_
#define ENGRAM_SERVER_SEARCH_SCAN_SCAN_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "search/common/distance.h"
#include "search/scan/slices.h"

namespace engram::bits {

// A cue as lists of slices to add up. With S(list) their sum for one item, there are two ways:
//   by bits:   distance = |agreeing| - S(agreeing) + S(differing)
//   by weight: distance = |cue| + |key| - 2 * overlap, from the shorter list alone
// The first only grows, so it can abandon a block early. The second needs a whole key and no value.
struct ScanCue {
  // If `top` is not 0, only that many of a block's nearest items and their ties are wanted.
  ScanCue(const Layout& layout, const CueRow& cue, size_t top);

  // Items further than this are not wanted; if it is negative, none is.
  void SetBound(int32_t new_bound);

  // Lists are padded to a multiple of this with the slice of zeros.
  static constexpr uint32_t kPadding = 16;
  static constexpr uint32_t Padded(uint32_t n) { return (n + kPadding - 1) / kPadding * kPadding; }

  Buffer<uint32_t> offsets;  // in words from a block's start: agreeing, then differing
  uint32_t agreeing = 0;     // slices in which 1 means that the item agrees with the cue
  uint32_t differing = 0;    // and those in which 1 means that it differs
  uint32_t keep;
  uint32_t planes;
  // Where bits are missing, a distance is scaled up from the bits compared. So only this share of a
  // bound can be bits that differ.
  bool scaled;
  double differing_share = 1;

  // The rest of the cue is for the scan by weight, which can only add. So a block keeps each key's
  // weight as M - |key|, where M is the greatest number of `planes` digits. An item's score starts
  // there, and each slice of the shorter list adds 2 to it if the item has a 1 in that slice:
  //   if the list is the cue's zeros, the score ends at M - |cue| + distance;
  //   if the list is the cue's ones, it ends at M + |cue| - distance.
  // Either way, one comparison of the score with a constant says whether the item is near enough.
  bool has_weight;
  uint32_t shorter_start = 0;
  uint32_t shorter_count = 0;
  uint64_t over_ones = 0;  // all bits are set if the list is the cue's ones
  // The comparison is an addition of this number, whose last carry says that the score is large.
  // A large score is far over the zeros, and near over the ones. Each binary digit fills a word,
  // since the kernel is too short to afford unpacking them.
  std::array<uint64_t, SliceMap::kMostPlanes + 1> addend{};

  int32_t bound = -1;
  uint32_t first_check = 0;  // a random block is unlikely to be ruled out by fewer slices
  bool by_weight = false;
  bool reads_all = false;      // it only adds by bits, and would abandon a block late or never
  uint32_t by_weight_for = 0;  // blocks still to do by weight, since abandoning came too late
  uint32_t unscanned_for = 0;  // blocks still to report whole, since the last let most items pass
};

// About how many slices a scan adds up per block.
size_t SlicesPerBlock(const Layout& layout, const CueRow& cue, int32_t bound);

// Takes a cue's index and the slots of one block that it may want. It may tighten that cue's bound.
using CandidateSink = absl::FunctionRef<void(size_t cue, std::span<const uint32_t> slots)>;

// Reports, in slot order, the allowed items of blocks [begin, end) that differ from each cue in at
// most its `bound` known bits, and perhaps others. `allowed` has a bit per slot and covers whole
// blocks.
void Scan(const Slices& slices, const uint64_t* allowed, size_t begin, size_t end,
          std::span<ScanCue* const> cues, CandidateSink sink);

// The name of the instruction set that the kernels run on.
std::string_view InstructionSet();

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_SCAN_SCAN_H_
