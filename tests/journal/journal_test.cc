// The contract of journal/journal.h, which every backend must keep.

#include <gtest/gtest.h>

#include <atomic>
#include <deque>
#include <memory>
#include <thread>

#include "journal/postgres/postgres_journal.h"
#include "journal/scratch_postgres.h"
#include "journal/sqlite/sqlite_journal.h"
#include "journal/support.h"

namespace engram::journal {
namespace {

using absl::OkStatus;
using absl::StatusCode;

struct Backend {
  const char* name;
  // One directory stands for one journal, which is empty when first opened.
  absl::StatusOr<std::unique_ptr<Journal>> (*open)(const std::filesystem::path& directory);
};

absl::StatusOr<std::unique_ptr<Journal>> OpenOnSqlite(const std::filesystem::path& directory) {
  return OpenSqliteJournal(directory, kEager);
}

template <uint32_t kLanes>
absl::StatusOr<std::unique_ptr<Journal>> OpenOnPostgres(const std::filesystem::path& directory) {
  if (std::filesystem::create_directory(directory / "opened")) ScratchPostgres::Clear();
  return OpenPostgresJournal(ScratchPostgres::Url(), Sharing::kWithReplicas, {.lanes = kLanes});
}

class JournalTest : public testing::TestWithParam<Backend> {
 protected:
  JournalTest() { Reopen(); }

  void Reopen() {
    journal_.reset();
    journal_ = GetParam().open(directory_.path()).value();
  }

