#include "commands/trial.h"

#include "output/interrupt.h"

namespace engram::cli {

absl::StatusOr<std::unique_ptr<ScratchMemory>> ScratchMemory::Create(const Context& context,
                                                                     MemorySpec spec) {
  CatchInterrupts();
  ENGRAM_RETURN_IF_ERROR(CheckInterrupt());
  std::random_device entropy;
  absl::StrAppendFormat(&spec.name, "-%08x%08x", entropy(), entropy());
  ENGRAM_RETURN_IF_ERROR(context.client.CreateMemory(spec).status());
  return std::unique_ptr<ScratchMemory>(new ScratchMemory(context, spec.name));
}

ScratchMemory::~ScratchMemory() {
  if (context_.client.DropMemory(name_).ok()) return;
  context_.console.Say("a scratch memory may be left: engram drop " + name_ + " --yes");
}

Pattern WithNoise(const Pattern& pattern, uint32_t flips, std::mt19937_64& random) {
  Pattern noisy = pattern;
  while (flips > 0) {
    const uint32_t at = random() % pattern.width();
    if (noisy[at] != pattern[at]) continue;
    noisy.Set(at, pattern[at] == Bit::kOne ? Bit::kZero : Bit::kOne);
    --flips;
  }
  return noisy;
}

}  // namespace engram::cli
