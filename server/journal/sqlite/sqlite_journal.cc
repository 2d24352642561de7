#include "journal/sqlite/sqlite_journal.h"

#include <algorithm>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engram/status.h"
#include "journal/group_commit.h"
#include "journal/sqlite/cleaner.h"
#include "journal/sqlite/files.h"
#include "journal/sqlite/tables.h"

namespace engram::journal {
namespace {

// The log is checkpointed when it reaches this share of the database, within these bounds. Writers
// wait for a checkpoint, so the upper bound is what keeps that wait short.
constexpr uint64_t kLogShare = 16;
constexpr uint64_t kMinLogPages = (uint64_t{512} << 10) / kPageBytes;
constexpr uint64_t kMaxLogPages = (uint64_t{12} << 20) / kPageBytes;
// The log's file is kept up to twice its share, and up to this size, as overwriting syncs faster
// than growing.
constexpr uint64_t kMaxKeptLogPages = (uint64_t{64} << 20) / kPageBytes;

constexpr size_t kMaxIdleReaders = 4;

class SqliteJournal final : public Journal {
 public:
  SqliteJournal(SqliteFiles files, CleaningPace pace)
      : files_(std::move(files)), cleaner_(*files_.writer, pace) {}

  bool exclusive() const override { return true; }

  absl::StatusOr<std::vector<StoredMemory>> List() override {
    absl::StatusOr<std::vector<StoredMemory>> memories;
    ENGRAM_RETURN_IF_ERROR(
        View([&](Sqlite& db) { return (memories = ListMemories(db)).status(); }));
    return memories;
  }

  absl::StatusOr<StoredMemory> Create(const MemorySpec& spec) override {
    absl::StatusOr<StoredMemory> memory;
    ENGRAM_RETURN_IF_ERROR(Write([&](Sqlite& db, Summary& summary, Churn&) {
      return (memory = CreateMemory(db, summary, spec)).status();
    }));
    return memory;
  }

  absl::Status Drop(MemoryId memory) override {
    return Write([&](Sqlite& db, Summary& summary, Churn& churn) {
      churn.removed = true;
      return DropMemory(db, summary, memory);
    });
  }

  absl::Status Rename(std::string_view from, std::string_view to, bool replace) override {
    return Write([&](Sqlite& db, Summary& summary, Churn& churn) {
      churn.removed |= replace;
      return RenameMemory(db, summary, from, to, replace);
    });
  }

  absl::Status Commit(MemoryId memory, std::span<const Revision> revisions) override {
    return Write([&](Sqlite& db, Summary&, Churn& churn) {
      ENGRAM_ASSIGN_OR_RETURN(const uint64_t bytes, CommitRevisions(db, memory, revisions));
      churn.bytes += bytes;
      for (const Revision& revision : revisions) {
        churn.removed |= !revision.removed.empty() || !revision.rewritten.empty();
      }
      return absl::OkStatus();
    });
  }

  absl::StatusOr<Position> Read(MemoryId memory, Position from,
                                const ChangeReader& reader) override {
    absl::StatusOr<Position> now;
    ENGRAM_RETURN_IF_ERROR(
        View([&](Sqlite& db) { return (now = ReadChanges(db, memory, from, reader)).status(); }));
    return now;
  }

 private:
  using Change = absl::FunctionRef<absl::Status(Sqlite&, Summary&, Churn&)>;
  struct QueuedChange {
    Change change;
    absl::Status outcome;
  };

  // Runs `read` on one state of the database, and holds up no other reader or writer.
  absl::Status View(absl::FunctionRef<absl::Status(Sqlite&)> read) {
    ENGRAM_ASSIGN_OR_RETURN(std::unique_ptr<Sqlite> db, TakeReader());
    absl::Status status = db->Transact("BEGIN", [&] { return read(*db); });
    const std::lock_guard lock(readers_mutex_);
    if (idle_readers_.size() < kMaxIdleReaders) idle_readers_.push_back(std::move(db));
    return Named(status);
  }

  absl::StatusOr<std::unique_ptr<Sqlite>> TakeReader() {
    std::unique_lock lock(readers_mutex_);
    if (idle_readers_.empty()) {
      lock.unlock();
      return Sqlite::Open(files_.database);
    }
    std::unique_ptr<Sqlite> db = std::move(idle_readers_.back());
    idle_readers_.pop_back();
    return db;
  }

  absl::Status Write(Change change) {
    QueuedChange queued{change};
    writers_.Submit(queued, [this](std::span<QueuedChange* const> group) { RunGroup(group); });
    return Named(queued.outcome);
  }

  // One change's failure is not the others', so they are then tried apart. An I/O error is
  // everyone's: it leaves the outcome unknown, which a second try must not hide.
  void RunGroup(std::span<QueuedChange* const> group) {
    const absl::Status status = CommitTogether(group);
    if (status.ok() || absl::IsUnavailable(status) || group.size() == 1) {
      for (QueuedChange* queued : group) queued->outcome = status;
    } else {
      RunGroup(group.first(group.size() / 2));
      RunGroup(group.subspan(group.size() / 2));
    }
  }

  absl::Status CommitTogether(std::span<QueuedChange* const> group) try {
    const std::unique_lock turn = cleaner_.TakeTurn();
    Sqlite& db = *files_.writer;
    Summary summary;
    Churn churn;
    uint64_t pages = 0;
    absl::Status status = db.Transact("BEGIN IMMEDIATE", [&] {
      ENGRAM_ASSIGN_OR_RETURN(summary, LoadSummary(db));
      for (const QueuedChange* queued : group)
        ENGRAM_RETURN_IF_ERROR(queued->change(db, summary, churn));
      ENGRAM_ASSIGN_OR_RETURN(pages, db.Number("PRAGMA page_count"));
      ++summary.commits;
      return SaveSummary(db, summary);
    });
    if (status.ok()) {
      files_.Witness(summary.commits);
      cleaner_.Note(churn);
      const uint64_t share = std::max(pages / kLogShare, kMinLogPages);
      if (db.log_pages() > std::min(2 * share, kMaxKeptLogPages)) {
        db.EmptyLog().IgnoreError();
      } else if (db.log_pages() >= std::min(share, kMaxLogPages)) {
        db.Checkpoint();
      }
    } else if (absl::IsResourceExhausted(status)) {
      db.EmptyLog().IgnoreError();  // gives back what the failed write took
    }
    return status;
  } catch (const std::bad_alloc&) {
    return absl::UnavailableError("the journal is out of RAM");
  }

  absl::Status Named(const absl::Status& status) const {
    return absl::IsDataLoss(status) ? At(files_.database.string(), status) : status;
  }

  SqliteFiles files_;  // first, so that the writer closes last and removes the log
  SqliteCleaner cleaner_;
  GroupCommit<QueuedChange> writers_;
  std::mutex readers_mutex_;
  std::vector<std::unique_ptr<Sqlite>> idle_readers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Journal>> OpenSqliteJournal(const std::filesystem::path& directory,
                                                           CleaningPace pace) {
  ENGRAM_ASSIGN_OR_RETURN(SqliteFiles files, SqliteFiles::Open(directory));
  return std::make_unique<SqliteJournal>(std::move(files), pace);
}

}  // namespace engram::journal
