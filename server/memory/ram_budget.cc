#include "memory/ram_budget.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"

namespace engram::memory {
namespace {

std::string Readable(size_t bytes) {
  auto amount = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGT";
  for (; amount >= 1024 && unit[1] != '\0'; ++unit) amount /= 1024;
  return absl::StrFormat("%.1f %ciB", amount, *unit);
}

}  // namespace

absl::Status RamBudget::Share::Grow(size_t bytes, std::string_view what) {
  size_t used = budget_.used_;
  do {
    const size_t left = budget_.limit_ - std::min(used, budget_.limit_);
    if (bytes > left) {
      return absl::ResourceExhaustedError(absl::StrFormat(
          "%s would need %s of RAM, but only %s of the server's %s is free; delete items, drop a "
          "memory, or raise engramd's --max-memory",
          what, Readable(bytes), Readable(left), Readable(budget_.limit_)));
    }
  } while (!budget_.used_.compare_exchange_weak(used, used + bytes));
  bytes_ += bytes;
  return absl::OkStatus();
}

void RamBudget::Share::Set(size_t bytes) {
  budget_.used_ += bytes - bytes_;
  bytes_ = bytes;
}

size_t MachineRam() {
  auto ram = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // "id:controllers:path", where version 2 names no controllers.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3 || (!fields[1].empty() && fields[1] != "memory")) continue;
    const std::filesystem::path root = "/sys/fs/cgroup/" + fields[1];
    const char* file = fields[1].empty() ? "memory.max" : "memory.limit_in_bytes";
    // The limit of any ancestor binds too. A group without one holds "max".
    for (auto group = std::filesystem::path(fields[2]).relative_path();;
         group = group.parent_path()) {
      if (size_t limit = 0; std::ifstream(root / group / file) >> limit) ram = std::min(ram, limit);
      if (group.empty()) break;
    }
  }
  return ram;
}

}  // namespace engram::memory
