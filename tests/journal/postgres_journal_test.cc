// What is particular to a journal that several servers share. journal_test.cc has the contract.

#include "journal/postgres/postgres_journal.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <memory>
#include <numeric>
#include <thread>

#include "journal/scratch_postgres.h"
#include "journal/support.h"

namespace engram::journal {
namespace {

using absl::OkStatus;
using absl::StatusCode;
using Db = ScratchPostgres;

std::unique_ptr<Journal> Open() {
  return OpenPostgresJournal(Db::Url(), Sharing::kWithReplicas, {.lanes = 64}).value();
}

class PostgresJournalTest : public testing::Test {
 protected:
  PostgresJournalTest() {
    Db::Clear();
    journal_ = Open();
    model_ = NewMemory(*journal_, "m");
  }

  static void Save() {
    Db::Run(
        "CREATE TABLE engram.m AS TABLE engram.memories; CREATE TABLE engram.r AS TABLE "
        "engram.runs;"
        "CREATE TABLE engram.c AS TABLE engram.commits");
  }
  static void GoBack() {
    Db::Run(
        "TRUNCATE engram.memories, engram.runs, engram.commits;"
        "INSERT INTO engram.memories TABLE engram.m; INSERT INTO engram.runs TABLE engram.r;"
        "INSERT INTO engram.commits TABLE engram.c");
  }

