// What is removed from SQLite's journal leaves every file, and the files shrink.

#include <gtest/gtest.h>

#include <functional>
#include <set>

#include "journal/sqlite/sqlite_journal.h"
#include "journal/support.h"

namespace engram::journal {
namespace {

namespace fs = std::filesystem;
using absl::OkStatus;

constexpr double kMebibyte = 1 << 20;

// A record is its own mark again and again, so that any 23 bytes of it give it away. The mark is
// a prefix and the record's serial number.
constexpr std::string_view kPrefix = "\xf5\xe1\xc3\xa7";
constexpr size_t kMarkBytes = 8;

std::string MarkedRecord(uint32_t serial, size_t size) {
  std::string mark(kPrefix);
  for (int shift = 0; shift < 28; shift += 7) mark += static_cast<char>(0x80 | serial >> shift);
  std::string record = mark;
  while (record.size() < size) record += record;
  record.resize(size);
  return record;
}

// A mark that a page's end cuts short is followed by other bytes, and might pass for another mark.
// So only two alike in a row count.
std::set<std::string> MarksIn(const Files& files) {
  std::set<std::string> marks;
  for (const auto& [name, content] : files) {
    const std::string_view bytes = content;
    std::string_view last;
    for (size_t at = bytes.find(kPrefix); at != std::string::npos;
         at = bytes.find(kPrefix, at + kMarkBytes)) {
      const std::string_view mark = bytes.substr(at, kMarkBytes);
      if (mark != last && bytes.substr(at + mark.size(), kMarkBytes) == mark) {
        marks.emplace(last = mark);
      }
    }
  }
  return marks;
}

class ErasureTest : public testing::Test {
 protected:
  void Open(CleaningPace pace) {
    journal_.reset();
    journal_ = OpenSqliteJournal(data_, pace).value();
  }

  // Needs a journal that is not cleaning, so that its files stand still.
  void CrashAndOpen(CleaningPace pace) {
    const Files files = ReadFiles(data_);
    journal_.reset();
    ReplaceFiles(data_, files);
    Open(pace);
  }

  Copy& Create() { return models_.emplace_back(NewMemory(*journal_, std::to_string(++serial_))); }

  void Drop(size_t index) {
    ASSERT_EQ(journal_->Drop(models_[index].id), OkStatus());
    models_.erase(models_.begin() + index);
  }

  void Write(Copy& model, Sequences removed, const std::vector<size_t>& sizes) {
    Strings added;
    for (const size_t size : sizes) added.push_back(MarkedRecord(++serial_, size));
    ASSERT_EQ(model.Write(*journal_, std::move(removed), added), OkStatus());
  }

  // Stores about so many bytes, with these sizes in turn.
  void Fill(Copy& model, double bytes, const std::vector<size_t>& cycle) {
    std::vector<size_t> sizes;
    for (double sum = 0; sum < bytes; sum += sizes.back()) {
      sizes.push_back(cycle[sizes.size() % cycle.size()]);
    }
    Write(model, {}, sizes);
  }

  static Sequences Where(const Copy& model, const std::function<bool(uint64_t)>& picked) {
    Sequences sequences;
    for (const auto& [sequence, record] : model.items) {
      if (picked(sequence)) sequences.push_back(sequence);
    }
    return sequences;
  }

  // How many removed records can be found in the files.
  size_t Leftovers() const {
    std::set<std::string> marks = MarksIn(ReadFiles(data_));
    for (const Copy& model : models_) {
      for (const auto& [sequence, record] : model.items) marks.erase(record.substr(0, kMarkBytes));
    }
    return marks.size();
  }

  // Files that change while they are read can hide a record, so the log must be empty throughout.
  bool Erased() const {
    const auto log_is_empty = [&] { return fs::file_size(data_ / "engram.db-wal") == 0; };
    return log_is_empty() && Leftovers() == 0 && log_is_empty();
  }

  // With 12 MiB to spare, in place of the 32 that are promised, small histories can fail too.
  bool Shrunk() const {
    double live = 0;
    for (const Copy& model : models_) {
      for (const auto& [sequence, record] : model.items) live += record.size() + 6;
    }
    return BytesOfFiles(data_) <= 1.5 * live + 12 * kMebibyte;
  }

  void ExpectAllHeld() {
    for (const Copy& model : models_) EXPECT_TRUE(Holds(*journal_, model));
  }

