#include "engine/ram/ram_budget.h"

#include <cstdint>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "engine/ram/ram_errors.h"
#include "engine/ram/task.h"
#include "engram/status.h"

namespace engram::engine {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kProgramBytes = size_t{32} << 20;
// Nobody announces that an old revision was freed or a call cancelled, so a waiting task looks.
constexpr std::chrono::milliseconds kLookInterval{10};
constexpr std::chrono::seconds kLongestWait{20};

absl::Status ShortOfRam() { return Shed("the server is overloaded (--max-memory); try again"); }

}  // namespace

std::string ReadableSize(size_t bytes) {
  auto amount = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGT";
  for (; amount >= 1024 && unit[1] != '\0'; ++unit) amount /= 1024;
  return absl::StrFormat("%.1f %ciB", amount, *unit);
}

RamBudget::Share::Share(RamBudget& budget) : budget_(budget) {
  const std::lock_guard lock(budget_.mutex_);
  rework_ = budget_.reworks_.insert(0);
}

RamBudget::Share::~Share() {
  Set({});
  const std::lock_guard lock(budget_.mutex_);
  budget_.reworks_.erase(rework_);
}

absl::Status RamBudget::Share::Grow(Footprint before, Footprint after, bool same_size,
                                    std::string_view what) {
  const std::lock_guard lock(budget_.mutex_);
  const size_t live = Less(after.live, before.live);
  const size_t held = std::max(live, Less(after.held, before.held));
  // A full server always has half of its headroom to work in. Any more must be kept free.
  const size_t kept =
      Less(std::max(*budget_.reworks_.rbegin(), after.rework), budget_.headroom_ / 2);
  if (budget_.data_.live + live + kept >
      budget_.limit_ + (same_size ? budget_.leftover_limit() : 0)) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "%s would need %s of RAM, but only %s of the server's %s is free%s; delete items, drop a "
        "memory, or raise engramd's --max-memory",
        what, ReadableSize(live), ReadableSize(Less(budget_.limit_, budget_.data_.live + kept)),
        ReadableSize(budget_.limit_),
        kept == 0 ? ""
                  : absl::StrFormat(", beside %s to derive a network in", ReadableSize(kept))));
  }
  budget_.ForgetFreedRevisions();
  if (budget_.Leftovers() > budget_.leftover_limit() && !budget_.HasRoomFor(held)) {
    return ShortOfRam();
  }
  for (Footprint* total : {&footprint_, &budget_.data_}) {
    total->live += live;
    total->held += held;
  }
  return absl::OkStatus();
}

void RamBudget::Share::Set(Footprint footprint) {
  const std::lock_guard lock(budget_.mutex_);
  budget_.data_.live += footprint.live - footprint_.live;
  budget_.data_.held += footprint.held - footprint_.held;
  footprint_ = footprint;
  auto entry = budget_.reworks_.extract(rework_);
  entry.value() = footprint.rework;
  rework_ = budget_.reworks_.insert(std::move(entry));
}

// The limit is capped so that the sums here cannot overflow.
RamBudget::RamBudget(size_t limit, std::function<void()> clean_up)
    : limit_(std::min(limit, SIZE_MAX / 4)),
      headroom_(HeadroomFor(limit_)),
      capacity_(ceiling() - kProgramBytes - headroom_ / 8),
      clean_up_(std::move(clean_up)) {}

RamBudget::Usage RamBudget::usage() {
  const std::lock_guard lock(mutex_);
  ForgetFreedRevisions();
  return {data_, work_ + retired_bytes_, Free(),
          waiting_.empty() ? Clock::duration() : Clock::now() - waiting_.front()->first_waited_};
}

size_t RamBudget::NoteResident(size_t bytes) {
  const std::lock_guard lock(mutex_);
  return unseen_ = Less(bytes, kProgramBytes + data_.held + retired_bytes_ + work_);
}

void RamBudget::Retire(std::weak_ptr<const void> piece, size_t bytes) {
  const std::lock_guard lock(mutex_);
  ForgetFreedRevisions();
  retired_.push_back({std::move(piece), bytes});
  retired_bytes_ += bytes;
}

bool RamBudget::WantsCleanup() {
  const std::lock_guard lock(mutex_);
  return NeedsCleanup();
}

absl::Status RamBudget::AwaitCleanup(Task& task) {
  std::unique_lock lock(mutex_);
  const size_t before = Leftovers();
  return Await(lock, task, 0, [&] { return Leftovers() < std::max(before, leftover_limit() + 1); });
}

absl::Status RamBudget::AwaitRoomToRetire(Task& task, size_t bytes) {
  std::unique_lock lock(mutex_);
  return Await(lock, task, 0,
               [&] { return retired_bytes_ <= leftover_limit() || HasRoomFor(bytes); });
}

