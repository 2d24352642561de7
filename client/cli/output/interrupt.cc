#include "output/interrupt.h"

#include <csignal>

namespace engram::cli {
namespace {

std::atomic<bool> interrupted = false;
std::atomic<int> cause = 0;

}  // namespace

void Interrupt(int signal) {
  if (!interrupted.exchange(true)) cause = signal;
}

void CatchInterrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // as under nohup
    action.sa_handler = Interrupt;
    action.sa_flags = SA_RESETHAND;
    sigaction(signal, &action, nullptr);
  }
}

const std::atomic<bool>& InterruptFlag() { return interrupted; }

absl::Status CheckInterrupt() {
  if (!interrupted) return absl::OkStatus();
  return absl::CancelledError(cause == SIGPIPE ? "standard output was closed" : "interrupted");
}

void ExitIfInterrupted() {
  if (!interrupted) return;
  std::signal(cause, SIG_DFL);
  std::raise(cause);
}

}  // namespace engram::cli
