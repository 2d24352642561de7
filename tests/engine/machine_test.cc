#include "engine/ram/machine.h"

#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <string>

namespace engram::engine {
namespace {

// The RAM in MiB and the threads that a machine of 64 cores with these files allows.
std::pair<size_t, size_t> Allowed(const std::string& groups,
                                  const std::map<std::string, std::string>& files) {
  std::string name = testing::TempDir() + "engram-XXXXXX";
  const std::filesystem::path root = mkdtemp(name.data());
  const auto write = [](const std::filesystem::path& path, const std::string& text) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [path, text] : files) write(root / "sys/fs/cgroup" / path, text);
  const std::pair allowed{MachineRam(root) >> 20, MachineThreads(64, root)};
  std::filesystem::remove_all(root);
  return allowed;
}

TEST(Machine, TheTightestOfAGroupAndItsAncestorsBinds) {
  EXPECT_EQ(Allowed("0::/pod/app", {{"pod/app/cpu.max", "max 100000"},
                                    {"pod/cpu.max", "250000 100000"},
                                    {"pod/app/memory.max", "536870912"},
                                    {"pod/memory.max", "max"}}),
            (std::pair<size_t, size_t>{512, 3}));
}

TEST(Machine, AContainerOfVersion1SeesItsGroupAtTheTop) {
  EXPECT_EQ(Allowed("5:cpuset:/docker/x\n4:cpu,cpuacct:/docker/x\n3:memory:/docker/x",
                    {{"cpu/cpu.cfs_quota_us", "50000"},
                     {"cpu/cpu.cfs_period_us", "100000"},
                     {"memory/memory.limit_in_bytes", "268435456"}}),
            (std::pair<size_t, size_t>{256, 1}));
}

TEST(Machine, WithNoQuotaEveryCoreIsUsed) {
  EXPECT_EQ(Allowed("0::/", {{"cpu.max", "max 100000"}}).second, 64);
  EXPECT_EQ(
      Allowed("1:cpu:/", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}})
          .second,
      64);
}

}  // namespace
}  // namespace engram::engine
