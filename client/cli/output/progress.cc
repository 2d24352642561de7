#include "output/progress.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "absl/time/time.h"
#include "output/text.h"

namespace engram::cli {

void ProgressBar::Draw(uint64_t done, std::optional<uint64_t> total) {
  constexpr int kLength = 16;
  next_draw_ = Clock::now() + kInterval;
  if (done == 0) return;
  const double rate = done / seconds();
  std::string bar;
  std::string left;
  if (total) {
    const uint64_t all = std::max(done, *total);
    bar = absl::StrFormat(" [%-*s] %d%%", kLength, std::string(kLength * done / all, '='),
                          100 * done / all);
    left = "  " + absl::FormatDuration(absl::Seconds(std::ceil((all - done) / rate))) + " left";
  }
  console_.ShowStatus(absl::StrFormat("%s%s  %s %s  %s/s%s", doing_, bar, Grouped(done), units_,
                                      Grouped(std::llround(rate)), left));
}

}  // namespace engram::cli
