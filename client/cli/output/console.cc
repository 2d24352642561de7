#include "output/console.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "output/interrupt.h"
#include "output/text.h"

namespace engram::cli {
namespace {

// Whether standard output can take more within half a second.
bool AwaitRoom() {
  pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
  return poll(&output, 1, 500) > 0;
}

}  // namespace

Console::Console()
    : has_status_line_(isatty(STDERR_FILENO) != 0), out_is_terminal_(isatty(STDOUT_FILENO) != 0) {
  std::signal(SIGPIPE, SIG_IGN);
}

Console::~Console() {
  ShowStatus("");
  if (!last_words_.empty()) Say(last_words_);
}

absl::Status Console::Flush() {
  if (out_is_terminal_ && !out_.empty()) ShowStatus("");
  for (std::string_view rest = out_; !rest.empty() && failure_.ok();) {
    // After Ctrl-C a reader still gets the rest, but one that has stalled holds nothing up.
    const bool hurry = InterruptFlag();
    if (hurry && !AwaitRoom()) {
      failure_ = CheckInterrupt();
      break;
    }
    const std::string_view part = hurry ? rest.substr(0, PIPE_BUF) : rest;
    if (const ssize_t written = write(STDOUT_FILENO, part.data(), part.size()); written >= 0) {
      rest.remove_prefix(written);
    } else if (errno == EAGAIN) {
      AwaitRoom();
    } else if (errno == EPIPE) {
      Interrupt(SIGPIPE);
      failure_ = CheckInterrupt();
    } else if (errno != EINTR) {
      failure_ = absl::DataLossError(
          absl::StrFormat("cannot write to standard output: %s", std::strerror(errno)));
    }
  }
  out_.clear();
  return failure_;
}

void Console::Say(std::string_view message) {
  Flush().IgnoreError();
  ShowStatus("");
  absl::FPrintF(stderr, "engram: %s\n", Printable(message));
}

void Console::ShowStatus(std::string_view text) {
  if (!has_status_line_ || (text.empty() && !status_shown_)) return;
  winsize window{};
  const bool sized = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col != 0;
  absl::FPrintF(stderr, "\r%s\x1b[K", text.substr(0, sized ? window.ws_col - 1 : 79));
  status_shown_ = !text.empty();
}

}  // namespace engram::cli
