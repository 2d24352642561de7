// What is particular to SQLite's journal: its files, their size, and damage to them.

#include "journal/sqlite/sqlite_journal.h"

#include <gmock/gmock.h>
#include <sqlite3.h>

#include <numeric>

#include "engram/status.h"
#include "journal/support.h"

namespace engram::journal {
namespace {

namespace fs = std::filesystem;
using absl::OkStatus;
using absl::StatusCode;

MATCHER_P2(Fails, code, text, "") {
  return arg.code() == code && arg.message().find(text) != std::string::npos;
}

class SqliteJournalTest : public testing::Test {
 protected:
  Files Snapshot() const { return ReadFiles(data_); }

  void Restore(const Files& files) {
    journal_.reset();
    ReplaceFiles(data_, files);
  }

  void RunSql(const std::string& sql) {
    journal_.reset();
    sqlite3* db = nullptr;
    sqlite3_open((data_ / "engram.db").c_str(), &db);
    EXPECT_EQ(sqlite3_exec(db, sql.c_str(), nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_close(db);
  }

  // Opens the journal and reads all of it. What reads without an error must be the model.
  absl::Status Load() {
    journal_.reset();
    ENGRAM_ASSIGN_OR_RETURN(journal_, OpenSqliteJournal(data_, kNever));
    ENGRAM_ASSIGN_OR_RETURN(const std::vector<StoredMemory> memories, journal_->List());
    EXPECT_EQ(memories.size(), 1);
    for (const StoredMemory& memory : memories) {
      EXPECT_TRUE(memory.spec == (MemorySpec{.name = "m", .key_bits = 8}));
      Copy copy{.id = memory.id};
      ENGRAM_RETURN_IF_ERROR(copy.CatchUp(*journal_));
      EXPECT_TRUE(copy == model_);
    }
    return OkStatus();
  }

  void Store(size_t commits, size_t items, size_t size = 49) {
    for (size_t i = 0; i < commits; ++i) {
      ASSERT_EQ(model_.Write(*journal_, {}, RandomRecords(random_, items, size)), OkStatus());
    }
  }

  void ExpectPrivateFiles() const {
    for (const fs::directory_entry& entry : fs::directory_iterator(data_)) {
      EXPECT_EQ(entry.status().permissions(), fs::perms::owner_read | fs::perms::owner_write);
    }
  }

  double DiskBytes() const { return BytesOfFiles(data_); }

  TemporaryDirectory temporary_;
  const fs::path data_ = temporary_.path() / "new" / "data";
  std::unique_ptr<Journal> journal_ = OpenSqliteJournal(data_, kNever).value();
  Copy model_ = NewMemory(*journal_, "m");
  std::mt19937_64 random_{1};
};

TEST_F(SqliteJournalTest, IsPrivateAndHasOneOwnerAtATime) {
  EXPECT_EQ(fs::status(data_).permissions(), fs::perms::owner_all);
  ExpectPrivateFiles();
  EXPECT_THAT(OpenSqliteJournal(data_ / "").status(),
              Fails(StatusCode::kFailedPrecondition, "in use by another server"));
  Store(1, 1);
  EXPECT_EQ(Load(), OkStatus());
}

TEST_F(SqliteJournalTest, OpensACopyOfTheDatabaseAloneAndMakesItPrivate) {
  Store(1, 1000);
  journal_.reset();
  Restore({{"engram.db", Snapshot().at("engram.db")}});
  fs::permissions(data_ / "engram.db", fs::perms::others_read, fs::perm_options::add);
  EXPECT_EQ(Load(), OkStatus());
  ExpectPrivateFiles();
}

TEST_F(SqliteJournalTest, RefusesANewerOrForeignDatabaseUntouched) {
  journal_.reset();
  const Files good = Snapshot();
  for (const auto& [sql, message] :
       Files{{"PRAGMA user_version = 3", "has format 3"},
             {"PRAGMA application_id = 0", "not an Engram database"}}) {
    Restore(good);
    RunSql(sql);
    const Files before = Snapshot();
    EXPECT_THAT(Load(), Fails(StatusCode::kFailedPrecondition, message));
    EXPECT_TRUE(Snapshot() == before);
  }
}

TEST_F(SqliteJournalTest, StartsAfreshAfterACrashDuringCreation) {
  Restore({{"engram.db.new", "half a database"}});
  EXPECT_TRUE(OpenSqliteJournal(data_).value()->List().value().empty());
}

TEST_F(SqliteJournalTest, NamesLostAndChangedRows) {
  Store(1, 1000);
  journal_.reset();
  const Files good = Snapshot();
  for (const auto& [sql, message] :
       Files{{"DELETE FROM runs_1 WHERE first = 0", "items where there should be 1000"},
             {"UPDATE runs_1 SET first = 1 WHERE first = 0", "item number 1 fails its checksum"},
             {"UPDATE runs_1 SET items = substr(items, 1, 60)", "item number 1 is cut short"},
             {"UPDATE runs_1 SET items = x''", "item number 0 is cut short"},
             {"INSERT INTO runs_1 SELECT 1, substr(items, 56) FROM runs_1 WHERE first = 0",
              "out of order"},
             {"DROP TABLE runs_1", "no such table"},
             {"UPDATE memories SET name = 'n'", "description fails its checksum"},
             {"UPDATE memories SET id = 2", "description fails its checksum"},
             {"DELETE FROM memories", "holds 0 memories but should hold 1"},
             {"DELETE FROM summary", "summary fails its checksum"}}) {
    Restore(good);
    RunSql(sql);
    EXPECT_THAT(Load(), Fails(StatusCode::kDataLoss, message)) << sql;
  }
}

TEST_F(SqliteJournalTest, ADamagedTrashDeletesNoLiveRow) {
  Store(1, 1000);
  journal_.reset();
  const Files good = Snapshot();
  for (const char* sql :
       {"INSERT INTO emptied VALUES (1, 0, 0)", "INSERT INTO dropped VALUES (1)"}) {
    Restore(good);
    RunSql(sql);
    Load().IgnoreError();
    RunSql("DELETE FROM emptied; DELETE FROM dropped");
    EXPECT_EQ(Load(), OkStatus()) << sql;
  }
}

TEST_F(SqliteJournalTest, NoticesAPageThatMissedAWrite) {
  Store(1, 2);
  ASSERT_EQ(model_.Write(*journal_, {1}, {}), OkStatus());
  RunSql("CREATE TABLE old AS SELECT * FROM runs_1");
  ASSERT_EQ(Load(), OkStatus());
  ASSERT_EQ(model_.Write(*journal_, {0}, {"new"}), OkStatus());
  RunSql("DELETE FROM runs_1; INSERT INTO runs_1 SELECT * FROM old");
  EXPECT_THAT(Load(), Fails(StatusCode::kDataLoss, "not those that were stored"));
}

TEST_F(SqliteJournalTest, NoticesARewriteThatWasLost) {
  ASSERT_EQ(model_.Write(*journal_, {}, {"k\1aold"}), OkStatus());
  RunSql("CREATE TABLE old AS SELECT * FROM runs_1");
  ASSERT_EQ(Load(), OkStatus());
  ASSERT_EQ(model_.Rewrite(*journal_, {{0, "k\1anew"}}), OkStatus());
  RunSql("DELETE FROM runs_1; INSERT INTO runs_1 SELECT * FROM old");
  EXPECT_THAT(Load(), Fails(StatusCode::kDataLoss, "not those that were stored"));
}

TEST_F(SqliteJournalTest, RewritingEveryItemKeepsTheRunsFull) {
  Store(1, 20000);
  Rewrites longer;
  for (const auto& [sequence, record] : model_.items) longer[sequence] = record + "a tag";
  ASSERT_EQ(model_.Rewrite(*journal_, longer), OkStatus());
  ASSERT_EQ(Load(), OkStatus());
  EXPECT_LT(fs::file_size(data_ / "engram.db"), 1.33 * 20000 * 60);
}

TEST_F(SqliteJournalTest, NeverServesAFlippedBit) {
  Store(1, 3, 10000);
  Store(1, 400);
  ASSERT_EQ(model_.Write(*journal_, {1, 7, 300}, {}), OkStatus());
  journal_.reset();
  const Files good = Snapshot();
  // A page's structure is at its ends.
  const size_t page = 8192;
  int refused = 0;
  for (int trial = 0; trial < 600; ++trial) {
    Files files = good;
    std::string& bytes = files["engram.db"];
    const size_t within = std::vector{random_() % 16, random_() % 128, page - 1 - random_() % 128,
                                      random_() % page}[trial % 4];
    const size_t at = random_() % (bytes.size() / page) * page + within;
    SCOPED_TRACE(at);
    bytes[at] ^= 1 << random_() % 8;
    Restore(files);
    const absl::Status status = Load();
    EXPECT_TRUE(status.ok() || absl::IsDataLoss(status) || absl::IsFailedPrecondition(status))
        << status;
    refused += !status.ok();
  }
  EXPECT_GT(refused, 200);
}

TEST_F(SqliteJournalTest, RefusesATruncatedOrMissingDatabase) {
  Store(1, 1000);
  journal_.reset();
  Files files = Snapshot();
  for (std::string& bytes = files["engram.db"]; !bytes.empty();) {
    bytes.resize(bytes.size() - std::min<size_t>(bytes.size(), 2048));
    Restore(files);
    EXPECT_THAT(Load(), Fails(StatusCode::kDataLoss, "engram.db")) << bytes.size();
  }
  files.erase("engram.db");
  Restore(files);
  EXPECT_THAT(Load(), Fails(StatusCode::kDataLoss, "missing"));
}

TEST_F(SqliteJournalTest, TellsADamagedLogFromACrash) {
  Store(3, 100);
  const Copy acknowledged = model_;
  const Files crashed = Snapshot();
  const size_t size = crashed.at("engram.db-wal").size();
  Store(1, 100);
  const std::string longer = Snapshot().at("engram.db-wal");
  model_ = acknowledged;

  for (int trial = 0; trial < 60; ++trial) {
    Files files = crashed;
    std::string& log = files["engram.db-wal"];
    // A commit that the crash cut short was never acknowledged.
    log = longer.substr(0, size + random_() % (longer.size() - size));
    Restore(files);
    EXPECT_EQ(Load(), OkStatus());

    const size_t at = trial < 8 ? 4 * trial : random_() % size;
    trial % 3 == 2 ? log.resize(at) : void(log[at] ^= 1);
    Restore(files);
    EXPECT_THAT(Load(), Fails(StatusCode::kDataLoss, "that were acknowledged")) << at;
    EXPECT_TRUE(Snapshot().at("engram.db-wal") == log);
  }
  fs::remove(data_ / "engram.commits");
  EXPECT_EQ(OpenSqliteJournal(data_).status(), OkStatus());
}

TEST_F(SqliteJournalTest, SingleCommitsPackAsTightlyAsABatch) {
  ASSERT_EQ(Load(), OkStatus());
  const double empty = fs::file_size(data_ / "engram.db");
  Store(1500, 1);
  ASSERT_EQ(Load(), OkStatus());
  EXPECT_LT(fs::file_size(data_ / "engram.db") - empty, 1500 * 62);
}

TEST_F(SqliteJournalTest, ReusesTheSpaceOfADroppedMemory) {
  Store(10, 20000);
  const double full = DiskBytes();
  ASSERT_EQ(journal_->Drop(model_.id), OkStatus());
  EXPECT_LT(DiskBytes(), 1.05 * full);
  model_ = NewMemory(*journal_, "m");
  Store(10, 20000);
  EXPECT_LT(DiskBytes(), 1.1 * full);
}

class ReplacingTest : public SqliteJournalTest, public testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(Orders, ReplacingTest, testing::Values("Oldest", "Shuffled", "Drawn"),
                         [](const auto& test) { return test.param; });

TEST_P(ReplacingTest, TenTimesOverStaysWithinOneAndAHalfTimesTheDisk) {
  constexpr size_t kItems = 100000;
  constexpr size_t kBatch = 4000;
  Store(kItems / kBatch, kBatch);
  ASSERT_EQ(Load(), OkStatus());
  const double start = DiskBytes();
  const Strings added = RandomRecords(random_, kBatch, 49);
  Sequences live(kItems);
  std::iota(live.begin(), live.end(), 0);
  Revision revision{.from = model_.position, .added = {added.begin(), added.end()}};
  double peak = 0;
  for (size_t done = 0; done < 10 * kItems; done += kBatch) {
    if (GetParam() == "Drawn" || (GetParam() == "Shuffled" && done % kItems == 0)) {
      std::shuffle(live.begin(), live.end(), random_);
    }
    const auto batch = live.begin() + done % kItems;
    revision.removed.assign(batch, batch + kBatch);
    std::sort(revision.removed.begin(), revision.removed.end());
    ASSERT_EQ(journal_->Commit(model_.id, {&revision, 1}), OkStatus());
    std::iota(batch, batch + kBatch, revision.from.next_sequence);
    revision.from = {revision.from.revision + 1, revision.from.next_sequence + kBatch};
    peak = std::max(peak, DiskBytes());
  }
  RecordProperty("peak", std::to_string(peak / start));
  EXPECT_LT(peak, 1.5 * start);
}

}  // namespace
}  // namespace engram::journal
