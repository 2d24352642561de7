#ifndef ENGRAM_CLI_OUTPUT_PROGRESS_H_
#define ENGRAM_CLI_OUTPUT_PROGRESS_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "output/console.h"

namespace engram::cli {

// A bar with rate and time left on the status line, for as long as this lives. Short work, and
// work with no terminal, shows none.
class ProgressBar {
 public:
  // Such as "storing" and "items". Both must outlive the bar.
  ProgressBar(Console& console, std::string_view doing, std::string_view units)
      : console_(console), doing_(doing), units_(units) {}
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar() { console_.ShowStatus(""); }

  // Cheap enough to call for each unit.
  void Update(uint64_t done, std::optional<uint64_t> total) {
    if (console_.has_status_line() && Clock::now() >= next_draw_) Draw(done, total);
  }

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{150};

  void Draw(uint64_t done, std::optional<uint64_t> total);

  Console& console_;
  const std::string_view doing_;
  const std::string_view units_;
  const Clock::time_point start_ = Clock::now();
  Clock::time_point next_draw_ = start_ + kInterval;
};

}  // namespace engram::cli

#endif  // ENGRAM_CLI_OUTPUT_PROGRESS_H_
