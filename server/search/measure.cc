// Both bounds are found by trying Score itself, so that they round as it does.

#include "search/measure.h"

namespace engram::bits {
namespace {

// The first number in [begin, end) for which `holds`, which goes on holding from there, or `end`.
uint32_t FirstFor(uint32_t begin, uint32_t end, const auto& holds) {
  while (begin < end) {
    const uint32_t middle = begin + (end - begin) / 2;
    if (holds(middle)) {
      end = middle;
    } else {
      begin = middle + 1;
    }
  }
  return begin;
}

}  // namespace

uint32_t LeastShared(Measure measure, uint32_t cue, uint32_t key, double least) {
  return FirstFor(1, std::min(cue, key) + 1,
                  [&](uint32_t shared) { return Score(measure, cue, key, shared) >= least; });
}

int32_t GreatestDistance(Measure measure, uint32_t cue, uint32_t known, double least) {
  if (cue == 0) return -1;
  // At each distance the best key has 1s of its own wherever it can, and only then lacks the cue's.
  const uint32_t zeros = known - cue;
  const auto too_far = [&](uint32_t distance) {
    const uint32_t extra = std::min(distance, zeros);
    const uint32_t shared = cue - (distance - extra);
    return Score(measure, cue, shared + extra, shared) < least;
  };
  return static_cast<int32_t>(FirstFor(0, known, too_far)) - 1;
}

}  // namespace engram::bits
