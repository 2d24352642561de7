// What a measure with a score is: the score of a candidate, and the bounds that a search may prune
// by. Among the positions that the cue knows, `cue` and `key` are the numbers of 1s in each, and
// `shared` is the number that they have in common.

#ifndef ENGRAM_SERVER_SEARCH_MEASURE_H_
#define ENGRAM_SERVER_SEARCH_MEASURE_H_

#include <algorithm>
#include <cstdint>

#include "engram/types.h"

namespace engram::bits {

// It grows with `shared`, and never with `key`.
inline double Score(Measure measure, uint32_t cue, uint32_t key, uint32_t shared) {
  if (shared == 0) return 0;
  if (measure == Measure::kJaccard) return static_cast<double>(shared) / (cue + key - shared);
  if (measure == Measure::kDice) return 2.0 * shared / (cue + key);
  return static_cast<double>(shared) / cue;
}

// The fewest shared 1s that give such a key a score of at least `least`, and above 0. If no number
// does, it is more than `cue` or more than `key`.
uint32_t LeastShared(Measure measure, uint32_t cue, uint32_t key, double least);

// The greatest distance at which any key can have such a score, if the cue knows `known` bits. It
// is -1 if no key can.
int32_t GreatestDistance(Measure measure, uint32_t cue, uint32_t known, double least);

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_MEASURE_H_