absl::Status RamBudget::Take(Task& task, size_t bytes, bool must_fit) {
  std::unique_lock lock(mutex_);
  if (must_fit && !MayTake(task, bytes)) {
    ENGRAM_RETURN_IF_ERROR(Await(lock, task, bytes, [&] { return MayTake(task, bytes); }));
  }
  task.taken_ += bytes;
  work_ += bytes;
  return absl::OkStatus();
}

void RamBudget::GiveBack(Task& task, size_t bytes) {
  const std::lock_guard lock(mutex_);
  task.taken_ -= bytes;
  work_ -= bytes;
  if (IsSmall(task.taken_)) LetOthersGoFirst(task);
  if (!waiting_.empty()) freed_.notify_all();
}

void RamBudget::Yield(Task& task) {
  if (IsSmall(task.taken_)) return;
  const std::lock_guard lock(mutex_);
  LetOthersGoFirst(task);
}

void RamBudget::LetOthersGoFirst(Task& task) {
  if (leader_ == &task) leader_ = nullptr;
  task.first_waited_ = {};
}

// Waits until `ready` holds. `wanted` is what the task will then take.
absl::Status RamBudget::Await(std::unique_lock<std::mutex>& lock, Task& task, size_t wanted,
                              absl::FunctionRef<bool()> ready) {
  const Clock::time_point start = Clock::now();
  if (task.first_waited_ == Clock::time_point()) task.first_waited_ = start;
  task.wants_ = wanted;
  waiting_.insert(std::ranges::upper_bound(waiting_, task.first_waited_, {}, &Task::first_waited_),
                  &task);
  bool granted = false;
  const absl::Cleanup leave = [&] {
    std::erase(waiting_, &task);
    if (leader_ == &task) leader_wants_ = 0;
    if (!granted || IsSmall(task.taken_ + wanted)) LetOthersGoFirst(task);
  };
  for (;;) {
    ForgetFreedRevisions();
    if (leader_ == &task && !MayLead(task)) {
      leader_ = nullptr;
      leader_wants_ = 0;
    }
    if (leader_ == nullptr) {
      const auto first = std::ranges::find_if(waiting_, [this](Task* t) { return MayLead(*t); });
      if (first != waiting_.end() && *first == &task) leader_ = &task;
    }
    if (leader_ == &task) leader_wants_ = wanted;
    granted = ready();
    if (granted) return absl::OkStatus();

    if (wanted != 0 && task.taken_ + wanted > RoomForWork()) {
      return absl::ResourceExhaustedError(absl::StrFormat(
          "this would need %s of RAM to work in, but the memories leave only %s; send smaller "
          "batches, delete items, drop a memory, or raise engramd's --max-memory",
          ReadableSize(task.taken_ + wanted), ReadableSize(RoomForWork())));
    }
    size_t stuck = leader_wants_;
    for (const Task* other : waiting_) stuck += other->taken_;
    const bool blocks_leader =
        leader_wants_ != 0 && leader_ != &task && !IsSmall(task.taken_) && stuck > RoomNow();
    if (blocks_leader) {
      // A merge can wait for one call to finish, but not for a crowd.
      if (leader_->kind_ != Task::Kind::kMerge || waiting_.size() > 2 || !MayLead(task)) {
        return ShortOfRam();
      }
      leader_ = &task;
      continue;
    }
    if (Clock::now() > start + kLongestWait) {
      return Shed("the server is overloaded (--max-memory), and this waited too long; try again");
    }

    freed_.wait_for(lock, kLookInterval);
    const bool clean = NeedsCleanup();
    lock.unlock();
    const absl::Cleanup relock = [&] { lock.lock(); };
    if (clean) clean_up_();
    ENGRAM_RETURN_IF_ERROR(task.CheckWanted());
  }
}

bool RamBudget::MayTake(const Task& task, size_t bytes) const {
  if (task.kind_ == Task::Kind::kMerge || IsSmall(task.taken_ + bytes)) return bytes <= Free();
  const size_t reserve = &task == leader_ ? 0 : std::max(headroom_ / 3, leader_wants_);
  return bytes + reserve + unseen_ <= Free();
}

// One that waits for leftovers to go must not hold up others, which may be what keeps them alive.
bool RamBudget::MayLead(const Task& task) const {
  return task.wants_ != 0 && task.taken_ + task.wants_ <= RoomNow();
}

size_t RamBudget::RoomForWork() const {
  return Less(capacity_, std::min(data_.held, data_.live + leftover_limit() / 2));
}

bool RamBudget::HasRoomFor(size_t data_bytes) const {
  return data_.held + retired_bytes_ + data_bytes <= limit_ + leftover_limit();
}

bool RamBudget::NeedsCleanup() const {
  return data_.held - data_.live > leftover_limit() / 2 &&
         (data_.held > limit_ || !waiting_.empty());
}

void RamBudget::ForgetFreedRevisions() {
  std::erase_if(retired_, [this](const Retired& old) {
    const bool freed = old.piece.expired();
    if (freed) retired_bytes_ -= old.bytes;
    return freed;
  });
}

}  // namespace engram::engine
