// What the operating system allows this process, and what the process holds.

#ifndef ENGRAM_SERVER_ENGINE_RAM_MACHINE_H_
#define ENGRAM_SERVER_ENGINE_RAM_MACHINE_H_

#include <cstddef>
#include <filesystem>

namespace engram::engine {

// The RAM of the host, or the limit of this process's control group if that is lower. `root` is
// where /proc and /sys are.
size_t MachineRam(const std::filesystem::path& root = "/");

// `cores`, or the CPU quota of this process's control group, rounded up, if that is lower.
size_t MachineThreads(size_t cores, const std::filesystem::path& root = "/");

// The RAM that this process holds now. Under a sanitizer, which holds much of its own, it is 0.
size_t ResidentBytes();

// Keeps the RAM that the C library holds on to, for freed blocks and for threads, to a small part
// of `headroom`. Call it before any thread starts.
void LimitAllocatorSlack(size_t headroom, size_t threads);

// Gives freed blocks back to the system.
void ReleaseFreedRam();

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_RAM_MACHINE_H_
