#ifndef ENGRAM_SERVER_ENGINE_RAM_TASK_H_
#define ENGRAM_SERVER_ENGINE_RAM_TASK_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>

#include "absl/status/status.h"
#include "engine/ram/ram_budget.h"
#include "engram/status.h"

namespace engram::engine {

// A call, a merge or a load: the RAM that it has claimed, and whether it is still wanted. It
// belongs to one thread, but any thread may ask whether it is cancelled.
class Task {
 public:
  enum class Kind : uint8_t {
    kOrdinary,
    kMerge,  // it ends with less RAM in use than it began with, so it need not wait in line
  };

  // Once `cancelled` holds, it must go on holding.
  explicit Task(
      RamBudget& budget, std::function<bool()> cancelled = [] { return false; },
      Kind kind = Kind::kOrdinary)
      : budget_(budget), cancelled_(std::move(cancelled)), kind_(kind) {}
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  RamBudget& budget() const { return budget_; }
  const std::function<bool()>& cancelled() const { return cancelled_; }
  absl::Status CheckWanted() const {
    return cancelled_() ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
  }

  // Lets others go first from now on, as before a wait for the caller.
  void Yield() { budget_.Yield(*this); }

 private:
  friend class Claim;
  friend class RamBudget;

  // RAM is taken in multiples of this, so that most claims need not ask the budget.
  static constexpr size_t kGrain = size_t{128} << 10;

  absl::Status SetClaimed(size_t bytes, bool must_fit) {
    const size_t wanted = (bytes + kGrain - 1) / kGrain * kGrain;
    if (wanted < taken_) budget_.GiveBack(*this, taken_ - wanted);
    if (wanted > taken_) ENGRAM_RETURN_IF_ERROR(budget_.Take(*this, wanted - taken_, must_fit));
    claimed_ = bytes;
    return absl::OkStatus();
  }

  RamBudget& budget_;
  const std::function<bool()> cancelled_;
  const Kind kind_;
  size_t claimed_ = 0;
  // The budget writes these, under its mutex.
  size_t taken_ = 0;
  size_t wants_ = 0;
  std::chrono::steady_clock::time_point first_waited_;
};

// Part of a task's RAM: claim it before you allocate it. It is given back when it dies.
class Claim {
 public:
  explicit Claim(Task& task) : task_(&task) {}
  Claim(Claim&& other) noexcept : task_(other.task_), bytes_(std::exchange(other.bytes_, 0)) {}
  ~Claim() { Shrink(0); }

  // Waits for the RAM if need be. Fails with ResourceExhausted if the memories leave too little for
  // it ever to fit, as Shed if waiting leads nowhere, and with Cancelled.
  absl::Status Resize(size_t bytes) { return Set(bytes, /*must_fit=*/true); }
  absl::Status Grow(size_t bytes) { return Resize(bytes_ + bytes); }
  // Grows by RAM that is allocated already, for which there is no point in waiting.
  void Adopt(size_t bytes) { Set(bytes_ + bytes, /*must_fit=*/false).IgnoreError(); }
  // Keeps at most `bytes`.
  void Shrink(size_t bytes) {
    if (bytes < bytes_) Resize(bytes).IgnoreError();
  }

  size_t bytes() const { return bytes_; }

 private:
  absl::Status Set(size_t bytes, bool must_fit) {
    ENGRAM_RETURN_IF_ERROR(task_->SetClaimed(task_->claimed_ - bytes_ + bytes, must_fit));
    bytes_ = bytes;
    return absl::OkStatus();
  }

  Task* task_;
  size_t bytes_ = 0;
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_RAM_TASK_H_
