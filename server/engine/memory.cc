#include "engine/memory.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <deque>
#include <new>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "engine/items/judge.h"
#include "engine/ram/ram_errors.h"
#include "engine/replay.h"
#include "engram/status.h"

namespace engram::engine {
namespace {

// A load that did not fit, or met damage, is followed by a rest this many times as long.
constexpr int kRestPerLoad = 10;
constexpr std::chrono::milliseconds kLongWrite{250};

// The most RAM that a store takes, beside its batch.
size_t BytesToStore(const Snapshot& snapshot, const ItemList& batch,
                    const std::optional<bits::Wanted>& blocking, bool journal_copies) {
  const bits::Layout& layout = batch.layout();
  const Extent& extent = batch.extent();
  const size_t segments = Segment::BytesFor(layout, extent);
  const size_t records = extent.items * (record::PatternBytes(layout) + 32) + extent.detail_bytes;
  return JudgeBytes(layout, extent.items, blocking) + segments +
         Segment::ScratchBytes(layout, extent) + records * (journal_copies ? 3 : 1) +
         snapshot.BytesToApply(extent.items, extent.items, segments);
}

}  // namespace

// The revisions of a group of writes, not yet committed.
struct Memory::Pending {
  std::shared_ptr<const Snapshot> snapshot;
  RamBudget::Share growth;
  std::vector<journal::Revision> revisions;
  std::deque<bits::Buffer<char>> records;  // what the revisions point into
};

Memory::Memory(const Surroundings& around, const journal::StoredMemory& stored)
    : around_(around),
      id_(stored.id),
      ram_(around.budget),
      snapshot_(std::make_shared<Snapshot>(stored.spec)) {
  ram_.Set(snapshot_->footprint() + kEmpty);
}

// Readers of a dropped memory may keep its last snapshot alive.
Memory::~Memory() {
  try {
    snapshot_->Retire(nullptr, around_.budget);
  } catch (const std::bad_alloc&) {
    // Then it goes uncounted until they finish.
  }
}

std::shared_ptr<const Snapshot> Memory::snapshot() const {
  const std::lock_guard lock(snapshot_mutex_);
  return snapshot_;
}

absl::StatusOr<std::shared_ptr<const Snapshot>> Memory::Read() const {
  std::shared_ptr<const Snapshot> current = snapshot();
  ENGRAM_RETURN_IF_ERROR(current->CheckLoaded());
  return current;
}

void Memory::Publish(const std::shared_ptr<const Snapshot>& next) {
  RamBudget& budget = around_.budget;
  std::shared_ptr<const Snapshot> old;
  {
    const std::lock_guard lock(snapshot_mutex_);
    old = std::exchange(snapshot_, next);
  }
  ram_.Set(next->footprint() + kEmpty);
  old->Retire(next.get(), budget);
  if (!next->items().PlanMerge(budget.segment_bytes()).empty() || budget.WantsCleanup()) {
    around_.merge_due();
  }
}

absl::Status Memory::CatchUp(std::optional<journal::Position> seen) {
  // A higher revision proves nothing, since the journal may have gone back in time.
  if (snapshot()->position() == seen) return absl::OkStatus();
  Want mine{seen};
  catch_ups_.Submit(mine, [this](std::span<Want* const> group) {
    const std::lock_guard lock(publish_mutex_);
    const auto met = [this](Want* want) {
      const std::shared_ptr<const Snapshot> now = snapshot();
      return now->unloaded() ? !IsWorthLoading(*now->unloaded(), want->position)
                             : want->position == now->position();
    };
    if (std::all_of(group.begin(), group.end(), met)) return;
    absl::Status status;
    try {
      status = Reload();
    } catch (const std::bad_alloc&) {
      status = kOutOfRam;
    }
    for (Want* want : group) want->outcome = status;
  });
  return mine.outcome;
}

// A load reads every item, so small changes earn another only now and then.
bool Memory::IsWorthLoading(const Unloaded& unloaded, std::optional<journal::Position> seen) const {
  const size_t live = around_.budget.usage().data.live;
  if (live + around_.budget.leftover_limit() <= live_when_unloaded_) return true;
  const bool changed = live < live_when_unloaded_ || (seen && seen != unloaded.position);
  return changed && Clock::now() >= next_load_;
}

absl::Status Memory::Reload() {
  const Clock::time_point start = Clock::now();
  Task task(around_.budget, std::cref(around_.stopping));
  Claim ram(task);
  std::shared_ptr<const Snapshot> from = snapshot();
  const auto empty = [&] { return std::make_shared<Snapshot>(snapshot()->spec()); };
  const bool had_items = from->position() != journal::Position();
  auto next = Replay(around_.journal, id_, had_items ? from : empty(), task, ram);
  from.reset();
  const auto rest = [&] { next_load_ = Clock::now() + kRestPerLoad * (Clock::now() - start); };
  if (absl::IsOutOfRange(next.status())) {
    next = Replay(around_.journal, id_, empty(), task, ram);
  } else if (absl::IsDataLoss(next.status()) && had_items && start >= next_load_) {
    // The damage may be only in the journal's list of changes, which a whole load does not use.
    const std::string damage(next.status().message());
    next = Replay(around_.journal, id_, empty(), task, ram);
    if (next.ok()) spdlog::warn("catching up failed, so the memory was loaded anew: {}", damage);
    if (absl::IsDataLoss(next.status())) rest();
  }
  if (!next.ok()) return next.status();
  Publish(*next);
  if (!(*next)->unloaded()) return absl::OkStatus();

  // What did not fit beside the old snapshot may fit in its place.
  live_when_unloaded_ = had_items ? SIZE_MAX : around_.budget.usage().data.live;
  if (had_items) return Reload();
  rest();
  around_.did_not_fit(**next);
  return absl::OkStatus();
}

absl::StatusOr<StoreOutcome> Memory::Store(const ItemList& batch, const StoreOptions& options,
                                           Task& task) {
  const std::optional<bits::Wanted> blocking = Blocking(snapshot()->spec(), options);
  Claim ram(task);
  ENGRAM_RETURN_IF_ERROR(
      ram.Resize(BytesToStore(*snapshot(), batch, blocking, !around_.journal.exclusive())));
  Judgement judgement;
  const auto judge = [&](const Snapshot& snapshot) -> absl::StatusOr<Edit> {
    const ItemSet& items = snapshot.items();
    ENGRAM_ASSIGN_OR_RETURN(judgement, JudgeStore(items, batch, blocking, task.cancelled()));
    Edit edit{.batch = &batch};
    for (size_t i = 0; i < batch.size(); ++i) {
      const Fate fate = judgement.fates[i];
      if (fate == Fate::kReplaced) edit.removed.push_back(items.sequence(*judgement.previous[i]));
      if (fate == Fate::kReplaced || fate == Fate::kCreated) edit.added.push_back(i);
    }
    std::sort(edit.removed.begin(), edit.removed.end());
    return edit;
  };
  ENGRAM_ASSIGN_OR_RETURN(auto after, Submit(judge, task, ram));
  return StoreOutcome{std::move(after), std::move(judgement.fates),
                      std::move(judgement.blocking_ids)};
}

absl::StatusOr<DeleteOutcome> Memory::Delete(std::span<const std::string_view> ids, Task& task) {
  Claim ram(task);
  ENGRAM_RETURN_IF_ERROR(
      ram.Resize(Snapshot::BytesToFind(ids) + snapshot()->BytesToApply(ids.size(), 0, 0)));
  std::vector<bool> deleted(ids.size());
  const auto judge = [&](const Snapshot& snapshot) -> absl::StatusOr<Edit> {
    ENGRAM_ASSIGN_OR_RETURN(const auto places, snapshot.Find(ids));
    absl::flat_hash_set<uint64_t> removed;
    for (size_t i = 0; i < ids.size(); ++i) {
      deleted[i] = places[i] && removed.insert(snapshot.items().sequence(*places[i])).second;
    }
    Edit edit{.removed = {removed.begin(), removed.end()}};
    std::sort(edit.removed.begin(), edit.removed.end());
    return edit;
  };
  ENGRAM_ASSIGN_OR_RETURN(const auto after, Submit(judge, task, ram));
  return DeleteOutcome{after->revision(), std::move(deleted)};
}

// A write never waits for RAM while it holds up others, so it leaves the line to wait for merges.
absl::StatusOr<std::shared_ptr<const Snapshot>> Memory::Submit(Judge judge, Task& task,
                                                               Claim& ram) {
  for (;;) {
    Write write{judge, task};
    writes_.Submit(write, [this](std::span<Write* const> group) { Settle(group); });
    if (!WasShed(write.outcome.status())) return std::move(write.outcome);
    // What it worked in is free by now, and the merge may need that.
    const size_t needed = ram.bytes();
    ram.Shrink(0);
    ENGRAM_RETURN_IF_ERROR(around_.budget.AwaitCleanup(task));
    ENGRAM_RETURN_IF_ERROR(ram.Resize(needed));
  }
}

// Gives each write its outcome. Only a commit that surely did not happen is tried again.
void Memory::Settle(std::span<Write* const> writes) {
  std::unique_ptr<journal::Journal::Turn> turn;
  std::chrono::milliseconds took{};
  absl::Status status;
  bool refused_whole = false;
  do {
    try {
      if (absl::IsAborted(status)) {
        turn.reset();
        turn = around_.journal.AwaitTurn(id_, 2 * took);
      }
      const Clock::time_point start = Clock::now();
      const std::lock_guard lock(write_mutex_);
      writing_since_ = Clock::now();
      const absl::Cleanup done = [this] {
        // Compact leaves a memory alone during a long write, so it must look again.
        const Clock::time_point since = writing_since_.exchange(Clock::time_point::max());
        if (since < Clock::now() - kLongWrite) around_.merge_due();
      };
      status = Commit(writes);
      took = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start);
      refused_whole = absl::IsResourceExhausted(status);
    } catch (const std::bad_alloc&) {
      status = kOutOfRam;
    }
  } while (absl::IsAborted(status));
  turn.reset();