  TemporaryDirectory temporary_;
  const fs::path data_ = temporary_.path() / "data";
  std::unique_ptr<Journal> journal_ = OpenSqliteJournal(data_, kNever).value();
  std::vector<Copy> models_;
  uint32_t serial_ = 0;
};

class RandomErasureTest : public ErasureTest, public testing::WithParamInterface<int> {
 protected:
  void ChangeAtRandom() {
    if (models_.size() < 3) Create();
    const size_t index = random_() % models_.size();
    if (random_() % 40 == 0) return Drop(index);
    const size_t largest = std::vector{50, 1500, 4000, 9000, 9000, 30000, 300000}[random_() % 7];
    std::vector<size_t> sizes(random_() % (2 + std::min<size_t>(300, 400000 / largest)));
    for (size_t& size : sizes) size = 2 * kMarkBytes + random_() % largest;
    const uint64_t per_hundred = std::vector{0, 1, 5, 20, 50, 100}[random_() % 6];
    const uint64_t low = random_() % (models_[index].position.next_sequence + 1);
    const auto picked = [&](uint64_t at) { return at >= low && random_() % 100 < per_hundred; };
    Write(models_[index], Where(models_[index], picked), sizes);
  }

  std::mt19937_64 random_{static_cast<uint64_t>(GetParam())};
};

INSTANTIATE_TEST_SUITE_P(Seeds, RandomErasureTest, testing::Range(0, 4));

TEST_P(RandomErasureTest, NoFileKeepsAnyRemovedRecord) {
  for (int round = 0; round < 12; ++round) {
    SCOPED_TRACE(round);
    const bool crash = round % 3 == 1;
    const bool stop = round % 3 == 2;
    Open(crash || stop ? kNever : kEager);
    for (int scans = 0; scans < (crash || stop ? 1 : 3); ++scans) {
      for (int step = 0; step < 20; ++step) ChangeAtRandom();
      // This removal makes sure that the log is due to be emptied.
      Write(Create(), {}, {100});
      Drop(models_.size() - 1);
      ExpectAllHeld();
      if (crash) {
        EXPECT_GT(Leftovers(), 0);
        CrashAndOpen(kEager);
      }
      if (stop) {
        journal_.reset();
        ASSERT_EQ(Leftovers(), 0);
      } else {
        ASSERT_TRUE(Eventually([&] { return Erased(); })) << Leftovers();
      }
    }
  }
  Open(kNever);
  ExpectAllHeld();
}

// Rows a little larger than a page keep a part in a page that they share. Sparse deletes make
// SQLite move those parts and rebuild the pages, which is where secure_delete leaves copies behind.
TEST_P(RandomErasureTest, NoFileKeepsACopyOfARowThatWasMoved) {
  Open({.tick = kEager.tick, .patience = kNever.patience});
  Copy& model = Create();
  std::vector<size_t> sizes(1200);
  for (size_t& size : sizes)
    size = random_() % 4 == 0 ? 16 + random_() % 4000 : 8200 + random_() % 3000;
  Write(model, {}, sizes);
  const fs::path log = data_ / "engram.db-wal";
  while (model.items.size() > 200) {
    std::set<std::string> live_before;
    for (const auto& [sequence, record] : model.items)
      live_before.insert(record.substr(0, kMarkBytes));
    const uint64_t surely = model.items.begin()->first;
    Write(model, Where(model, [&](uint64_t at) { return at == surely || random_() % 16 == 0; }),
          {});
    // What was erased must not come back from a page that SQLite had in its cache.
    for (const std::string& mark : MarksIn({{"log", ReadFile(log)}})) {
      ASSERT_TRUE(live_before.contains(mark));
    }
    ASSERT_TRUE(Eventually([&] { return fs::file_size(log) == 0; }));
    ASSERT_EQ(Leftovers(), 0);
  }
}

TEST_F(ErasureTest, ErasesThoughTheWritesNeverPause) {
  Open({.tick = std::chrono::milliseconds(200), .patience = std::chrono::milliseconds(1)});
  Fill(Create(), 3 * kMebibyte, {49, 3000, 20000});
  Fill(Create(), 3 * kMebibyte, {49, 3000, 20000});
  Write(models_[0], Where(models_[0], [](uint64_t at) { return at % 5 != 0; }), {});
  Drop(1);
  Copy busy = NewMemory(*journal_, "busy");
  std::jthread writer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) ASSERT_EQ(busy.Write(*journal_, {}, {"x"}), OkStatus());
  });
  EXPECT_TRUE(Eventually([&] { return Leftovers() == 0; }));
}

