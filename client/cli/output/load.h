// How full a network is, in words.

#ifndef ENGRAM_CLI_OUTPUT_LOAD_H_
#define ENGRAM_CLI_OUTPUT_LOAD_H_

#include <cmath>
#include <string>

#include "absl/strings/str_format.h"
#include "engram/types.h"
#include "output/text.h"

namespace engram::cli {

// Such as "0.250 items per key bit, against a capacity of 0.138".
inline std::string DescribeLoad(Model model, const Load& load) {
  return absl::StrFormat("%s %s, against a capacity of %s", Rounded(load.load),
                         model == Model::kWillshaw ? "of the weights set" : "items per key bit",
                         Rounded(load.capacity));
}

// Such as "48 of 64 sampled items (75.0%)".
inline std::string DescribeSample(uint32_t right, const Load& load) {
  return absl::StrFormat("%s of %s (%s)", Grouped(right), Counted(load.sampled, "sampled item"),
                         Share(right, load.sampled));
}

// Whether a `hebb` network recalls clearly less of its sample than it would of random patterns, in
// which each output bit is wrong by the chance that the other items' crosstalk outweighs its own.
inline bool IsWorseThanRandom(const MemorySpec& spec, const Load& load) {
  const double wrong_bit = std::erfc(std::sqrt(0.5 / load.load)) / 2;
  const double right = std::pow(1 - wrong_bit, spec.hetero() ? spec.value_bits : spec.key_bits);
  return load.recalled < load.sampled * right - 3 * std::sqrt(load.sampled * right * (1 - right));
}

}  // namespace engram::cli

#endif  // ENGRAM_CLI_OUTPUT_LOAD_H_
