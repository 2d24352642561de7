#include "journal/postgres/postgres_journal.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <new>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "engram/limits.h"
#include "engram/status.h"
#include "journal/group_commit.h"
#include "journal/postgres/pool.h"
#include "journal/postgres/schema.h"
#include "journal/postgres/tables.h"
#include "journal/postgres/upgrade.h"
#include "journal/ticker.h"

namespace engram::journal {
namespace {

using Lease = PostgresPool::Lease;

// A turn holds one connection and needs another, so turns must not take them all.
constexpr size_t kMaxTurns = PostgresPool::kMaxConnections / 2;
constexpr std::chrono::milliseconds kTurnMargin(1000);

class PostgresJournal final : public Journal {
 public:
  PostgresJournal(const std::string& url, Sharing sharing, uint32_t lanes)
      : new_lanes_(lanes), pool_([this, url, sharing] { return Connect(url, sharing); }) {}

  absl::Status Open(Sharing sharing, std::chrono::milliseconds sweep_every) {
    ENGRAM_RETURN_IF_ERROR(pool_.Take().status());
    opened_ = true;
    Sweep().IgnoreError();
    if (sharing == Sharing::kWithReplicas) {
      sweeper_.emplace(sweep_every, [this, sweep_every] {
        Sweep().IgnoreError();
        return sweep_every;
      });
    }
    return absl::OkStatus();
  }

  bool exclusive() const override { return false; }

  absl::StatusOr<std::vector<StoredMemory>> List() override {
    ENGRAM_ASSIGN_OR_RETURN(const Lease db, pool_.Take());
    return ListMemories(*db);
  }

  // Calls that arrive during one query share the next, which so starts after each of them did.
  absl::StatusOr<std::optional<StoredMemory>> Find(std::string_view name) override {
    if (name.size() > kMaxNameBytes) return std::nullopt;
    Lookup lookup{name};
    lookups_.Submit(lookup, [this](std::span<Lookup* const> group) { LookUp(group); });
    return std::move(lookup.outcome);
  }

  absl::StatusOr<StoredMemory> Create(const MemorySpec& spec) override {
    ENGRAM_ASSIGN_OR_RETURN(const Lease db, pool_.TakeForWrite());
    return CreateMemory(*db, spec, new_lanes_);
  }

  absl::Status Drop(MemoryId memory) override {
    ENGRAM_ASSIGN_OR_RETURN(const Lease db, pool_.TakeForWrite());
    ENGRAM_RETURN_IF_ERROR(DropMemory(*db, memory));
    SweepDropped(*db).IgnoreError();  // any replica's next sweep finishes it
    return absl::OkStatus();
  }

  absl::Status Rename(std::string_view from, std::string_view to, bool replace) override {
    ENGRAM_ASSIGN_OR_RETURN(const Lease db, pool_.TakeForWrite());
    ENGRAM_RETURN_IF_ERROR(RenameMemory(*db, from, to, replace));
    if (replace) SweepDropped(*db).IgnoreError();
    return absl::OkStatus();
  }

  absl::Status Commit(MemoryId memory, std::span<const Revision> revisions) override {
    ENGRAM_ASSIGN_OR_RETURN(const Lease db, pool_.TakeForWrite());
    std::unique_lock lock(mutex_);
    const bool has_turn = turns_.contains(memory);
    if (known_lanes_.size() > kMaxMemories) known_lanes_.clear();  // some have been dropped
    std::optional<Lanes> lanes = known_lanes_[memory];
    lock.unlock();
    absl::Status status = CommitRevisions(*db, memory, revisions, has_turn, lanes);
    lock.lock();
    if (const auto known = known_lanes_.find(memory); known != known_lanes_.end()) {
      known->second = lanes;
    }
    return status;
  }

  std::unique_ptr<Turn> AwaitTurn(MemoryId memory, std::chrono::milliseconds needed) override {
    auto turn = std::make_unique<HeldTurn>(*this, memory);
    return turn->Begin(needed + kTurnMargin) ? std::move(turn) : nullptr;
  }

  absl::StatusOr<Position> Read(MemoryId memory, Position from,
                                const ChangeReader& reader) override {
    ENGRAM_ASSIGN_OR_RETURN(const Lease db, pool_.Take());
    return ReadChanges(*db, memory, from, reader);
  }

