#ifndef ENGRAM_SERVER_SEARCH_VARIANTS_H_
#define ENGRAM_SERVER_SEARCH_VARIANTS_H_

#include <cstdint>
#include <span>

#include "engram/types.h"

namespace engram::bits {

// The patterns that are tried for one cue: each that was given, in each shift. They are numbered in
// the order in which they win among equals: by shift 0, -1, 1, -2 and so on, and then as given.
struct Variants {
  uint32_t count() const { return given * (2 * shifts + 1); }
  uint32_t GivenOf(uint32_t number) const { return number % given; }
  int32_t ShiftOf(uint32_t number) const {
    const auto turn = static_cast<int32_t>(number / given);
    return turn % 2 == 0 ? turn / 2 : -(turn + 1) / 2;
  }
  // `patterns` are those that were given for the cue.
  Cue Make(std::span<const Cue> patterns, uint32_t number) const;

  uint32_t given = 1;
  uint32_t shifts = 0;
  uint32_t ring = 1;  // it divides the width of the keys
  uint32_t step = 1;
};

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_VARIANTS_H_
