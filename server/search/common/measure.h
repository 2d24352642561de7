// What a measure with a score is: the score of a candidate, and the bound that a search may prune
// by. Among the positions that the cue knows, `cue` and `key` are the numbers of 1s in each, and
// `shared` is the number that they have in common.

#ifndef ENGRAM_SERVER_SEARCH_COMMON_MEASURE_H_
#define ENGRAM_SERVER_SEARCH_COMMON_MEASURE_H_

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

// The fewest shared 1s with which a key can still be wanted. By every measure that is a straight
// line in the key's number of 1s. It errs on the low side, so rounding can never lose a match.
class LeastShared {
 public:
  // For a score of at least `least`, and above 0.
  static LeastShared ForScore(Measure measure, uint32_t cue, double least);
  // For a distance of at most `bound`. If that is negative, no number is enough.
  static LeastShared ForDistance(uint32_t cue, int32_t bound);

  // For a key that has at least `key` 1s, which may be negative.
  int32_t operator()(int32_t key) const {
    return std::max(least_, static_cast<int32_t>(start_ + slope_ * key));
  }

 private:
  LeastShared(double start, double slope, int32_t least);

  double start_;
  double slope_;
  int32_t least_;  // for any key
};

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_COMMON_MEASURE_H_
