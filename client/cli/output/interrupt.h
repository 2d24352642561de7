// Ctrl-C, SIGTERM and a closed pipe, for commands that have something to finish first.

#ifndef ENGRAM_CLI_OUTPUT_INTERRUPT_H_
#define ENGRAM_CLI_OUTPUT_INTERRUPT_H_

#include <atomic>

#include "absl/status/status.h"

namespace engram::cli {

// From now on the first such signal only raises the flag. A second one ends the program at once.
void CatchInterrupts();

const std::atomic<bool>& InterruptFlag();
// Cancelled once the flag is raised.
absl::Status CheckInterrupt();

// Raises the flag as if `signal` had come.
void Interrupt(int signal);

// If the flag is raised, dies of its signal, so that a calling shell stops too.
void ExitIfInterrupted();

}  // namespace engram::cli

#endif  // ENGRAM_CLI_OUTPUT_INTERRUPT_H_