TEST_F(ErasureTest, ErasesOnceAReaderIsOutOfTheWay) {
  Open(kEager);
  Fill(Create(), kMebibyte, {49});
  Fill(Create(), 20 * kMebibyte, {20000});
  const auto drop_meanwhile = [&](std::span<const Record>) {
    if (models_.size() == 2) Drop(1);
    std::this_thread::sleep_for(kEager.tick);
    return OkStatus();
  };
  ASSERT_EQ(journal_->Read(models_[0].id, {}, {.added = drop_meanwhile}).status(), OkStatus());
  EXPECT_TRUE(Eventually([&] { return Erased() && Shrunk(); }));
}

TEST_F(ErasureTest, ADropOrALargeDeleteWritesLittle) {
  Fill(Create(), 20 * kMebibyte, {100000});
  Fill(Create(), 20 * kMebibyte, {49});
  Open(kNever);
  Write(models_[0], Where(models_[0], [](uint64_t) { return true; }), {});
  Drop(1);
  EXPECT_GT(fs::file_size(data_ / "engram.db"), 40 * kMebibyte);
  EXPECT_LT(fs::file_size(data_ / "engram.db-wal"), kMebibyte / 2);
  ExpectAllHeld();
  journal_.reset();
  EXPECT_LT(BytesOfFiles(data_), kMebibyte);
}

TEST_F(ErasureTest, WritersCannotOutrunTheCleaning) {
  Create();
  for (int round = 0; round < 10; ++round) {
    Fill(models_[0], 4 * kMebibyte, {100000});
    Write(models_[0], Where(models_[0], [](uint64_t) { return true; }), {});
  }
  EXPECT_LT(fs::file_size(data_ / "engram.db"), 6 * kMebibyte);
}

TEST_F(ErasureTest, ErasesWhatARewriteOrARenameReplaces) {
  Fill(Create(), kMebibyte, {49, 3000, 20000});
  Open(kEager);
  Rewrites rewrites;
  for (const uint64_t at : Where(models_[0], [](uint64_t at) { return at % 2 == 0; })) {
    rewrites[at] = MarkedRecord(++serial_, 100 * at + 49);
  }
  ASSERT_EQ(models_[0].Rewrite(*journal_, rewrites), OkStatus());
  EXPECT_TRUE(Eventually([&] { return Erased(); })) << Leftovers();
  ExpectAllHeld();

  const std::string name = journal_->List().value().front().spec.name;
  models_[0] = NewMemory(*journal_, "successor");
  ASSERT_EQ(journal_->Rename("successor", name, true), OkStatus());
  EXPECT_TRUE(Eventually([&] { return Erased(); })) << Leftovers();
}

struct Pattern {
  const char* name;
  std::vector<size_t> sizes;
  uint64_t kept_one_in;
};

class ShrinkingTest : public ErasureTest, public testing::WithParamInterface<Pattern> {};

INSTANTIATE_TEST_SUITE_P(
    Patterns, ShrinkingTest,
    testing::Values(Pattern{"JustOverHalfAPage", {4100}, 1},
                    Pattern{"SmallBetweenPages", {100, 8140}, 1},
                    Pattern{"MostOfTheSmall", {500}, 3}, Pattern{"MostOfTheLarge", {20000}, 4},
                    Pattern{"TheLargeBetweenSmall", {2800, 1 << 20}, 2},
                    // What is left is a third of a page in each, which SQLite does not merge.
                    Pattern{"ThePagesBetweenThirds", {2800, 8160}, 2},
                    Pattern{"ThePagesBetweenHalves", {4100, 8160}, 2}),
    [](const auto& test) { return test.param.name; });

TEST_P(ShrinkingTest, TheFilesComeDownToOneAndAHalfTimesTheLiveData) {
  Open(kEager);
  Copy& model = Create();
  Fill(model, 80 * kMebibyte, GetParam().sizes);
  Write(model, Where(model, [](uint64_t at) { return at % GetParam().kept_one_in != 0; }), {});
  EXPECT_TRUE(Eventually([&] { return Shrunk(); })) << BytesOfFiles(data_) / kMebibyte;
  Open(kNever);
  ExpectAllHeld();
  EXPECT_EQ(Leftovers(), 0);
}

}  // namespace
}  // namespace engram::journal
