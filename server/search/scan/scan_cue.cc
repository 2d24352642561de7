#include <algorithm>
#include <array>
#include <cmath>

#include "search/scan/scan.h"

namespace engram::bits {
namespace {

// For each byte, the offsets of the slices at its 1 bits, and how many there are.
struct ByteLists {
  std::array<std::array<uint32_t, 8>, 256> offsets{};
  std::array<uint8_t, 256> counts{};
};

constexpr ByteLists kByteLists = [] {
  ByteLists lists;
  for (size_t byte = 0; byte < 256; ++byte) {
    for (uint32_t bit = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) lists.offsets[byte][lists.counts[byte]++] = bit * kSliceWords;
    }
  }
  return lists;
}();

// Writes an offset for each 1 bit of `set`, and up to 8 more past the end that it returns.
uint32_t* ListSlices(uint64_t set, uint32_t first_slice, uint32_t* __restrict out) {
  for (uint32_t base = first_slice * kSliceWords; set != 0; set >>= 8, base += 8 * kSliceWords) {
#pragma GCC unroll 1  // unrolled, it is not vectorised
    for (size_t i = 0; i < 8; ++i) out[i] = base + kByteLists.offsets[set & 0xff][i];
    out += kByteLists.counts[set & 0xff];
  }
  return out;
}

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
      scaled(layout.unknown == Unknown::kMissing),
      has_weight(HasWeight(layout, cue)) {
  if (scaled && cue.known_value_bits() == 0) {
    // The half bit keeps a product that is a whole number from being rounded down.
    differing_share = std::min(1.0, (cue.known_key_bits() + 0.5) / layout.key_bits);
  }
  const SliceMap map(layout);
  offsets.resize(cue.known_key_bits() + cue.known_value_bits() + 2 * kPadding);
  uint32_t* next = offsets.data();
  // Lists a slice for each known bit of the cue, in `words` words from `word`, that equals `bit`.
  const auto list = [&](size_t word, size_t words, bool bit, uint32_t first_slice) {
    for (size_t w = 0; w < words; ++w) {
      const uint64_t ones = cue.ones()[word + w];
      next = ListSlices(cue.known()[word + w] & (bit ? ones : ~ones), first_slice + w * 64, next);
    }
  };
  // Ends the list that began at `start`, and returns its length.
  const auto pad = [&](const uint32_t* start) {
    const uint32_t count = next - start;
    next = std::fill_n(next, Padded(count) - count, map.nothing * kSliceWords);
    return count;
  };
  if (!layout.unknown) list(0, layout.key_words(), true, 0);
  list(layout.key_words(), layout.value_words(), true, map.value);
  agreeing = pad(offsets.data());

  // This list is in the order of the slices.
  list(0, layout.key_words(), false, 0);
  list(layout.key_words(), layout.value_words(), false, map.value);
  if (layout.unknown) list(0, layout.key_words(), true, map.key_zeros);
  differing = pad(offsets.data() + Padded(agreeing));

  over_ones = agreeing <= differing ? ~uint64_t{0} : 0;
  shorter_start = over_ones != 0 ? 0 : Padded(agreeing);
  shorter_count = std::min(agreeing, differing);
}

void ScanCue::SetBound(int32_t new_bound) {
  if (new_bound > 0) new_bound = static_cast<int32_t>(new_bound * differing_share);
  bound = std::min(new_bound, static_cast<int32_t>(agreeing + differing));
  first_check = SlicesToRuleOut(bound, 3);
  by_weight = has_weight && shorter_count <= SlicesToRuleOut(bound, 4) + 32;
  reads_all = !has_weight && agreeing == 0 && bound >= 0 && 2 * first_check > differing;
  const uint32_t limit = (uint32_t{1} << planes) - agreeing + bound;
  const uint32_t number = over_ones != 0 ? limit : ~(limit - 1);
  for (uint32_t p = 0; p <= planes; ++p) addend[p] = -static_cast<uint64_t>(number >> p & 1);
}

size_t SlicesPerBlock(const Layout& layout, const CueRow& cue, int32_t bound) {
  const uint32_t known = cue.known_key_bits() + cue.known_value_bits();
  return std::min(HasWeight(layout, cue) ? known / 2 : known, SlicesToRuleOut(bound, 4) + 32);
}

}  // namespace engram::bits
