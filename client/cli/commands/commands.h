#ifndef ENGRAM_CLI_COMMANDS_COMMANDS_H_
#define ENGRAM_CLI_COMMANDS_COMMANDS_H_

#include "absl/status/status.h"
#include "commands/arguments.h"
#include "engram/client.h"
#include "engram/status.h"
#include "output/console.h"

namespace engram::cli {

struct Context {
  const Arguments& arguments;
  const Client& client;
  Console& console;
};

// What a command returns when it ran well and found no stored item: exit status 1.
inline absl::Status NothingFound() { return absl::NotFoundError(""); }

// memories.cc
absl::Status Create(const Context& context);
absl::Status Info(const Context& context);
absl::Status List(const Context& context);
absl::Status Drop(const Context& context);
absl::Status Health(const Context& context);
// items.cc
absl::Status Get(const Context& context);
absl::Status Delete(const Context& context);
absl::Status Export(const Context& context);
// query.cc
absl::Status Recall(const Context& context);
absl::Status Complete(const Context& context);
// pairs.cc
absl::Status Pairs(const Context& context);
absl::Status Groups(const Context& context);
// Each in the file of its name.
absl::Status Store(const Context& context);
absl::Status ShowWeights(const Context& context);
absl::Status Backup(const Context& context);
absl::Status Bench(const Context& context);
absl::Status Demo(const Context& context);

}  // namespace engram::cli

#endif  // ENGRAM_CLI_COMMANDS_COMMANDS_H_
