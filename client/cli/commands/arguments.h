#ifndef ENGRAM_CLI_COMMANDS_ARGUMENTS_H_
#define ENGRAM_CLI_COMMANDS_ARGUMENTS_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engram/client.h"
#include "files/reader.h"

namespace engram::cli {

struct Context;
using Command = absl::Status (*)(const Context&);

struct BenchOptions {
  uint32_t items = 100000;
  uint32_t key_bits = 256;
  std::optional<uint32_t> flips;
  uint32_t clients = 1;
  std::chrono::milliseconds duration = std::chrono::seconds(1);
};

// The command line. Each command reads the fields that its flags set.
struct Arguments {
  Command command = nullptr;  // null if all that was asked for is `help`
  std::string help;

  ClientOptions client;
  bool json = false;

  std::string memory;
  std::vector<std::string> words;  // patterns or ids
  std::optional<std::string> file;
  files::ReadOptions read;  // its notation also holds for `words` and for output

  MemorySpec spec;
  Item item;  // --id, --payload and --tag
  StoreOptions store;
  QueryOptions query;
  std::optional<std::string> value;
  std::optional<files::Shape> shape;
  std::optional<std::string> png;
  bool yes = false;
  std::string backup;
  BenchOptions bench;
  std::string font = "/usr/share/unifont/unifont.hex";
};

absl::StatusOr<Arguments> ParseArguments(int argc, char** argv);

}  // namespace engram::cli

#endif  // ENGRAM_CLI_COMMANDS_ARGUMENTS_H_
