#include "search/common/measure.h"

#include "engram/limits.h"

namespace engram::bits {
namespace {

// Adding this and dropping the fraction rounds a number up, unless it is barely above a whole one.
// The margin is far wider than the error of the arithmetic, or of a score's own rounding.
constexpr double kRoundUp = 1 - 1e-6;

}  // namespace

// A key has at least the 1s that it shares, so shared >= start + slope * shared.
LeastShared::LeastShared(double start, double slope, int32_t least)
    : start_(start + kRoundUp),
      slope_(slope),
      least_(std::max(least, static_cast<int32_t>(start / (1 - slope) + kRoundUp))) {}

LeastShared LeastShared::ForScore(Measure measure, uint32_t cue, double least) {
  if (measure == Measure::kContainment) return {least * cue, 0, 1};
  const double slope = least / (measure == Measure::kJaccard ? 1 + least : 2);
  return {slope * cue, slope, 1};
}

// The distance is cue + key - 2 * shared.
LeastShared LeastShared::ForDistance(uint32_t cue, int32_t bound) {
  if (bound < 0) return {0, 0, kMaxBits + 1};
  return {(static_cast<double>(cue) - bound) / 2, 0.5, 0};
}

}  // namespace engram::bits
