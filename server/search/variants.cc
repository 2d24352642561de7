#include "search/variants.h"

#include <algorithm>
#include <vector>

namespace engram::bits {
namespace {

// Copies `count` bits to a place that holds zeros.
void CopyBits(const uint64_t* source, size_t from, uint64_t* target, size_t to, size_t count) {
  while (count != 0) {
    const size_t run = std::min({count, 64 - from % 64, 64 - to % 64});
    target[to / 64] |= (source[from / 64] >> (from % 64) & WordMask(run, 0)) << (to % 64);
    from += run;
    to += run;
    count -= run;
  }
}

// Moves each bit `places` < `ring` towards the end of its ring, and around.
std::vector<uint64_t> Turned(std::span<const uint64_t> words, size_t width, size_t ring,
                             size_t places) {
  std::vector<uint64_t> turned(words.size());
  for (size_t start = 0; start < width && !words.empty(); start += ring) {
    CopyBits(words.data(), start, turned.data(), start + places, ring - places);
    CopyBits(words.data(), start + ring - places, turned.data(), start, places);
  }
  return turned;
}

}  // namespace

Cue Variants::Make(std::span<const Cue> patterns, uint32_t number) const {
  const Cue& cue = patterns[GivenOf(number)];
  const int64_t places = (int64_t{ShiftOf(number)} * step % ring + ring) % ring;
  if (places == 0 || cue.key.empty()) return cue;
  const uint32_t width = cue.key.width();
  const std::vector<uint64_t> ones = Turned(cue.key.ones(), width, ring, places);
  const std::vector<uint64_t> known = Turned(cue.key.known(), width, ring, places);
  return {Pattern::FromWords(width, ones.data(), known.empty() ? nullptr : known.data()),
          cue.value};
}

}  // namespace engram::bits
