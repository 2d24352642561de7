#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <thread>

#include "memory/catalog.h"
#include "memory/query.h"
#include "storage/sqlite_journal.h"
#include "support/naive_memory.h"
#include "support/random_keys.h"

namespace engram::memory {
namespace {

bool Never() { return false; }

// Passes everything on, but can refuse a commit, or report one that went through as failed.
class LossyJournal : public storage::Journal {
 public:
  explicit LossyJournal(std::unique_ptr<Journal> real) : real_(std::move(real)) {}

  bool exclusive() const override { return true; }
  absl::StatusOr<std::vector<storage::StoredMemory>> List() override { return real_->List(); }
  absl::StatusOr<storage::StoredMemory> Create(const MemorySpec& spec) override {
    return real_->Create(spec);
  }
  absl::Status Drop(storage::MemoryId memory) override { return real_->Drop(memory); }
  absl::Status Commit(storage::MemoryId memory,
                      std::span<const storage::Revision> revisions) override {
    if (absl::Status refusal = before_commit(revisions); !refusal.ok()) return refusal;
    const absl::Status status = real_->Commit(memory, revisions);
    return lose_reply.exchange(false) ? absl::UnavailableError("lost") : status;
  }
  absl::StatusOr<storage::Position> Read(storage::MemoryId memory, storage::Position from,
                                         const storage::ChangeReader& reader) override {
    return real_->Read(memory, from, reader);
  }

  std::atomic<bool> lose_reply = false;
  std::function<absl::Status(std::span<const storage::Revision>)> before_commit = [](auto) {
    return absl::OkStatus();
  };

 private:
  std::unique_ptr<Journal> real_;
};

std::vector<std::pair<std::string, int>> Matches(const Snapshot& snapshot,
                                                 const models::Outcome& outcome) {
  std::vector<std::pair<std::string, int>> matches;
  for (const bits::Hit& hit : outcome.matches) {
    snapshot.items()[hit.place].details.CopyId(matches.emplace_back("", hit.distance).first);
  }
  return matches;
}

naive::Answer Complete(const Snapshot& snapshot, const naive::Question& asked) {
  models::Question question{.call = models::Call::kComplete};
  question.options.top = asked.top;
  question.options.radius = asked.radius;
  question.options.tags.assign(asked.tags.begin(), asked.tags.end());
  Query query = Query::Prepare(snapshot, question).value();
  const Cue cue{Bits(asked.key), Bits(asked.value)};
  const models::Outcome outcome = query.Next({&cue, 1}).value()[0];
  return {std::string(Name(query.VerdictOf(outcome))), outcome.output.key.ToString(),
          outcome.output.value.ToString(), Matches(snapshot, outcome)};
}

std::vector<naive::Item> Contents(const Snapshot& snapshot) {
  std::vector<naive::Item> items;
  snapshot.items().ForEach(0, [&](bits::Place place) {
    Item item;
    snapshot.items()[place].CopyTo(snapshot.items().layout(), item);
    items.push_back({item.id,
                     item.key.ToString(),
                     item.value.ToString(),
                     item.payload,
                     {item.tags.begin(), item.tags.end()}});
    return true;
  });
  return items;
}

class MemoryTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "engram-XXXXXX";
    directory_ = mkdtemp(name.data());
    Restart();
  }
  void TearDown() override {
    memory_.reset();
    catalog_.reset();
    std::filesystem::remove_all(directory_);
  }

  void Restart(size_t max_ram = size_t{1} << 30) {
    memory_.reset();
    catalog_.reset();
    auto journal = std::make_unique<LossyJournal>(storage::OpenSqliteJournal(directory_).value());
    journal_ = journal.get();
    catalog_ = Catalog::Open(std::move(journal), max_ram).value();
    memory_ = catalog_->Find("m").value_or(nullptr);
  }

