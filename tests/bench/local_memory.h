#ifndef ENGRAM_TESTS_BENCH_LOCAL_MEMORY_H_
#define ENGRAM_TESTS_BENCH_LOCAL_MEMORY_H_

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bench/keys.h"
#include "engram/types.h"

namespace engram::engine {
class Engine;
}  // namespace engram::engine

namespace engram::bench {

// The distances of each cue's matches, in the order of those.
using Answers = std::vector<std::vector<int>>;

// A new directory on the disk that the build is on, removed with this.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// An `exact` memory in this process, filled and asked through the Engine.
class LocalMemory {
 public:
  // Every tenth item has the tag "tenth" if `tagged`.
  explicit LocalMemory(const Keys& keys, bool tagged = false, std::optional<Measure> measure = {});
  // Its items are `make(0)`, `make(1)` and so on, with their numbers as ids.
  LocalMemory(MemorySpec spec, size_t count, const std::function<Item(size_t)>& make);
  ~LocalMemory();

  // Appends to `answers` unless it is null.
  void Recall(std::span<const Cue> cues, const QueryOptions& options,
              Answers* answers = nullptr) const;
  size_t CountPairs(const QueryOptions& options) const;
  // How many items are in groups.
  size_t CountGrouped(const QueryOptions& options) const;

 private:
  ScratchDirectory directory_;
  std::unique_ptr<engine::Engine> engine_;
};

std::vector<Cue> AsCues(const Keys& keys);

}  // namespace engram::bench

#endif  // ENGRAM_TESTS_BENCH_LOCAL_MEMORY_H_
