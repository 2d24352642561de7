#include "engine/ram/machine.h"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include "absl/base/config.h"
#include "absl/strings/str_split.h"

namespace engram::engine {
namespace {

// The folders of this process's control groups for `controller`, in version 1 and 2, and those of
// their ancestors, whose limits bind too.
std::vector<std::filesystem::path> ControlGroups(const std::filesystem::path& root,
                                                 const std::string& controller) {
  std::vector<std::filesystem::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // "id:controllers:path", where version 2 names no controllers.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',');
    if (!fields[1].empty() && std::ranges::count(controllers, controller) == 0) continue;
    for (auto group = std::filesystem::path(fields[2]).relative_path();;
         group = group.parent_path()) {
      folders.push_back(root / "sys/fs/cgroup" / (fields[1].empty() ? "" : controller) / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

}  // namespace

// Here and below, a group with no limit holds "max", -1 or a huge number.
size_t MachineRam(const std::filesystem::path& root) {
  auto ram = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const std::filesystem::path& group : ControlGroups(root, "memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      if (size_t limit = 0; std::ifstream(group / file) >> limit) ram = std::min(ram, limit);
    }
  }
  return ram;
}

size_t MachineThreads(size_t cores, const std::filesystem::path& root) {
  for (const std::filesystem::path& group : ControlGroups(root, "cpu")) {
    int64_t quota = 0;
    int64_t period = 0;
    std::ifstream(group / "cpu.max") >> quota >> period;
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
    if (quota > 0 && period > 0) cores = std::min<size_t>(cores, (quota + period - 1) / period);
  }
  return cores;
}

size_t ResidentBytes() {
#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
  return 0;
#else
  // It stays open, so that it can be read when the process is out of files or of RAM.
  static const int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  std::array<char, 128> text{};
  size_t pages = 0;
  if (pread(file, text.data(), text.size() - 1, 0) > 0) std::sscanf(text.data(), "%*u %zu", &pages);
  return pages * sysconf(_SC_PAGESIZE);
#endif
}

void LimitAllocatorSlack(size_t headroom, size_t threads) {
  // Left alone, glibc makes eight arenas for each core of the host, and each keeps up to 64 MiB.
  const size_t arenas = 2 * threads + 2;
  const size_t kept = std::clamp<size_t>(headroom / 16 / arenas, 1 << 20, 32 << 20);
  mallopt(M_ARENA_MAX, static_cast<int>(arenas));
  mallopt(M_TRIM_THRESHOLD, static_cast<int>(kept));
  mallopt(M_MMAP_THRESHOLD, static_cast<int>(kept));

  // Every call has a thread, and a stack of 2 MiB or more may be given a whole huge page.
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{3} << 19);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

void ReleaseFreedRam() { malloc_trim(0); }

}  // namespace engram::engine