  TemporaryDirectory directory_;
  std::unique_ptr<Journal> journal_;
  std::mt19937_64 random_{1};
};

INSTANTIATE_TEST_SUITE_P(Backends, JournalTest,
                         testing::Values(Backend{"Sqlite", OpenOnSqlite},
                                         Backend{"Postgres", OpenOnPostgres<64>},
                                         Backend{"PostgresWithThreeLanes", OpenOnPostgres<3>}),
                         [](const auto& test) { return test.param.name; });

TEST_P(JournalTest, KeepsEverySpecification) {
  EXPECT_TRUE(journal_->List().value().empty());
  const std::vector<MemorySpec> specs = {
      {"plain", Model::kExact, 1},
      {"Plain", Model::kExact, 65536, 65536, 0, std::nullopt, Unknown::kMissing},
      {"1e3", Model::kHebb, 6, 4, UINT32_MAX, Coding::kBinary},
      {"_.-", Model::kWillshaw, 100, 0, 31}};
  for (const MemorySpec& spec : specs) EXPECT_TRUE(journal_->Create(spec).value().spec == spec);
  Reopen();
  std::vector<MemorySpec> listed;
  const std::vector<StoredMemory> memories = journal_->List().value();
  for (const StoredMemory& memory : memories) {
    listed.push_back(memory.spec);
    EXPECT_TRUE(memory.position == Position{});
  }
  EXPECT_TRUE(std::is_permutation(listed.begin(), listed.end(), specs.begin(), specs.end()));
  EXPECT_EQ(journal_->Create(specs[0]).status().code(), StatusCode::kAlreadyExists);
  for (const MemorySpec& spec : specs) EXPECT_TRUE(journal_->Find(spec.name).value()->spec == spec);
  EXPECT_FALSE(journal_->Find(std::string("plain\0\xff", 7)).value());
  // What could not be read back is not written.
  EXPECT_EQ(
      journal_->Create({.name = "'); DROP TABLE memories; --", .key_bits = 1}).status().code(),
      StatusCode::kInvalidArgument);
  EXPECT_EQ(journal_->List().value().size(), specs.size());
}

TEST_P(JournalTest, ARenameKeepsTheMemoryAndReplacesOnlyWhenAsked) {
  Copy a = NewMemory(*journal_, "a");
  Copy b = NewMemory(*journal_, "b");
  ASSERT_EQ(a.Write(*journal_, {}, RandomRecords(random_, 500, 49)), OkStatus());
  ASSERT_EQ(b.Write(*journal_, {}, {"b"}), OkStatus());
  Copy reader = a;
  EXPECT_EQ(journal_->Rename("a", "b", false).code(), StatusCode::kAlreadyExists);
  EXPECT_EQ(journal_->Rename("a", "a", true).code(), StatusCode::kAlreadyExists);
  EXPECT_EQ(journal_->Rename("absent", "b", true).code(), StatusCode::kNotFound);
  EXPECT_EQ(journal_->Rename("a", "no name", true).code(), StatusCode::kInvalidArgument);
  EXPECT_TRUE(Holds(*journal_, b));

  ASSERT_EQ(journal_->Rename("a", "c", false), OkStatus());
  EXPECT_FALSE(journal_->Find("a").value());
  ASSERT_EQ(a.Write(*journal_, {7}, {"after"}), OkStatus());
  ASSERT_EQ(journal_->Rename("c", "d", true), OkStatus());
  ASSERT_EQ(journal_->Rename("d", "b", true), OkStatus());
  Reopen();
  const std::vector<StoredMemory> memories = journal_->List().value();
  ASSERT_EQ(memories.size(), 1);
  EXPECT_EQ(memories[0].id, a.id);
  EXPECT_TRUE(memories[0].spec == (MemorySpec{.name = "b", .key_bits = 8}));
  EXPECT_EQ(b.Write(*journal_, {}, {"x"}).code(), StatusCode::kNotFound);
  EXPECT_EQ(reader.CatchUp(*journal_), OkStatus());
  EXPECT_TRUE(reader == a);
}

TEST_P(JournalTest, ANameThatRivalsReplaceIsNeverMissing) {
  NewMemory(*journal_, "live");
  std::atomic<int> running = 3;
  std::vector<std::jthread> rivals;
  for (const char* name : {"a", "b", "c"}) {
    rivals.emplace_back([&, name] {
      for (int i = 0; i < 15; ++i) {
        NewMemory(*journal_, name);
        EXPECT_EQ(journal_->Rename(name, "live", true), OkStatus());
      }
      --running;
    });
  }
  while (running > 0) EXPECT_TRUE(journal_->Find("live").value());
  EXPECT_EQ(journal_->List().value().size(), 1);
}

TEST_P(JournalTest, ARewrittenItemKeepsItsNumber) {
  const std::string a = "k\1a";
  const std::string b = "k\1b";
  Copy model = NewMemory(*journal_, "m");
  ASSERT_EQ(model.Write(*journal_, {}, {a, b}), OkStatus());
  Copy reader = model;
  ASSERT_EQ(model.Rewrite(*journal_, {{0, a + "first"}, {1, b + "doomed"}}), OkStatus());
  ASSERT_EQ(model.Rewrite(*journal_, {{0, a + std::string(20000, 'x')}}), OkStatus());
  ASSERT_EQ(model.Write(*journal_, {1}, {"c"}), OkStatus());

  // A reader that takes no rewrites is not left with the old record.
  EXPECT_EQ(journal_->Read(model.id, reader.position, {}).status().code(), StatusCode::kOutOfRange);
  EXPECT_EQ(reader.CatchUp(*journal_), OkStatus());
  EXPECT_TRUE(reader == model);

  // A rewrite brings back no item, whether it was removed earlier, just now, or never stored.
  EXPECT_FALSE(Copy(model).Rewrite(*journal_, {{1, b}}).ok());
  EXPECT_FALSE(Copy(model).Rewrite(*journal_, {{3, b}}).ok());
  Copy draft = model;
  const Rewrites late = {{0, a}};
  const std::vector<Revision> revisions = {draft.Change({0}, {}), draft.Change({}, {}, 0, late)};
  EXPECT_FALSE(journal_->Commit(model.id, revisions).ok());
  Reopen();
  EXPECT_TRUE(Holds(*journal_, model));
}

TEST_P(JournalTest, ShardsOfAnyNumberShareOutTheItems) {
  Copy model = NewMemory(*journal_, "m");
  ASSERT_EQ(model.Write(*journal_, {}, RandomRecords(random_, 3000, 49)), OkStatus());
  for (const uint32_t count : {2, 3, 4, 7, 100}) {
    size_t items = 0;
    for (uint32_t index = 0; index < count; ++index) {
      Copy share{.id = model.id};
      ASSERT_EQ(share.CatchUp(*journal_, {index, count}), OkStatus());
      EXPECT_TRUE(share == model.ShareOf({index, count})) << index << " of " << count;
      items += share.items.size();
    }
    EXPECT_EQ(items, 3000);
  }
}

TEST_P(JournalTest, ARecreatedNameIsAnotherMemory) {
  Copy old = NewMemory(*journal_, "m");
  ASSERT_EQ(old.Write(*journal_, {}, {"a"}), OkStatus());
  ASSERT_EQ(journal_->Drop(old.id), OkStatus());
  Reopen();
  const Copy fresh = NewMemory(*journal_, "m");
  EXPECT_NE(fresh.id, old.id);
  EXPECT_EQ(old.CatchUp(*journal_).code(), StatusCode::kNotFound);
  EXPECT_EQ(old.Write(*journal_, {}, {"b"}).code(), StatusCode::kNotFound);
  EXPECT_EQ(journal_->Drop(old.id).code(), StatusCode::kNotFound);
  EXPECT_TRUE(Holds(*journal_, fresh));
}

TEST_P(JournalTest, ARefusedCommitChangesNothing) {
  Copy model = NewMemory(*journal_, "m");
  Copy stale = model;
  ASSERT_EQ(model.Write(*journal_, {}, {"a", "b", "c"}), OkStatus());
  ASSERT_EQ(model.Write(*journal_, {1}, {}), OkStatus());
  EXPECT_EQ(stale.Write(*journal_, {}, {"x"}).code(), StatusCode::kAborted);

  const Strings added = {"d"};
  // Removed long ago, removed by the first revision, and never stored.
  for (const uint64_t not_live : {1, 0, 4}) {
    Copy draft = model;
    const std::vector<Revision> revisions = {draft.Change({0}, added),
                                             draft.Change({not_live}, added)};
    EXPECT_FALSE(journal_->Commit(model.id, revisions).ok());
    EXPECT_TRUE(Holds(*journal_, model));
  }
}

TEST_P(JournalTest, KeepsRecordsOfEverySize) {
  Copy model = NewMemory(*journal_, "m");
  for (size_t power = 1; power <= (1 << 20); power *= 2) {
    Strings added;
    for (size_t size = power - std::min<size_t>(power, power > 16384 ? 0 : 64); size <= power;) {
      added.push_back(RandomRecords(random_, 1, size++)[0]);
    }
    ASSERT_EQ(model.Write(*journal_, {}, added), OkStatus());
  }
  ASSERT_EQ(model.Write(*journal_, {}, RandomRecords(random_, 65536, 49)), OkStatus());
  Reopen();
  EXPECT_TRUE(Holds(*journal_, model));
}

TEST_P(JournalTest, AReaderCatchesUpOnRecentChanges) {
  Copy model = NewMemory(*journal_, "m");
  ASSERT_EQ(model.Write(*journal_, {}, {"a", "b", "c"}), OkStatus());
  Copy reader = model;
  ASSERT_EQ(model.Write(*journal_, {2}, {"d", "e"}), OkStatus());
  ASSERT_EQ(model.Write(*journal_, {0, 3}, {"f"}), OkStatus());
  for (int again = 0; again < 2; ++again) {
    EXPECT_EQ(reader.CatchUp(*journal_), OkStatus());
    EXPECT_TRUE(reader == model);
  }
  reader.Change({}, {});
  EXPECT_EQ(reader.CatchUp(*journal_).code(), StatusCode::kOutOfRange);
}

TEST_P(JournalTest, AReadSeesOneStateAndBlocksNoWriter) {
  Copy model = NewMemory(*journal_, "m");
  ASSERT_EQ(model.Write(*journal_, {}, RandomRecords(random_, 20000, 49)), OkStatus());
  const Position before = model.position;
  size_t seen = 0;
  const auto write_meanwhile = [&](std::span<const Record> records) {
    const bool first = seen == 0;
    seen += records.size();
    return first ? model.Write(*journal_, {19999}, RandomRecords(random_, 50000, 49)) : OkStatus();
  };
  EXPECT_TRUE(journal_->Read(model.id, {}, {.added = write_meanwhile}).value() == before);
  EXPECT_EQ(seen, 20000);

  const auto refuse = [](std::span<const Record>) { return absl::CancelledError("enough"); };
  EXPECT_EQ(journal_->Read(model.id, {}, {.added = refuse}).status(),
            absl::CancelledError("enough"));
  EXPECT_TRUE(Holds(*journal_, model));
}

// Each live item, or each in a stretch of them, with one chance: none, slight, even or certain.
Sequences PickSome(const Copy& model, std::mt19937_64& random) {
  const uint64_t per_thousand = std::vector{0, 1, 10, 100, 500, 1000}[random() % 6];
  const uint64_t count = model.position.next_sequence + 1;
  const uint64_t low = random() % 8 == 0 ? 0 : random() % count;
  const uint64_t high = low + random() % count;
  Sequences picked;
  for (const auto& [sequence, record] : model.items) {
    if (sequence >= low && sequence <= high && random() % 1000 < per_thousand) {
      picked.push_back(sequence);
    }
  }
  return picked;
}

TEST_P(JournalTest, RandomHistoriesAgreeWithTheModel) {
  std::vector<Copy> models = {NewMemory(*journal_, "a"), NewMemory(*journal_, "b")};
  std::vector<Copy> readers = models;
  const std::vector<Shard> shards = {{0, 1}, {1, 5}};
  int caught_up = 0;
  for (int step = 0; step < 400; ++step) {
    SCOPED_TRACE(step);
    Copy& model = models[step % 2];
    std::vector<Strings> added(1 + random_() % 3);
    std::deque<Rewrites> rewrites;
    std::vector<Revision> revisions;
    for (Strings& records : added) {
      const size_t size = std::vector{3, 49, 49, 49, 700, 3000, 20000}[random_() % 7];
      records =
          RandomRecords(random_, random_() % (random_() % 2 ? 3 : 40000 / (size + 30) + 2), size);
      const Sequences removed = PickSome(model, random_);
      Rewrites& rewritten = rewrites.emplace_back();
      for (const uint64_t sequence : random_() % 3 == 0 ? PickSome(model, random_) : Sequences()) {
        if (std::binary_search(removed.begin(), removed.end(), sequence)) continue;
        const std::string ending(random_() % (random_() % 50 == 0 ? 9000 : 90), step);
        rewritten[sequence] = WithEnding(model.items[sequence], ending);
      }
      revisions.push_back(model.Change(removed, records, 0, rewritten));
    }
    ASSERT_EQ(journal_->Commit(model.id, revisions), OkStatus());
    if (random_() % 50 == 0) Reopen();
    if (random_() % 2 == 0) continue;
    ASSERT_TRUE(Holds(*journal_, model));
    Copy& reader = readers[step % 2];
    const Shard shard = shards[step % 2];
    if (const absl::Status status = reader.CatchUp(*journal_, shard); absl::IsOutOfRange(status)) {
      reader = model.ShareOf(shard);
    } else {
      ASSERT_EQ(status, OkStatus());
      ASSERT_TRUE(reader == model.ShareOf(shard));
      ++caught_up;
    }
  }
  EXPECT_GT(caught_up, 20);
}

TEST_P(JournalTest, RemovesItemsScatteredOverManyRuns) {
  Copy model = NewMemory(*journal_, "m");
  ASSERT_EQ(model.Write(*journal_, {}, RandomRecords(random_, 100000, 49)), OkStatus());
  for (const uint64_t one_in : {40, 3, 2}) {
    Sequences removed;
    for (const auto& [sequence, record] : model.items) {
      if (random_() % one_in == 0) removed.push_back(sequence);
    }
    ASSERT_EQ(model.Write(*journal_, removed, {"new"}), OkStatus());
    ASSERT_TRUE(Holds(*journal_, model));
  }
}

TEST_P(JournalTest, OneWritersFailureIsNotAnothers) {
  std::vector<Copy> models(8);
  std::vector<std::thread> threads;
  threads.reserve(models.size());
  for (Copy& model : models) {
    threads.emplace_back([&, name = std::to_string(threads.size())] {
      model = NewMemory(*journal_, name);
      for (uint64_t i = 0; i < 40; ++i) {
        Copy stale = model;
        EXPECT_EQ(model.Write(*journal_, {}, {name, name}), OkStatus());
        EXPECT_EQ(stale.Write(*journal_, {}, {"x"}).code(), StatusCode::kAborted);
        EXPECT_EQ(model.Write(*journal_, {2 * i}, {}), OkStatus());
        EXPECT_FALSE(Copy(model).Write(*journal_, {2 * i, 2 * i + 1}, {"x"}).ok());
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  Reopen();
  for (const Copy& model : models) EXPECT_TRUE(Holds(*journal_, model));
}

TEST_P(JournalTest, OneOfTwoRivalsWinsEachRevision) {
  const Copy empty = NewMemory(*journal_, "m");
  std::vector<Sequences> won(4);
  std::vector<std::thread> threads;
  for (size_t rival = 0; rival < won.size(); ++rival) {
    threads.emplace_back([&, rival] {
      for (Copy copy = empty; won[rival].size() < 25;) {
        ASSERT_EQ(copy.CatchUp(*journal_), OkStatus());
        const absl::Status status = Copy(copy).Write(*journal_, {}, {std::to_string(rival)});
        ASSERT_TRUE(status.ok() || absl::IsAborted(status)) << status;
        if (status.ok()) won[rival].push_back(copy.position.next_sequence);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  Copy model{.id = empty.id, .position = {100, 100}};
  for (size_t rival = 0; rival < won.size(); ++rival) {
    for (const uint64_t sequence : won[rival]) model.items[sequence] = std::to_string(rival);
  }
  EXPECT_TRUE(Holds(*journal_, model));
}

}  // namespace
}  // namespace engram::journal
