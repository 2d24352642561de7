// What bench and demo share: memories of their own, and damaged cues.

#ifndef ENGRAM_CLI_COMMANDS_TRIAL_H_
#define ENGRAM_CLI_COMMANDS_TRIAL_H_

#include <cstdint>
#include <memory>
#include <random>
#include <string>

#include "commands/commands.h"

namespace engram::cli {

// A new memory with a random name, which is dropped again, also after an error or an interrupt.
class ScratchMemory {
 public:
  // `spec.name` is the start of the name.
  static absl::StatusOr<std::unique_ptr<ScratchMemory>> Create(const Context& context,
                                                               MemorySpec spec);
  ScratchMemory(const ScratchMemory&) = delete;
  ~ScratchMemory();

  const std::string& name() const { return name_; }

 private:
  ScratchMemory(const Context& context, std::string name)
      : context_(context), name_(std::move(name)) {}

  const Context& context_;
  const std::string name_;
};

// The pattern with `flips` different bits flipped. Needs no more than it has, and none unknown.
Pattern WithNoise(const Pattern& pattern, uint32_t flips, std::mt19937_64& random);

}  // namespace engram::cli

#endif  // ENGRAM_CLI_COMMANDS_TRIAL_H_
