// How full a network is, in words.

#ifndef ENGRAM_CLI_LOAD_H_
#define ENGRAM_CLI_LOAD_H_

#include <string>

#include "absl/strings/str_format.h"
#include "engram/types.h"
#include "text.h"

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

}  // namespace engram::cli

#endif  // ENGRAM_CLI_LOAD_H_
