#ifndef ENGRAM_SERVER_FLAGS_H_
#define ENGRAM_SERVER_FLAGS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "api/access.h"
#include "api/guard.h"
#include "engine/ram/machine.h"
#include "search/common/parallel.h"

namespace engram {

// What engramd was asked to do.
struct Flags {
  enum class Command : uint8_t { kServe, kRestore, kVerify };

  Command command = Command::kServe;
  std::string backup;  // the file to restore or verify

  Address listen{"127.0.0.1", 7411};
  std::string data = "engram-data";
  std::string postgres;  // a URL, which may hold a password; if set, `data` is not used
  api::AccessOptions access;
  api::Limits limits;
  size_t max_memory = engine::MachineRam() / 4 * 3;
  size_t threads = engine::MachineThreads(bits::Threads());
  bool metrics = true;
  std::optional<Address> metrics_listen;
  std::string log_level = "info";
  std::string log_format = "text";
};

// Reads the command line, and ENGRAM_* for the flags that it lacks. Returns an exit status if it
// has printed help, the version or an error.
std::optional<int> ParseFlags(int argc, char** argv, Flags& flags);

}  // namespace engram

#endif  // ENGRAM_SERVER_FLAGS_H_