  void Create(MemorySpec spec) {
    EXPECT_TRUE(memory_ == nullptr || catalog_->Drop("m").ok());
    spec.name = "m";
    memory_ = catalog_->Create(spec).value();
  }

  // The fates as the naive memory gives them, or the error's message.
  std::vector<std::string> Store(const std::vector<naive::Item>& items,
                                 std::optional<int> unless_within = std::nullopt) {
    ItemList batch(memory_->snapshot()->items().layout());
    for (const naive::Item& item : items) {
      const absl::Status status = batch.Add({item.id,
                                             Bits(item.key),
                                             Bits(item.value),
                                             item.payload,
                                             {item.tags.rbegin(), item.tags.rend()}});
      EXPECT_TRUE(status.ok()) << status;
    }
    const absl::StatusOr<StoreOutcome> outcome = memory_->Store(batch, unless_within, Never);
    if (!outcome.ok()) return {static_cast<std::string>(outcome.status().message())};
    std::vector<std::string> fates;
    for (size_t i = 0; i < items.size(); ++i) {
      fates.push_back(std::string(Name(outcome->fates[i])) +
                      (outcome->blocking_ids.empty() ? "" : outcome->blocking_ids[i]));
    }
    return fates;
  }

  std::vector<bool> Delete(const std::vector<std::string>& ids) {
    return memory_->Delete(std::vector<std::string_view>(ids.begin(), ids.end()), Never)->deleted;
  }

  static std::vector<naive::Item> Numbered(RandomKeys& random, size_t begin, size_t end) {
    std::vector<naive::Item> items;
    for (size_t i = begin; i < end; ++i) items.push_back({std::to_string(i), random.Key()});
    return items;
  }

  void RunRandomHistory(const MemorySpec& spec, Shape shape, uint64_t seed);

  std::filesystem::path directory_;
  LossyJournal* journal_ = nullptr;
  std::unique_ptr<Catalog> catalog_;
  std::shared_ptr<Memory> memory_;
};

void MemoryTest::RunRandomHistory(const MemorySpec& spec, Shape shape, uint64_t seed) {
  Create(spec);
  RandomKeys random(seed, spec.key_bits, shape);
  naive::Memory model{spec.unknown ? std::string(Name(*spec.unknown)) : ""};
  const auto some_id = [&] { return std::to_string(random.Below(1500)); };
  const auto some_tags = [&](size_t one_in) {
    std::set<std::string> tags;
    if (random.Below(one_in) == 0) tags.insert("common");
    if (random.Below(one_in) == 0) tags.insert("rare" + std::to_string(random.Below(40)));
    return tags;
  };
  for (int step = 0; step < 150; ++step) {
    SCOPED_TRACE(testing::Message() << "seed " << seed << " step " << step);
    const size_t action = random.Below(20);
    const size_t count = 1 + random.Below(random.Below(6) == 0 ? 900 : 8);
    if (action < 8) {
      std::map<std::string, naive::Item> by_id;
      std::vector<naive::Item> items;
      std::vector<std::string> expected;
      const std::optional<int> within =
          action < 3 ? std::optional<int>(random.Below(5)) : std::nullopt;
      while (items.size() < count) {
        naive::Item item{some_id(), random.Key(), random.Uniform(spec.value_bits),
                         random.Uniform(random.Below(3)), some_tags(2)};
        if (spec.unknown) item.key = random.Hidden(item.key, random.Below(spec.key_bits / 2));
        if (!model.items.empty() && action == 7)
          item = model.items[random.Below(model.items.size())];
        items.push_back(by_id.emplace(item.id, item).first->second);
        expected.push_back(model.Store(items.back(), within));
      }
      ASSERT_EQ(Store(items, within), expected);
    } else if (action < 11) {
      std::vector<std::string> ids(count);
      std::vector<bool> expected;
      expected.reserve(count);
      for (std::string& id : ids) expected.push_back(model.Delete(id = some_id()));
      ASSERT_EQ(Delete(ids), expected);
    } else if (action == 11) {
      const uint64_t revision = memory_->snapshot()->revision();
      Restart();
      ASSERT_EQ(memory_->snapshot()->revision(), revision);
    }
    naive::Question question{random.Hidden(random.Key(), random.Below(2) * spec.key_bits / 2)};
    if (random.Below(2) == 0) question.value = random.Uniform(spec.value_bits);
    if (random.Below(2) == 0) question.top = 1 + random.Below(20);
    if (random.Below(2) == 0) question.radius = random.Below(spec.key_bits / 2);
    question.tags = some_tags(4);
    ASSERT_TRUE(Complete(*memory_->snapshot(), question) == model.Complete(question));
  }
  EXPECT_TRUE(Contents(*memory_->snapshot()) == model.items);
}