  std::unique_ptr<Journal> journal_;
  Copy model_;
  std::mt19937_64 random_{1};
};

TEST_F(PostgresJournalTest, ManyMayCreateTheSchemaAtOnce) {
  Db::Clear();
  std::vector<std::thread> threads(8);
  for (size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::thread([i] { NewMemory(*Open(), std::to_string(i)); });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(Open()->List().value().size(), threads.size());
}

TEST_F(PostgresJournalTest, RefusesANewerOrForeignSchemaUntouched) {
  Db::Run("UPDATE engram.format SET version = 3");
  EXPECT_THAT(OpenPostgresJournal(Db::Url()).status().ToString(), testing::HasSubstr("format 3"));
  Db::Run("DROP SCHEMA engram CASCADE; CREATE SCHEMA engram; CREATE TABLE engram.runs (x int)");
  EXPECT_EQ(OpenPostgresJournal(Db::Url()).status().code(), StatusCode::kFailedPrecondition);
  EXPECT_EQ(Db::Number("SELECT count(*) FROM pg_tables WHERE schemaname = 'engram'"), 1);
}

TEST_F(PostgresJournalTest, TellsAHistoryThatWasLostFromTheOneThatReplacedIt) {
  ASSERT_EQ(model_.Write(*journal_, {}, {"a"}, 11), OkStatus());
  Copy common = model_;
  Copy lost = model_;
  Save();
  ASSERT_EQ(lost.Write(*journal_, {}, {"lost"}, 12), OkStatus());
  const Copy lost_memory = NewMemory(*journal_, "n");
  GoBack();
  EXPECT_NE(NewMemory(*journal_, "n").id, lost_memory.id);
  // Behind the lost history, level with it, and past it.
  for (const uint64_t stamp : {13, 14, 15}) {
    EXPECT_EQ(lost.CatchUp(*journal_).code(), StatusCode::kOutOfRange);
    EXPECT_EQ(Copy(lost).Write(*journal_, {}, {"x"}).code(), StatusCode::kAborted);
    EXPECT_FALSE(journal_->Find("m").value()->position == lost.position);
    ASSERT_EQ(model_.Write(*journal_, {}, {"kept"}, stamp), OkStatus());
  }
  EXPECT_EQ(common.CatchUp(*journal_), OkStatus());
  EXPECT_TRUE(common == model_);
}

TEST_F(PostgresJournalTest, KeepsRecentDeletionsAndNoMore) {
  ASSERT_EQ(model_.Write(*journal_, {}, RandomRecords(random_, 100000, 1)), OkStatus());
  Copy far = model_;
  Copy near;
  for (uint64_t first = 0; first < 100000; first += 10000) {
    if (first == 40000) near = model_;
    Sequences removed(10000);
    std::iota(removed.begin(), removed.end(), first);
    ASSERT_EQ(model_.Write(*journal_, removed, {"x"}), OkStatus());
  }
  EXPECT_EQ(far.CatchUp(*journal_).code(), StatusCode::kOutOfRange);
  EXPECT_EQ(near.CatchUp(*journal_), OkStatus());
  EXPECT_TRUE(near == model_);
}

TEST_F(PostgresJournalTest, ADropLeavesNoRows) {
  ASSERT_EQ(model_.Write(*journal_, {}, RandomRecords(random_, 30000, 49)), OkStatus());
  ASSERT_EQ(journal_->Drop(model_.id), OkStatus());
  EXPECT_EQ(
      Db::Number("SELECT count(*) FROM (SELECT memory FROM engram.runs UNION ALL SELECT memory"
                 " FROM engram.commits UNION ALL TABLE engram.dropped) t"),
      0);
}

TEST_F(PostgresJournalTest, ReplicasFinishADropThatWasInterrupted) {
  ASSERT_EQ(model_.Write(*journal_, {}, RandomRecords(random_, 100000, 49)), OkStatus());
  Copy kept = NewMemory(*journal_, "kept");
  ASSERT_EQ(kept.Write(*journal_, {}, {"a"}), OkStatus());
  std::vector<std::unique_ptr<Journal>> rivals(3);
  for (auto& rival : rivals) {
    rival = OpenPostgresJournal(Db::Url(), Sharing::kWithReplicas, {kEager.tick}).value();
  }
  Db::Run(
      "WITH gone AS (DELETE FROM engram.memories WHERE name = 'm' RETURNING id)"
      " INSERT INTO engram.dropped TABLE gone");
  EXPECT_TRUE(Eventually([] { return Db::Number("SELECT count(*) FROM engram.dropped") == 0; }));
  EXPECT_EQ(Db::Number("SELECT count(*) FROM engram.runs"), 1);
  EXPECT_TRUE(Holds(*journal_, kept));
}

TEST_F(PostgresJournalTest, AStoreRewritesOnlyShortRuns) {
  ASSERT_EQ(model_.Write(*journal_, {}, RandomRecords(random_, 640, 49)), OkStatus());
  Save();
  ASSERT_EQ(model_.Write(*journal_, {}, RandomRecords(random_, 640, 49)), OkStatus());
  const std::string rewritten =
      "SELECT count(*) FROM engram.r JOIN engram.runs now USING (first)"
      " WHERE now.items <> r.items AND length(r.items) ";
  EXPECT_GT(Db::Number((rewritten + "< 512").c_str()), 0);
  EXPECT_EQ(Db::Number((rewritten + ">= 512").c_str()), 0);
  EXPECT_TRUE(Holds(*journal_, model_));
}

TEST_F(PostgresJournalTest, KeepsItemsOutOfThePlannersStatistics) {
  ASSERT_EQ(model_.Write(*journal_, {}, RandomRecords(random_, 100, 1000)), OkStatus());
  const char* const samples =
      "SELECT count(*) FROM pg_stats WHERE schemaname = 'engram' AND attname = 'items'";
  Db::Run("ANALYZE");
  EXPECT_EQ(Db::Number(samples), 0);
}

TEST_F(PostgresJournalTest, ARewriteAndARenameLeaveNoOldBytesInLiveRows) {
  const char* const secrets =
      "SELECT count(*) FROM engram.runs WHERE position('secret' IN items) > 0";
  ASSERT_EQ(model_.Write(*journal_, {}, {"k\1asecret"}), OkStatus());
  ASSERT_EQ(NewMemory(*journal_, "old").Write(*journal_, {}, {"secret"}), OkStatus());
  EXPECT_EQ(Db::Number(secrets), 2);
  ASSERT_EQ(model_.Rewrite(*journal_, {{0, "k\1a"}}), OkStatus());
  ASSERT_EQ(journal_->Rename("m", "old", true), OkStatus());
  EXPECT_EQ(Db::Number(secrets), 0);
}

TEST_F(PostgresJournalTest, AShardReadsOnlyItsLanesAndNoticesALossInThem) {
  ASSERT_EQ(model_.Write(*journal_, {}, RandomRecords(random_, 5000, 49)), OkStatus());
  const Copy before = model_;
  ASSERT_EQ(model_.Write(*journal_, {5, 50, 500}, RandomRecords(random_, 5000, 49)), OkStatus());
  Save();
  for (const auto& [shard, lanes] : std::vector<std::pair<Shard, std::string>>{
           {{1, 4}, "16 AND 31"}, {{1, 3}, "21 AND 42"}, {{99, 100}, "63 AND 63"}}) {
    SCOPED_TRACE(lanes);
    GoBack();
    // To read any other row would now be an error.
    Db::Run("UPDATE engram.runs SET items = '' WHERE lane NOT BETWEEN " + lanes);
    const std::vector<Copy> readers = {Copy{.id = model_.id}, before.ShareOf(shard)};
    for (Copy reader : readers) {
      ASSERT_EQ(reader.CatchUp(*journal_, shard), OkStatus());
      EXPECT_TRUE(reader == model_.ShareOf(shard));
    }
    Db::Run(
        "DELETE FROM engram.runs WHERE first = (SELECT max(first) FROM engram.runs"
        " WHERE lane BETWEEN " +
        lanes + ")");
    for (Copy reader : readers) EXPECT_TRUE(absl::IsDataLoss(reader.CatchUp(*journal_, shard)));
  }
}

TEST_F(PostgresJournalTest, CatchingUpReadsOnlyTheRunsThatChanged) {
  ASSERT_EQ(model_.Write(*journal_, {}, Strings(1000, "k\1a" + std::string(46, 'x'))), OkStatus());
  Copy reader = model_;
  ASSERT_EQ(model_.Rewrite(*journal_, {{1, "k\1anew" + std::string(43, 'x')}}), OkStatus());
  ASSERT_EQ(model_.Write(*journal_, {500}, {"k\1anew"}), OkStatus());
  Db::Run("UPDATE engram.runs SET items = '' WHERE position('new' IN items) = 0");
  EXPECT_EQ(reader.CatchUp(*journal_), OkStatus());
  EXPECT_TRUE(reader == model_);
}

TEST_F(PostgresJournalTest, NamesLostAndChangedRows) {
  ASSERT_EQ(model_.Write(*journal_, {}, RandomRecords(random_, 1000, 49)), OkStatus());
  Save();
  for (const auto& [sql, message] : std::map<std::string, std::string>{
           {"DELETE FROM engram.runs WHERE first = 0", "items where there should be 1000"},
           {"DELETE FROM engram.runs", "found 0 items"},
           {"UPDATE engram.runs SET items = set_byte(items, 9, get_byte(items, 9) # 1)",
            "memory \"m\": item number 0 fails its checksum"},
           {"UPDATE engram.memories SET name = 'n'", "description fails its checksum"}}) {
    GoBack();
    Db::Run(sql);
    const absl::Status status = Copy{.id = model_.id}.CatchUp(*journal_);
    EXPECT_EQ(status.code(), StatusCode::kDataLoss) << sql;
    EXPECT_THAT(std::string(status.message()), testing::HasSubstr(message));
  }
}

TEST_F(PostgresJournalTest, ATurnHoldsOffOtherWritersUntilItEndsOrLapses) {
  const std::unique_ptr<Journal> other = Open();
  std::unique_ptr<Journal::Turn> turn = journal_->AwaitTurn(model_.id, std::chrono::minutes(1));
  EXPECT_EQ(Copy(model_).Write(*other, {}, {"x"}).code(), StatusCode::kAborted);
  EXPECT_EQ(model_.Write(*journal_, {}, {"a"}), OkStatus());
  turn.reset();
  EXPECT_EQ(model_.Write(*other, {}, {"b"}), OkStatus());

  turn = journal_->AwaitTurn(model_.id, {});
  const std::unique_ptr<Journal::Turn> next = other->AwaitTurn(model_.id, {});
  EXPECT_NE(next, nullptr);
  EXPECT_EQ(model_.Write(*other, {}, {"c"}), OkStatus());
}

TEST_F(PostgresJournalTest, CommitsDurablyWhateverTheDatabasesDefault) {
  const std::string url = Db::Url() + "?options=-csynchronous_commit%3Doff";
  const char* const is_on = "SELECT count(*) WHERE current_setting('synchronous_commit') = 'on'";
  EXPECT_EQ(Postgres::Connect(url).value()->Number(is_on, {}).value(), 1);
}

TEST_F(PostgresJournalTest, ReconnectsUnnoticedAfterAnIdleConnectionIsEnded) {
  Db::Run(
      "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
      " WHERE application_name = 'engramd' AND pid <> pg_backend_pid()");
  EXPECT_EQ(model_.Write(*journal_, {}, {"a"}), OkStatus());
}

}  // namespace
}  // namespace engram::journal
