#ifndef ENGRAM_SERVER_MEMORY_RAM_BUDGET_H_
#define ENGRAM_SERVER_MEMORY_RAM_BUDGET_H_

#include <atomic>
#include <cstddef>
#include <string_view>

#include "absl/status/status.h"

namespace engram::memory {

// The RAM that all memories may take together. Thread-safe.
class RamBudget {
 public:
  // One owner's share, given back when it dies. Not thread-safe.
  class Share {
   public:
    explicit Share(RamBudget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { Set(0); }

    // Takes `bytes` more, or says with ResourceExhausted that `what` would need them.
    absl::Status Grow(size_t bytes, std::string_view what);
    size_t bytes() const { return bytes_; }
    // Records what the owner holds, even if that is past the limit.
    void Set(size_t bytes);

   private:
    RamBudget& budget_;
    size_t bytes_ = 0;
  };

  explicit RamBudget(size_t limit) : limit_(limit) {}

  size_t limit() const { return limit_; }
  size_t used() const { return used_; }

 private:
  size_t limit_;
  std::atomic<size_t> used_ = 0;
};

// The RAM of the host, or the limit of this process's control group if that is lower.
size_t MachineRam();

}  // namespace engram::memory

#endif  // ENGRAM_SERVER_MEMORY_RAM_BUDGET_H_
