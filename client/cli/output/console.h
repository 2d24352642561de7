#ifndef ENGRAM_CLI_OUTPUT_CONSOLE_H_
#define ENGRAM_CLI_OUTPUT_CONSOLE_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"

namespace engram::cli {

// Buffered standard output, and standard error with a status line that stays out of their way.
class Console {
 public:
  Console();
  Console(const Console&) = delete;
  ~Console();

  // Output is appended here. Users' text must be made Printable, or written as JSON.
  std::string& out() { return out_; }
  template <typename... Args>
  void Print(const absl::FormatSpec<Args...>& format, const Args&... args) {
    absl::StrAppendFormat(&out_, format, args...);
  }

  // The first failure sticks, and later output is dropped. A closed pipe is an Interrupt.
  absl::Status Flush();
  absl::Status FlushIfFull() { return out_.size() < kBufferBytes ? absl::OkStatus() : Flush(); }

  // Writes "engram: message" to standard error, after the output so far. Any text is safe.
  void Say(std::string_view message);

  // Says it when the console is destroyed, and so after the error that it goes with.
  void SayLast(std::string message) { last_words_ = std::move(message); }

  // Whether standard error is a terminal, and so has a status line.
  bool has_status_line() const { return has_status_line_; }
  // Replaces the status line with ASCII text, cut to fit. Empty text removes it.
  void ShowStatus(std::string_view text);

 private:
  static constexpr size_t kBufferBytes = size_t{64} << 10;

  const bool has_status_line_;
  const bool out_is_terminal_;
  bool status_shown_ = false;
  std::string out_;
  std::string last_words_;
  absl::Status failure_;
};

}  // namespace engram::cli

#endif  // ENGRAM_CLI_OUTPUT_CONSOLE_H_
