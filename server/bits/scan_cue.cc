#include <algorithm>
#include <bit>
#include <cmath>

#include "bits/scan.h"

namespace engram::bits {
namespace {

bool HasWeight(const Layout& layout, const CueRow& cue) {
  return !layout.unknown && cue.known_key_bits() == layout.key_bits && cue.known_value_bits() == 0;
}

// Half of the bits of a random item differ, so it passes `bound` after about twice as many slices.
// This allows `sigmas` standard deviations for the nearest item of a block.
uint32_t SlicesToRuleOut(int32_t bound, float sigmas) {
  const float mean = 2.0F * static_cast<float>(std::clamp(bound, 0, 1 << 20));
  return static_cast<uint32_t>(mean + sigmas * std::sqrt(mean + 1));
}

}  // namespace

ScanCue::ScanCue(const Layout& layout, const CueRow& cue, size_t top)
    // Scaled distances are not in the order of the counts.
    : keep(layout.unknown == Unknown::kMissing || top >= kBlockItems ? 0 : top),
      planes(SliceMap(layout).planes),
      has_weight(HasWeight(layout, cue)) {
  const SliceMap map(layout);
  offsets.resize(cue.known_key_bits() + cue.known_value_bits() + 2 * kPadding,
                 map.nothing * kSliceWords);
  uint32_t* next = offsets.data();
  // Lists a slice for each known bit of the cue, in `words` words from `word`, that equals `bit`.
  const auto list = [&](size_t word, size_t words, bool bit, uint32_t first_slice) {
    for (size_t w = 0; w < words; ++w) {
      uint64_t set = cue.known()[word + w] & (bit ? cue.ones()[word + w] : ~cue.ones()[word + w]);
      for (; set != 0; set &= set - 1) {
        *next++ = (first_slice + w * 64 + std::countr_zero(set)) * kSliceWords;
      }
    }
  };
  if (!layout.unknown) list(0, layout.key_words(), true, 0);
  list(layout.key_words(), layout.value_words(), true, map.value);
  agreeing = next - offsets.data();

  next = offsets.data() + Padded(agreeing);
  if (layout.unknown) list(0, layout.key_words(), true, map.key_zeros);
  list(0, layout.key_words(), false, 0);
  list(layout.key_words(), layout.value_words(), false, map.value);
  differing = next - offsets.data() - Padded(agreeing);

  over_ones = agreeing <= differing ? ~uint64_t{0} : 0;
  shorter_start = over_ones != 0 ? 0 : Padded(agreeing);
  shorter_count = std::min(agreeing, differing);
}

void ScanCue::SetBound(int32_t new_bound) {
  bound = std::min(new_bound, static_cast<int32_t>(agreeing + differing));
  first_check = SlicesToRuleOut(bound, 3);
  by_weight = has_weight && shorter_count <= SlicesToRuleOut(bound, 4) + 32;
  const uint32_t limit = (uint32_t{1} << planes) - agreeing + bound;
  const uint32_t number = over_ones != 0 ? limit : ~(limit - 1);
  for (uint32_t p = 0; p <= planes; ++p) addend[p] = -static_cast<uint64_t>(number >> p & 1);
}

size_t SlicesPerBlock(const Layout& layout, const CueRow& cue, int32_t bound) {
  const uint32_t known = cue.known_key_bits() + cue.known_value_bits();
  return std::min(HasWeight(layout, cue) ? known / 2 : known, SlicesToRuleOut(bound, 4) + 32);
}

}  // namespace engram::bits
