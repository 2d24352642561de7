#include "memory/memory.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <new>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "engram/status.h"
#include "memory/judge.h"

namespace engram::memory {
namespace {

// The snapshot that `from` becomes by what the journal has seen since.
absl::StatusOr<std::shared_ptr<const Snapshot>> Replay(storage::Journal& journal,
                                                       storage::MemoryId id,
                                                       std::shared_ptr<const Snapshot> from) {
  std::vector<uint64_t> removed;
  std::vector<ItemList> added;
  const auto on_removed = [&](std::span<const uint64_t> sequences) {
    removed.assign(sequences.begin(), sequences.end());
    return absl::OkStatus();
  };
  const size_t item_bytes = bits::Table::BytesPerItem(from->items().layout());
  const auto on_added = [&](std::span<const storage::Record> records) {
    for (const storage::Record& record : records) {
      if (added.empty() ||
          !Segment::Fits(added.back().size() + 1,
                         added.back().size() * item_bytes + added.back().detail_bytes())) {
        ItemList next(from->items().layout());
        if (!added.empty()) next.Reserve(added.back().size(), added.back().detail_bytes());
        added.push_back(std::move(next));
      }
      ENGRAM_RETURN_IF_ERROR(added.back().AddRecord(record.bytes, record.sequence));
    }
    return absl::OkStatus();
  };
  ENGRAM_ASSIGN_OR_RETURN(const storage::Position position,
                          journal.Read(id, from->position(), {on_removed, on_added}));
  if (position == from->position()) return from;
  return from->Apply(removed, std::move(added), position);
}

absl::Status OutOfRam() { return absl::ResourceExhaustedError("the server ran out of RAM"); }

}  // namespace

// The revisions of a group of writes, not yet committed.
struct Memory::Pending {
  std::shared_ptr<const Snapshot> snapshot;
  std::vector<storage::Revision> revisions;
  std::deque<bits::Buffer<char>> records;  // what the revisions point into
};

Memory::Memory(storage::Journal& journal, RamBudget& budget, const storage::StoredMemory& stored,
               std::function<void()> changed)
    : journal_(journal),
      id_(stored.id),
      changed_(std::move(changed)),
      ram_(budget),
      snapshot_(std::make_shared<Snapshot>(stored.spec)) {
  ram_.Set(snapshot_->bytes());
}

std::shared_ptr<const Snapshot> Memory::snapshot() const {
  const std::lock_guard lock(snapshot_mutex_);
  return snapshot_;
}

void Memory::Publish(std::shared_ptr<const Snapshot> next) {
  const bool merge_due = !next->items().PlanMerge().empty();
  ram_.Set(next->bytes());
  {
    const std::lock_guard lock(snapshot_mutex_);
    snapshot_.swap(next);
  }
  if (merge_due) changed_();
}

absl::Status Memory::CatchUp(std::optional<storage::Position> seen) {
  // A higher revision proves nothing, since the journal may have gone back in time.
  if (snapshot()->position() == seen) return absl::OkStatus();
  Want mine{seen};
  catch_ups_.Submit(mine, [this](std::span<Want* const> group) {
    const std::lock_guard lock(write_mutex_);
    const auto met = [now = snapshot()->position()](Want* want) { return want->position == now; };
    if (std::all_of(group.begin(), group.end(), met)) return;
    absl::Status status;
    try {
      status = Reload();
    } catch (const std::bad_alloc&) {
      status = OutOfRam();
    }
    for (Want* want : group) want->outcome = status;
  });
  return mine.outcome;
}

absl::Status Memory::Reload() {
  absl::StatusOr<std::shared_ptr<const Snapshot>> next = Replay(journal_, id_, snapshot());
  if (absl::IsOutOfRange(next.status())) {
    next = Replay(journal_, id_, std::make_shared<Snapshot>(snapshot()->spec()));
  }
  if (!next.ok()) return next.status();
  Publish(*std::move(next));
  maybe_behind_ = false;
  return absl::OkStatus();
}

absl::StatusOr<StoreOutcome> Memory::Store(const ItemList& batch,
                                           std::optional<uint32_t> unless_within,
                                           const Cancelled& cancelled) {
  Judgement judgement;
  const auto judge = [&](const Snapshot& snapshot) -> absl::StatusOr<Edit> {
    const ItemSet& items = snapshot.items();
    ENGRAM_ASSIGN_OR_RETURN(judgement, JudgeStore(items, batch, unless_within, cancelled));
    Edit edit{.added = ItemList(items.layout())};
    edit.added.Reserve(batch.size(), batch.detail_bytes());
    for (size_t i = 0; i < batch.size(); ++i) {
      const Fate fate = judgement.fates[i];
      if (fate == Fate::kReplaced) edit.removed.push_back(items.sequence(*judgement.previous[i]));
      if (fate == Fate::kReplaced || fate == Fate::kCreated) {
        edit.added.Add(batch[i], snapshot.position().next_sequence + edit.added.size());
      }
    }
    std::sort(edit.removed.begin(), edit.removed.end());
    return edit;
  };
  ENGRAM_ASSIGN_OR_RETURN(auto after, Submit(judge, cancelled));
  return StoreOutcome{std::move(after), std::move(judgement.fates),
                      std::move(judgement.blocking_ids)};
}

absl::StatusOr<DeleteOutcome> Memory::Delete(std::span<const std::string_view> ids,
                                             const Cancelled& cancelled) {
  std::vector<bool> deleted(ids.size());
  const auto judge = [&](const Snapshot& snapshot) -> absl::StatusOr<Edit> {
    ENGRAM_ASSIGN_OR_RETURN(const auto places, snapshot.Find(ids));
    absl::flat_hash_set<uint64_t> removed;
    for (size_t i = 0; i < ids.size(); ++i) {
      deleted[i] = places[i] && removed.insert(snapshot.items().sequence(*places[i])).second;
    }
    Edit edit{{removed.begin(), removed.end()}, ItemList(snapshot.items().layout())};
    std::sort(edit.removed.begin(), edit.removed.end());
    return edit;
  };
  ENGRAM_ASSIGN_OR_RETURN(const auto after, Submit(judge, cancelled));
  return DeleteOutcome{after->revision(), std::move(deleted)};
}

absl::StatusOr<std::shared_ptr<const Snapshot>> Memory::Submit(Judge judge,
                                                               const Cancelled& cancelled) {
  Write write{judge, cancelled};
  writes_.Submit(write, [this](std::span<Write* const> group) { Settle(group); });
  return std::move(write.outcome);
}

// Gives each write its outcome. Only a commit that surely did not happen is tried again.
void Memory::Settle(std::span<Write* const> writes) {
  using Clock = std::chrono::steady_clock;
  std::unique_ptr<storage::Journal::Turn> turn;
  std::chrono::milliseconds took{};
  absl::Status status;
  bool refused_whole = false;
  do {
    std::unique_lock lock(write_mutex_, std::defer_lock);
    try {
      if (absl::IsAborted(status)) {
        turn.reset();
        turn = journal_.AwaitTurn(id_, 2 * took);
      }
      const Clock::time_point start = Clock::now();
      lock.lock();
      status = Commit(writes);
      took = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start);
      refused_whole = absl::IsResourceExhausted(status);
    } catch (const std::bad_alloc&) {
      status = OutOfRam();
    }
    if (lock) ram_.Set(snapshot()->bytes());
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

absl::Status Memory::Commit(std::span<Write* const> writes) {
  if (maybe_behind_) ENGRAM_RETURN_IF_ERROR(Reload());
  Pending pending{snapshot()};
  for (Write* write : writes) {
    const absl::Status status = Stage(*write, pending);
    write->outcome = pending.snapshot;
    if (!status.ok()) write->outcome = status;
  }
  if (pending.revisions.empty()) return absl::OkStatus();
  maybe_behind_ = true;
  ENGRAM_RETURN_IF_ERROR(journal_.Commit(id_, pending.revisions));
  Publish(std::move(pending.snapshot));
  maybe_behind_ = false;
  return absl::OkStatus();
}

absl::Status Memory::Stage(const Write& write, Pending& pending) {
  const Snapshot& before = *pending.snapshot;
  ENGRAM_ASSIGN_OR_RETURN(Edit edit, write.judge(before));
  if (edit.removed.empty() && edit.added.empty()) return absl::OkStatus();
  const bool grows = !edit.added.empty();
  const size_t items = before.items().size() - edit.removed.size() + edit.added.size();
  const auto reserve = [&](size_t total) {
    if (!grows || total <= ram_.bytes()) return absl::OkStatus();
    return ram_.Grow(total - ram_.bytes(),
                     absl::StrFormat("growing the memory to %d items", items));
  };
  ENGRAM_RETURN_IF_ERROR(
      reserve(before.items().bytes() + Segment::BytesFor(edit.added) +
              std::max(before.model().bytes(), models::ModelBytes(before.spec(), items))));
  storage::Revision revision{before.position(), std::move(edit.removed),
                             edit.added.Encode(pending.records.emplace_back()), stamps_()};
  std::vector<ItemList> added;
  added.push_back(std::move(edit.added));
  std::shared_ptr<const Snapshot> after =
      before.Apply(revision.removed, std::move(added), revision.to());
  if (write.cancelled()) return absl::CancelledError("the call was cancelled");
  // The estimate cannot know what the index of tags takes.
  ENGRAM_RETURN_IF_ERROR(reserve(after->bytes()));
  ram_.Set(after->bytes());
  pending.revisions.push_back(std::move(revision));
  pending.snapshot = std::move(after);
  return absl::OkStatus();
}

bool Memory::Compact() {
  const std::shared_ptr<const Snapshot> planned = snapshot();
  const std::span<const ItemSet::Part> sources = planned->items().PlanMerge();
  if (sources.empty()) return false;
  ItemSet::Part merged = ItemSet::Merge(planned->items().layout(), sources);
  const std::lock_guard lock(write_mutex_);
  const std::shared_ptr<const Snapshot> current = snapshot();
  ItemSet items = current->items();
  if (items.Replace(sources, std::move(merged))) Publish(current->With(std::move(items)));
  return true;
}

}  // namespace engram::memory