 private:
  struct Lookup {
    std::string_view name;
    absl::StatusOr<std::optional<StoredMemory>> outcome = std::nullopt;
  };

  class HeldTurn final : public Turn {
   public:
    HeldTurn(PostgresJournal& journal, MemoryId memory) : journal_(journal) {
      const std::lock_guard lock(journal_.mutex_);
      entry_ = journal_.turns_.insert(memory);
      allowed_ = journal_.turns_.size() <= kMaxTurns;
    }

    ~HeldTurn() override {
      // Closing the connection, as the pool does within a transaction, ends the turn too.
      if (db_ != nullptr && !journal_.pool_.down()) EndTurn(*db_).IgnoreError();
      const std::lock_guard lock(journal_.mutex_);
      journal_.turns_.erase(entry_);
    }

    bool Begin(std::chrono::milliseconds longest) {
      if (!allowed_) return true;  // it goes out of turn
      absl::StatusOr<Lease> db = journal_.pool_.Take();
      if (!db.ok() || !BeginTurn(**db, *entry_, longest).ok()) return false;
      db_ = *std::move(db);
      return true;
    }

   private:
    PostgresJournal& journal_;
    std::multiset<MemoryId>::iterator entry_;
    bool allowed_;
    Lease db_;
  };

  absl::StatusOr<std::unique_ptr<Postgres>> Connect(const std::string& url, Sharing sharing) const {
    ENGRAM_ASSIGN_OR_RETURN(std::unique_ptr<Postgres> db, Postgres::Connect(url));
    absl::Status status = opened_ ? absl::OkStatus() : UpgradeIfOld(*db, new_lanes_);
    if (status.ok()) status = Admit(*db, sharing == Sharing::kAlone);
    if (status.ok()) return db;
    if (db->mismatched()) status = absl::FailedPreconditionError(status.message());
    if (!opened_ || !absl::IsFailedPrecondition(status)) return status;
    // What would have stopped the start is now an outage, and no fault of the caller's.
    return At("cannot use the database", DatabaseUnavailable(status.message()));
  }

  // Deletes the removed items that an interrupted drop left in live rows.
  absl::Status Sweep() try {
    ENGRAM_ASSIGN_OR_RETURN(const Lease db, pool_.TakeForWrite());
    return SweepDropped(*db);
  } catch (const std::bad_alloc&) {
    return DatabaseUnavailable("the journal is out of RAM");
  }

  void LookUp(std::span<Lookup* const> group) {
    const absl::Status status = LookUpTogether(group);
    if ((absl::IsDataLoss(status) || absl::IsFailedPrecondition(status)) && group.size() > 1) {
      // One memory's damage, or its being too new, is not the others'.
      for (Lookup* const& lookup : group) LookUp({&lookup, 1});
    } else if (!status.ok()) {
      for (Lookup* lookup : group) lookup->outcome = status;
    }
  }

  absl::Status LookUpTogether(std::span<Lookup* const> group) try {
    std::vector<std::string_view> names;
    for (const Lookup* lookup : group) names.push_back(lookup->name);
    ENGRAM_ASSIGN_OR_RETURN(const Lease db, pool_.Take());
    ENGRAM_ASSIGN_OR_RETURN(const std::vector<StoredMemory> found, FindMemories(*db, names));
    for (const StoredMemory& memory : found) {
      for (Lookup* lookup : group) {
        if (lookup->name == memory.spec.name) lookup->outcome = memory;
      }
    }
    return absl::OkStatus();
  } catch (const std::bad_alloc&) {
    return DatabaseUnavailable("the journal is out of RAM");
  }

  const uint32_t new_lanes_;
  bool opened_ = false;
  PostgresPool pool_;
  GroupCommit<Lookup> lookups_;
  std::mutex mutex_;  // for the next two
  std::multiset<MemoryId> turns_;
  std::map<MemoryId, std::optional<Lanes>> known_lanes_;
  std::optional<Ticker> sweeper_;  // last, so that it stops first
};

}  // namespace

absl::StatusOr<std::unique_ptr<Journal>> OpenPostgresJournal(const std::string& url,
                                                             Sharing sharing,
                                                             PostgresTuning tuning) {
  auto journal = std::make_unique<PostgresJournal>(url, sharing, tuning.lanes);
  ENGRAM_RETURN_IF_ERROR(journal->Open(sharing, tuning.sweep_every));
  return journal;
}

}  // namespace engram::journal