  if (refused_whole && writes.size() > 1) {
    // A disk with no room for one write may have room for the others.
    Settle(writes.first(writes.size() / 2));
    Settle(writes.subspan(writes.size() / 2));
  } else if (!status.ok()) {
    for (Write* failed : writes) failed->outcome = status;
  }
}

// It throws only before the commit.
absl::Status Memory::Commit(std::span<Write* const> writes) {
  if (maybe_behind_) {
    const std::lock_guard lock(publish_mutex_);
    if (!snapshot()->unloaded()) ENGRAM_RETURN_IF_ERROR(Reload());
    maybe_behind_ = false;
  }
  ENGRAM_ASSIGN_OR_RETURN(auto current, Read());
  const std::weak_ptr<const Snapshot> base = current;
  Pending pending{std::move(current), RamBudget::Share(around_.budget)};
  for (Write* write : writes) {
    const absl::Status status = Stage(*write, pending);
    write->outcome = pending.snapshot;
    if (!status.ok()) write->outcome = status;
  }
  if (pending.revisions.empty()) return absl::OkStatus();

  const std::lock_guard lock(publish_mutex_);
  // The next try must catch up once it has its turn, or a long write would lose every time.
  maybe_behind_ = true;
  if (snapshot() != base.lock()) return absl::AbortedError("another server wrote first");
  try {
    ENGRAM_RETURN_IF_ERROR(around_.journal.Commit(id_, pending.revisions));
    pending.growth.Set({});
    Publish(pending.snapshot);
    maybe_behind_ = false;
    return absl::OkStatus();
  } catch (const std::bad_alloc&) {
    return kOutOfRamInDoubt;
  }
}

