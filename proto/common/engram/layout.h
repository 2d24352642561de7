#ifndef ENGRAM_LAYOUT_H_
#define ENGRAM_LAYOUT_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "engram/pattern.h"
#include "engram/types.h"

namespace engram::bits {

// One item's patterns as a run of words: its key, its value, and last the mask of its key's known
// bits if the memory allows unknown ones. Each part is laid out as in Pattern::ones().
using Row = const uint64_t*;

// Where the parts of a Row lie.
struct Layout {
  uint32_t key_bits = 0;
  uint32_t value_bits = 0;
  std::optional<Unknown> unknown;
  // The memory's own measure, which its tables are arranged for. They answer by any measure.
  Measure measure = Measure::kHamming;

  static Layout Of(const MemorySpec& spec) {
    return {spec.key_bits, spec.value_bits, spec.unknown, spec.measure.value_or(Measure::kHamming)};
  }

  size_t key_words() const { return WordsFor(key_bits); }
  size_t value_words() const { return WordsFor(value_bits); }
  size_t row_words() const { return key_words() * (unknown ? 2 : 1) + value_words(); }

  const uint64_t* value(Row row) const { return row + key_words(); }
  // Null if keys have no unknown bits.
  const uint64_t* known(Row row) const { return unknown ? value(row) + value_words() : nullptr; }

  Pattern KeyPattern(Row row) const { return Pattern::FromWords(key_bits, row, known(row)); }
  Pattern ValuePattern(Row row) const { return Pattern::FromWords(value_bits, value(row)); }
};

}  // namespace engram::bits

#endif  // ENGRAM_LAYOUT_H_