TEST_F(MemoryTest, RandomHistoriesAgreeWithTheNaiveMemory) {
  RunRandomHistory({.key_bits = 13}, Shape::kUniform, 1);
  RunRandomHistory({.key_bits = 70, .value_bits = 5}, Shape::kClustered, 2);
  RunRandomHistory({.key_bits = 64}, Shape::kDuplicates, 3);
  RunRandomHistory({.key_bits = 33, .value_bits = 3, .unknown = Unknown::kWildcard},
                   Shape::kClustered, 4);
  RunRandomHistory({.key_bits = 65, .unknown = Unknown::kMissing}, Shape::kClustered, 5);
}

TEST_F(MemoryTest, LargeBatchesAreDeduplicatedInOrder) {
  Create({.key_bits = 32});
  RandomKeys random(1, 32, Shape::kClustered);
  naive::Memory model;
  for (const size_t begin : {0, 3000}) {
    const std::vector<naive::Item> items = Numbered(random, begin, begin + 5000);
    std::vector<std::string> expected;
    expected.reserve(items.size());
    for (const naive::Item& item : items) expected.push_back(model.Store(item, 2));
    ASSERT_EQ(Store(items, 2), expected);
  }
}

TEST_F(MemoryTest, ReadersSeeWholeRevisionsWhileSegmentsAreMerged) {
  Create({.key_bits = 64});
  RandomKeys random(1, 64, Shape::kUniform);
  Store(Numbered(random, 0, 20'000));
  std::atomic<bool> done = false;
  std::thread reader([&] {
    RandomKeys cues(2, 64, Shape::kUniform);
    do {
      const auto snapshot = memory_->snapshot();
      const naive::Memory model{"", Contents(*snapshot)};
      ASSERT_EQ(model.items.size(), 20'000);
      const naive::Question question{.key = cues.Flipped(model.items[cues.Below(20'000)].key, 3)};
      ASSERT_TRUE(Complete(*snapshot, question) == model.Complete(question));
    } while (!done);
  });
  const size_t first_bytes = memory_->snapshot()->bytes();
  std::map<std::string, std::string> keys;
  for (size_t turn = 0; turn < 200; ++turn) {
    const size_t begin = turn * 700 % 19'300;
    const std::vector<naive::Item> items = Numbered(random, begin, begin + 700);
    Store(items);
    for (const naive::Item& item : items) keys[item.id] = item.key;
  }
  done = true;
  reader.join();
  catalog_->WaitUntilCompacted();
  for (const naive::Item& item : Contents(*memory_->snapshot())) {
    ASSERT_TRUE(!keys.contains(item.id) || keys[item.id] == item.key);
  }
  EXPECT_LE(memory_->snapshot()->items().parts().size(), 3);
  EXPECT_LT(memory_->snapshot()->bytes(), first_bytes * 3 / 2);
}

TEST_F(MemoryTest, ConcurrentWritersNeverStoreNearKeys) {
  Create({.key_bits = 24});
  std::vector<std::thread> writers;
  writers.reserve(6);
  for (size_t w = 0; w < 6; ++w) {
    writers.emplace_back([this, w] {
      RandomKeys random(1, 24, Shape::kClustered);  // all race to store the same keys
      for (size_t i = w * 1000; i < w * 1000 + 200; i += 4) Store(Numbered(random, i, i + 4), 2);
    });
  }
  for (std::thread& writer : writers) writer.join();
  const naive::Memory model{"", Contents(*memory_->snapshot())};
  EXPECT_GT(model.items.size(), 20);
  for (const naive::Item& item : model.items) {
    EXPECT_EQ(model.Rank({.key = item.key, .radius = 2}).size(), 1);
  }
}

TEST_F(MemoryTest, ACommitOfUnknownOutcomeIsFoundByTheNextWrite) {
  Create({.key_bits = 4});
  Store({{"a", "0000"}});
  journal_->lose_reply = true;
  EXPECT_EQ(Store({{"a", "1111"}}), std::vector<std::string>{"lost"});
  EXPECT_EQ(Store({{"a", "0000"}}), std::vector<std::string>{"replaced"});
  Restart();
  EXPECT_EQ(Contents(*memory_->snapshot()).at(0).key, "0000");
}

TEST_F(MemoryTest, AStoreThatFindsTheDiskFullDoesNotFailTheDeletesBesideIt) {
  Create({.key_bits = 64});
  RandomKeys random(1, 64, Shape::kUniform);
  Store(Numbered(random, 0, 5000));
  std::atomic<int> mixed_groups = 0;
  journal_->before_commit = [&](std::span<const storage::Revision> revisions) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));  // lets the next group gather
    const auto adds = std::count_if(revisions.begin(), revisions.end(),
                                    [](const auto& revision) { return !revision.added.empty(); });
    mixed_groups += adds != 0 && adds != std::ssize(revisions) ? 1 : 0;
    return adds == 0 ? absl::OkStatus() : absl::ResourceExhaustedError("full");
  };
  std::atomic<size_t> deleted = 0;
  const auto write = [&] {
    while (mixed_groups < 5 && deleted < 4000) {
      EXPECT_EQ(Store({{"new", std::string(64, '1')}}), std::vector<std::string>{"full"});
      const std::string id = std::to_string(deleted++);
      EXPECT_TRUE(memory_->Delete({{std::string_view{id}}}, Never).ok());
    }
  };
  std::vector<std::thread> threads(5);
  for (std::thread& thread : threads) thread = std::thread(write);
  for (std::thread& thread : threads) thread.join();
  EXPECT_GE(mixed_groups, 5);
  EXPECT_EQ(memory_->snapshot()->items().size(), 5000 - deleted);
}

TEST_F(MemoryTest, PastTheRamLimitStoresFailAndDeletesMakeRoom) {
  Restart(200'000);
  Create({.key_bits = 256});
  RandomKeys random(1, 256, Shape::kUniform);
  ASSERT_EQ(Store(Numbered(random, 0, 900))[0], "created");
  EXPECT_NE(Store(Numbered(random, 900, 1800))[0].find("would need"), std::string::npos);
  EXPECT_EQ(memory_->snapshot()->items().size(), 900);
  std::vector<std::string> ids;
  for (const naive::Item& item : Contents(*memory_->snapshot())) ids.push_back(item.id);
  Delete(ids);
  catalog_->WaitUntilCompacted();
  EXPECT_EQ(Store(Numbered(random, 900, 1800))[0], "created");
}

TEST_F(MemoryTest, TagsCountAgainstTheRamLimit) {
  Restart(2'000'000);
  Create({.key_bits = 64});
  RandomKeys random(1, 64, Shape::kUniform);
  std::vector<naive::Item> items = Numbered(random, 0, 1000);
  for (naive::Item& item : items) {
    for (int i = 0; i < 60; ++i) item.tags.insert(item.id + "/" + std::to_string(i));
  }
  EXPECT_NE(Store(items)[0].find("would need"), std::string::npos);
  EXPECT_LT(catalog_->ram().used(), 1000);
}

TEST_F(MemoryTest, ANetworkRanksTheItemsOfAClass) {
  Create({.model = Model::kHebb, .key_bits = 64, .value_bits = 1});
  RandomKeys random(1, 64, Shape::kUniform);
  const std::vector<std::string> centres = {random.Key(), random.Key()};
  std::vector<naive::Item> items = Numbered(random, 0, 620);
  std::vector<naive::Memory> classes(2);
  for (size_t i = 0; i < items.size(); ++i) {
    const size_t label = i % 31 == 0 ? 1 : 0;  // one class is large and one is small
    items[i].key = random.Flipped(label == 0 ? centres[0] : random.Flipped(centres[0], 400), 3);
    items[i].value = std::to_string(label);
    if (i % 3 == 0) items[i].tags = {"third"};
    classes[label].items.push_back(items[i]);
  }
  Store(items);
  const auto snapshot = memory_->snapshot();
  EXPECT_EQ(snapshot->Describe(true).load.value().sampled, 64);
  std::vector<Cue> cues(50);
  for (Cue& cue : cues) cue.key = Bits(random.Flipped(centres[random.Below(2)], 20));
  Query query = Query::Prepare(*snapshot, {.options = {.top = 5, .tags = {"third"}}}).value();
  const std::vector<models::Outcome> outcomes = query.Next(cues).value();
  std::set<std::string> labels;
  for (size_t i = 0; i < cues.size(); ++i) {
    const std::string label = outcomes.at(i).output.value.ToString();
    if (label == "?") continue;
    labels.insert(label);
    const naive::Answer expected = classes[std::stoi(label)].Complete(
        {.key = cues[i].key.ToString(), .top = 5, .tags = {"third"}});
    EXPECT_EQ(Name(query.VerdictOf(outcomes[i])), expected.verdict);
    EXPECT_EQ(Matches(*snapshot, outcomes[i]), expected.matches);
  }
  EXPECT_EQ(labels.size(), 2);
}

TEST_F(MemoryTest, ALongestPrefixWinsInARuleTable) {
  Create({.key_bits = 8, .value_bits = 2, .unknown = Unknown::kWildcard});
  Store({{"default", "????????", "00"}, {"net", "1010????", "01"}, {"host", "10101100", "10"}});
  const auto route = [&](const char* address) {
    const naive::Answer answer = Complete(*memory_->snapshot(), {.key = address, .top = 1});
    return answer.verdict + " " + answer.value;
  };
  EXPECT_EQ(route("10101100"), "match 10");
  EXPECT_EQ(route("10101101"), "match 01");
  EXPECT_EQ(route("00101100"), "match 00");
}

TEST_F(MemoryTest, MostlyMaskedCodesDoNotWin) {
  constexpr uint32_t kBits = 16'384;
  Create({.key_bits = kBits, .unknown = Unknown::kMissing});
  RandomKeys random(1, kBits, Shape::kUniform);
  const std::string eye = random.Key();
  for (size_t begin = 0; begin < 10'000; begin += 1000) {
    std::vector<naive::Item> codes = Numbered(random, begin, begin + 1000);
    for (naive::Item& code : codes) std::fill_n(&code.key[random.Below(12'000)], 4000, '?');
    codes[0].key = eye.substr(0, 40) + std::string(kBits - 40, '?');  // no bit of it differs
    if (begin == 7000) codes[777].key = random.Hidden(eye, 4000);
    ASSERT_EQ(Store(codes)[0], "created");
  }
  const naive::Answer answer = Complete(
      *memory_->snapshot(), {.key = random.Hidden(random.Flipped(eye, 3000), 4000), .top = 2});
  ASSERT_EQ(answer.matches.size(), 2);
  EXPECT_EQ(answer.matches[0].first, "7777");
  EXPECT_NEAR(answer.matches[0].second, 2510, 200);
  EXPECT_GT(answer.matches[1].second, 7500);
}

}  // namespace
}  // namespace engram::memory