absl::Status Memory::Stage(const Write& write, Pending& pending) {
  ENGRAM_RETURN_IF_ERROR(write.task.CheckWanted());
  const Snapshot& before = *pending.snapshot;
  ENGRAM_ASSIGN_OR_RETURN(Edit edit, write.judge(before));
  if (edit.removed.empty() && edit.added.empty()) return absl::OkStatus();

  journal::Revision revision{before.position(), std::move(edit.removed), {}, stamps_()};
  if (!around_.journal.exclusive()) {
    for (const bits::Place place : before.items().Find(revision.removed)) {
      revision.removed_hashes.push_back(record::IdHash(before.items()[place].details.bytes()));
    }
  }
  SegmentBuilder builder(before.items().layout(), around_.budget.segment_bytes());
  if (!edit.added.empty()) {
    revision.added = edit.batch->Encode(pending.records.emplace_back(), edit.added);
    builder.Next().Reserve(edit.batch->size(), edit.batch->extent().detail_bytes);
  }
  uint64_t sequence = before.position().next_sequence;
  for (const uint32_t i : edit.added) builder.Next().Add((*edit.batch)[i], sequence++);
  std::shared_ptr<const Snapshot> after = before.Apply(
      revision.removed, std::move(builder).Finish(), revision.to(), write.task.cancelled());
  if (after == nullptr) return write.task.CheckWanted();
  if (!edit.added.empty()) {
    const auto size = [](const ItemSet& items) {
      return Segment::BytesFor(items.layout(), items.extent());
    };
    ENGRAM_RETURN_IF_ERROR(pending.growth.Grow(
        before.footprint(), after->footprint(), size(after->items()) <= size(before.items()),
        absl::StrFormat("growing the memory to %d items", after->items().size())));
  }
  pending.revisions.push_back(std::move(revision));
  pending.snapshot = std::move(after);
  return absl::OkStatus();
}

bool Memory::Compact(bool clean_up) {
  // A merge waits for the write in progress, and the merges of other memories would wait with it.
  if (writing_since_.load() < Clock::now() - kLongWrite) return false;
  RamBudget& budget = around_.budget;
  std::shared_ptr<const Snapshot> planned = snapshot();
  const bits::Layout layout = planned->items().layout();
  const std::span<const ItemSet::Part> plan =
      clean_up ? planned->items().PlanCleanup()
               : planned->items().PlanMerge(budget.segment_bytes());
  if (plan.empty()) return false;
  const std::vector<ItemSet::Part> sources(plan.begin(), plan.end());
  planned.reset();

  // An ordinary merge must not wait for RAM that only a clean-up would free.
  const auto give_up = [&] { return around_.stopping() || (!clean_up && budget.WantsCleanup()); };
  Task task(budget, give_up, Task::Kind::kMerge);
  Claim ram(task);
  const size_t bytes = ItemSet::BytesToMerge(layout, sources);
  absl::Status room = budget.AwaitRoomToRetire(task, bytes);
  if (room.ok()) room = ram.Resize(bytes);
  if (!room.ok()) return WasShed(room);

  ItemSet::Part merged = ItemSet::Merge(layout, sources);
  const std::lock_guard writers(write_mutex_);
  const std::lock_guard publishers(publish_mutex_);
  const std::shared_ptr<const Snapshot> current = snapshot();
  ItemSet items = current->items();
  if (items.Replace(sources, std::move(merged))) Publish(current->With(std::move(items)));
  return true;
}

}  // namespace engram::engine
