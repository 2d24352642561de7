#include <map>
#include <thread>

#include "engine/load_sample.h"
#include "engine/memory_fixture.h"

namespace engram::engine {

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
  const size_t first_bytes = memory_->snapshot()->footprint().held;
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
  EXPECT_LT(memory_->snapshot()->footprint().held, first_bytes * 3 / 2);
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
  Task task(catalog_->ram());
  EXPECT_EQ(MeasureLoad(*snapshot, Trial::kOwnKeys, task).value().value().sampled, 64);
  std::vector<Cue> cues(50);
  for (Cue& cue : cues) cue.key = Bits(random.Flipped(centres[random.Below(2)], 20));
  Query query =
      Query::Prepare(*snapshot, QueryCall::kRecall, {.top = 5, .tags = {"third"}}, task).value();
  const std::span<const Outcome> outcomes = query.Next(cues).value();
  ASSERT_EQ(outcomes.size(), cues.size());
  std::set<std::string> labels;
  for (size_t i = 0; i < cues.size(); ++i) {
    const std::string label = outcomes[i].output.value.ToString();
    if (label == "?") continue;
    labels.insert(label);
    const naive::Answer expected = classes[std::stoi(label)].Complete(
        {.key = cues[i].key.ToString(), .top = 5, .tags = {"third"}});
    EXPECT_EQ(Name(query.VerdictOf(outcomes[i])), expected.verdict);
    EXPECT_EQ(Matches(*snapshot, outcomes[i]), expected.matches);
  }
  EXPECT_EQ(labels.size(), 2);
}

TEST_F(MemoryTest, MoreMatchesThanFitAStepComeInPiecesAndInOrder) {
  for (const MemorySpec& spec : {MemorySpec{.key_bits = 16, .unknown = Unknown::kWildcard},
                                 {.model = Model::kWillshaw, .key_bits = 16, .value_bits = 1}}) {
    Create(spec);
    RandomKeys random(1, 16, Shape::kUniform);
    naive::Memory model{spec.unknown ? "wildcard" : ""};
    for (size_t begin = 0; begin < 200'000; begin += 50'000) {
      std::vector<naive::Item> items = Numbered(random, begin, begin + 50'000);
      for (naive::Item& item : items) {
        item.value = std::string(spec.value_bits, '1');
        if (spec.unknown) item.key = random.Hidden(item.key, random.Below(3));
        if (random.Below(10) != 0) item.tags = {"most"};
        model.items.push_back(item);
      }
      Store(items);
    }
    const auto snapshot = memory_->snapshot();
    RamBudget budget(0);
    Task task(budget);
    const size_t piece = budget.step_bytes() / bits::kBytesPerHit;
    for (const std::optional<uint32_t> top : {std::optional<uint32_t>(), {piece}, {piece + 9}}) {
      const naive::Question asked{
          .key = "0110100110010110", .top = top, .radius = 15, .tags = {"most"}};
      Query query =
          Query::Prepare(*snapshot, QueryCall::kRecall, {top, 15, {"most"}}, task).value();
      const std::vector<Cue> cues(2, {Bits(asked.key)});
      const std::span<const Outcome> outcomes = query.Next(cues).value();
      ASSERT_EQ(outcomes.size(), 1);
      std::vector<std::pair<std::string, int>> matches;
      do {
        EXPECT_LE(budget.usage().work, budget.step_bytes());
        for (auto& match : Matches(*snapshot, outcomes[0])) matches.push_back(std::move(match));
      } while (query.NextMatches().value());
      EXPECT_GE(matches.size(), piece);
      EXPECT_TRUE(matches == model.Complete(asked).matches);
    }
  }
}

TEST_F(MemoryTest, ASampleShowsThatAFullDeltaMemoryMendsNothing) {
  Create({.model = Model::kDelta, .key_bits = 128});
  RandomKeys random(1, 128, Shape::kUniform);
  Task task(catalog_->ram());
  for (const auto& [begin, end, mended] : {std::tuple{0, 20, 20}, {20, 128, 0}}) {
    Store(Numbered(random, begin, end));
    const Load load =
        MeasureLoad(*memory_->snapshot(), Trial::kOwnAndDamagedKeys, task).value().value();
    EXPECT_EQ(load.recalled, std::min(end, 64));
    EXPECT_EQ(load.mended, mended);
  }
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

}  // namespace engram::engine
