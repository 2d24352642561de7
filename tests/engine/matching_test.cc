// Measures, variants, shifts, pairs and groups through the Engine, against the naive loops.

#include <gtest/gtest.h>

#include <filesystem>
#include <optional>

#include "engine/engine.h"
#include "engram/status.h"
#include "journal/sqlite/sqlite_journal.h"
#include "support/naive_matching.h"
#include "support/random_keys.h"

namespace engram::engine {
namespace {

using Answer = std::tuple<std::string, std::string, std::vector<naive::Close>>;
using IdLists = std::vector<std::vector<std::string>>;

absl::Status IgnoreProgress(size_t /*done*/, size_t /*total*/) { return absl::OkStatus(); }

class Answers final : public ResultSink {
 public:
  absl::Status Begin(const Result& result) override {
    all.push_back({std::string(Name(result.verdict)), result.output.ToString(), {}});
    return absl::OkStatus();
  }
  absl::StatusOr<bool> Add(const MatchView& view) override {
    Match match;
    view.CopyTo(match);
    std::get<2>(all.back())
        .push_back({match.item.id, static_cast<int>(match.distance), match.score.value_or(0),
                    match.shift.value_or(0), static_cast<int>(match.variant.value_or(0))});
    return true;
  }
  absl::StatusOr<bool> Add(const Step& /*step*/) override { return true; }

  std::vector<Answer> all;
};

class MatchingTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "engram-XXXXXX";
    directory_ = mkdtemp(name.data());
    engine_.emplace(
        Engine::Open(journal::OpenSqliteJournal(directory_).value(), 256 << 20).value());
    task_.emplace(engine_->ram());
  }
  void TearDown() override {
    task_.reset();
    engine_.reset();
    std::filesystem::remove_all(directory_);
  }

  void Create(MemorySpec spec) {
    engine_->DropMemory("m").IgnoreError();
    spec.name = "m";
    spec_ = engine_->CreateMemory(spec).value().spec;
    memory_ = {spec.unknown ? std::string(Name(*spec.unknown)) : ""};
  }

  std::vector<Receipt> Store(const std::vector<naive::Item>& items, const StoreOptions& options) {
    const auto read = [&](size_t i, Item& item) {
      item = {
          items[i].id, Bits(items[i].key), {}, {}, {items[i].tags.begin(), items[i].tags.end()}};
      return absl::OkStatus();
    };
    std::vector<Receipt> receipts;
    const auto keep = [&](Receipt& receipt) { receipts.push_back(receipt); };
    const Writer writer = engine_->Write("m", *task_).value();
    EXPECT_TRUE(writer.Store({items.size(), 32 * items.size(), read}, options, keep).ok());
    return receipts;
  }

  // Stores the keys in a few batches, tags two in three, and deletes every seventh.
  void Fill(const std::vector<std::string>& keys) {
    std::vector<naive::Item> batch;
    std::vector<std::string> deleted;
    for (size_t i = 0; i < keys.size(); ++i) {
      batch.push_back({std::to_string(i), keys[i]});
      if (i % 3 != 0) batch.back().tags = {"most"};
      if (i % 7 == 3) {
        deleted.push_back(batch.back().id);
      } else {
        memory_.items.push_back(batch.back());
      }
      const size_t left = keys.size() - 1 - i;
      if (left == 0 || left == 20 || left == 100) Store(std::exchange(batch, {}), {});
    }
    const std::vector<std::string_view> ids(deleted.begin(), deleted.end());
    ASSERT_TRUE(engine_->Write("m", *task_)->Delete(ids).ok());
  }

  // Keys of the shape, some of them empty or blank and some turned copies of others.
  std::vector<std::string> Keys(RandomKeys& random, size_t count) const {
    std::vector<std::string> keys;
    while (keys.size() < count) {
      std::string key = random.Key();
      if (spec_.unknown) key = random.Hidden(key, random.Below(spec_.key_bits));
      if (!keys.empty() && random.Below(8) == 0) {
        key = Model({}).Shifted(keys[random.Below(keys.size())],
                                static_cast<int>(random.Below(5)) - 2);
      }
      if (random.Below(150) == 0) key.assign(key.size(), spec_.unknown ? '?' : '0');
      keys.push_back(key);
    }
    return keys;
  }

  naive::Matching Model(const QueryOptions& options) const {
    naive::Rule rule{.measure = std::string(
                         Name(options.measure.value_or(spec_.measure.value_or(Measure::kHamming)))),
                     .shifts = static_cast<int>(options.shifts.value_or(spec_.shifts.value_or(0))),
                     .ring = static_cast<int>(spec_.ring.value_or(spec_.key_bits)),
                     .step = static_cast<int>(spec_.step.value_or(1)),
                     .prefer_oldest = spec_.prefer == Prefer::kOldest,
                     .tag = options.tags.empty() ? "" : options.tags[0]};
    if (rule.measure == "hamming") {
      rule.radius = options.radius ? options.radius : spec_.radius;
    } else {
      rule.threshold = options.threshold ? options.threshold : spec_.threshold;
    }
    return {memory_, rule};
  }

  Reader Read() { return engine_->Read("m", false, *task_).value(); }

  void CheckRecall(const QueryOptions& options, const std::vector<std::string>& patterns) {
    const naive::Matching model = Model(options);
    const size_t variants = options.variants.value_or(1);
    std::vector<Cue> cues;
    cues.reserve(patterns.size());
    for (const std::string& pattern : patterns) cues.push_back({Bits(pattern)});
    Answers answers;
    ASSERT_EQ(Read().Ask(QueryCall::kRecall, options, cues, answers), absl::OkStatus());
    ASSERT_EQ(answers.all.size(), patterns.size() / variants);
    for (size_t i = 0; i < answers.all.size(); ++i) {
      const auto first = patterns.begin() + i * variants;
      ASSERT_TRUE(answers.all[i] == model.Recall({first, first + variants}, options.top))
          << "cue " << i << ", " << *first;
    }
  }

  void CheckRandomRecalls(RandomKeys& random, QueryOptions options) {
    for (const std::optional<uint32_t> top : {std::optional<uint32_t>(), std::optional(5U)}) {
      options.top = top;
      std::vector<std::string> patterns(size_t{6} * options.variants.value_or(1));
      for (std::string& pattern : patterns) {
        pattern = memory_.items[random.Below(memory_.items.size())].key;
        pattern = Model({}).Shifted(pattern, static_cast<int>(random.Below(3)) - 1);
        pattern = random.Flipped(pattern, random.Below(4));
        if (random.Below(4) == 0) pattern = random.Hidden(pattern, pattern.size() / 3);
        if (random.Below(20) == 0) pattern.assign(pattern.size(), "0?"[random.Below(2)]);
      }
      CheckRecall(options, patterns);
    }
  }

  IdLists Groups(const QueryOptions& options) {
    IdLists groups;
    size_t left = 0;
    const auto begin = [&](size_t size) {
      EXPECT_EQ(std::exchange(left, size), 0);
      groups.emplace_back();
      return absl::OkStatus();
    };
    const auto add = [&](const std::string& id) {
      --left;
      groups.back().push_back(id);
      return absl::OkStatus();
    };
    EXPECT_EQ(Read().Groups(options, {begin, add}, IgnoreProgress), absl::OkStatus());
    EXPECT_EQ(left, 0);
    return groups;
  }

  void CheckPairsAndGroups(const QueryOptions& options) {
    const naive::Matching model = Model(options);
    const auto expected = model.Pairs();
    EXPECT_FALSE(expected.empty());
    size_t seen = 0;
    const auto compare = [&](const Pair& pair) {
      if (seen == expected.size()) return absl::InternalError("a pair too many");
      const auto& [young, old, close] = expected[seen++];
      const naive::Close ours{pair.a, static_cast<int>(pair.distance), pair.score.value_or(0),
                              pair.shift.value_or(0)};
      const bool same = ours == close && pair.b == memory_.items[young].id;
      return same ? absl::OkStatus() : absl::InternalError(pair.a + " and " + pair.b);
    };
    ASSERT_EQ(Read().Pairs(options, compare, IgnoreProgress), absl::OkStatus());
    EXPECT_EQ(seen, expected.size());
    EXPECT_EQ(Groups(options), model.Groups(expected));
  }

  std::filesystem::path directory_;
  std::optional<Engine> engine_;
  std::optional<Task> task_;
  MemorySpec spec_;
  naive::Memory memory_;
};

TEST_F(MatchingTest, EachMeasureAnswersInAMemoryOfAnyOther) {
  for (const Measure own : {Measure::kHamming, Measure::kJaccard}) {
    for (const Shape shape : {Shape::kSparse, Shape::kDuplicates}) {
      Create({.key_bits = 70, .measure = own});
      RandomKeys random(1, 70, shape);
      Fill(Keys(random, 4400));
      CheckRandomRecalls(random, {.radius = 5, .measure = Measure::kHamming});
      for (const Measure measure : {Measure::kJaccard, Measure::kDice, Measure::kContainment}) {
        CheckRandomRecalls(random, {.measure = measure});
        CheckRandomRecalls(random, {.tags = {"most"}, .measure = measure, .threshold = 0.75});
      }
    }
  }
}

TEST_F(MatchingTest, AThresholdTakesTheQuotientThatItNames) {
  Create({.key_bits = 10, .measure = Measure::kJaccard, .threshold = 0.7});
  Fill({"1111111000", "1111110000", "1111111111"});
  Answers answers;
  const Cue cue{Bits("1111111111")};
  ASSERT_TRUE(Read().Ask(QueryCall::kRecall, {}, {&cue, 1}, answers).ok());
  EXPECT_TRUE(answers.all[0] == Answer("match", "1111111111", {{"2", 0, 1}, {"0", 3, 0.7}}));
}

TEST_F(MatchingTest, AnItemCountsOnceAtItsBestVariantAndShift) {
  for (const MemorySpec& spec : std::vector<MemorySpec>{
           {.key_bits = 64, .shifts = 1},
           {.key_bits = 140, .shifts = 2, .ring = 70, .step = 3},
           {.key_bits = 24, .shifts = 3, .ring = 4, .step = 2},
           {.key_bits = 96, .unknown = Unknown::kMissing, .shifts = 1, .ring = 32},
           {.key_bits = 20, .unknown = Unknown::kWildcard, .shifts = 1},
           {.key_bits = 20, .unknown = Unknown::kWildcard, .prefer = Prefer::kOldest},
           {.key_bits = 66, .measure = Measure::kDice, .shifts = 1, .ring = 33}}) {
    SCOPED_TRACE(spec.key_bits);
    Create(spec);
    RandomKeys random(2, spec.key_bits, Shape::kClustered);
    Fill(Keys(random, spec.key_bits == 64 ? 4400 : 700));
    CheckRandomRecalls(random, {});
    CheckRandomRecalls(random, {.shifts = 0, .variants = 3});
    CheckRandomRecalls(random,
                       {.radius = spec.key_bits / 8, .measure = Measure::kHamming, .variants = 2});
  }
}

TEST_F(MatchingTest, TheMatchesOfVariantsComeInPagesIfTheyAreMany) {
  Create({.key_bits = 12});
  RandomKeys random(3, 12, Shape::kUniform);
  Fill(Keys(random, 4000));
  CheckRecall({.radius = 11, .shifts = 6, .variants = 3}, Keys(random, 6));
}

TEST_F(MatchingTest, AStoreSkipsWhatItsKeyWouldMatch) {
  for (const MemorySpec& spec :
       std::vector<MemorySpec>{{.key_bits = 48, .shifts = 2, .ring = 16},
                               {.key_bits = 48, .measure = Measure::kJaccard},
                               {.key_bits = 48, .measure = Measure::kContainment, .shifts = 1}}) {
    Create(spec);
    RandomKeys random(4, 48, Shape::kClustered);
    const StoreOptions options =
        spec.measure ? StoreOptions{.unless_similar = 0.9} : StoreOptions{3};
    naive::Matching model = Model({.radius = 3, .threshold = 0.9});
    size_t skipped = 0;
    for (int round = 0; round < 2; ++round) {
      std::vector<naive::Item> items;
      for (const std::string& key : Keys(random, 250)) {
        items.push_back({absl::StrFormat("%d.%d", round, items.size()), key});
      }
      const std::vector<Receipt> receipts = Store(items, options);
      for (size_t i = 0; i < items.size(); ++i) {
        const auto matches = model.Matches({items[i].key}, model.memory.items.size());
        ASSERT_EQ(receipts[i].fate, matches.empty() ? Fate::kCreated : Fate::kSkipped);
        ASSERT_EQ(receipts[i].blocking_id, matches.empty() ? "" : matches[0].second.id);
        if (matches.empty()) model.memory.items.push_back(items[i]);
        skipped += matches.empty() ? 0 : 1;
      }
    }
    EXPECT_GT(skipped, 20);
  }
}

TEST_F(MatchingTest, PairsAndGroupsAreThoseOfBruteForce) {
  for (const MemorySpec& spec :
       std::vector<MemorySpec>{{.key_bits = 24, .radius = 3},
                               {.key_bits = 24, .radius = 1, .shifts = 1, .ring = 8},
                               {.key_bits = 24, .radius = 2, .unknown = Unknown::kMissing},
                               {.key_bits = 24, .unknown = Unknown::kWildcard},
                               {.key_bits = 24, .measure = Measure::kJaccard, .threshold = 0.8},
                               {.key_bits = 24, .measure = Measure::kContainment}}) {
    for (const Shape shape : {Shape::kClustered, Shape::kDuplicates, Shape::kSparse}) {
      SCOPED_TRACE(testing::Message() << "shape " << static_cast<int>(shape));
      Create(spec);
      RandomKeys random(5, 24, shape);
      Fill(Keys(random, spec.shifts ? 300 : 640));
      CheckPairsAndGroups(shape == Shape::kSparse ? QueryOptions{.tags = {"most"}}
                                                  : QueryOptions{});
    }
  }
}

TEST_F(MatchingTest, SoTheyAreWhereThereIsAnIndex) {
  Create({.key_bits = 32, .radius = 3});
  RandomKeys random(6, 32, Shape::kUniform);
  std::vector<std::string> keys = Keys(random, 4250);
  for (size_t i = 0; i < 2500; ++i) {
    keys[random.Below(keys.size())] = random.Flipped(keys[random.Below(i < 300 ? 2 : 4250)], 3);
  }
  Fill(keys);
  CheckPairsAndGroups({});
}

// Each cluster has enough cues for them to be asked only about what is in their reach.
TEST_F(MatchingTest, SoAreTheGroupsOfCrowdedClustersThatBarelyTouch) {
  const std::vector<std::string> centres = {"111111111111111100000000000000000000000000000000",
                                            "000001111111111111111000000000000000000000000000",
                                            "000000000000000000000000000000001111111111111111"};
  for (const auto& [measure, threshold] :
       {std::pair(Measure::kJaccard, 0.72), std::pair(Measure::kDice, 0.84),
        std::pair(Measure::kContainment, 0.86)}) {
    Create({.key_bits = 48, .measure = measure, .threshold = threshold});
    RandomKeys random(9, 48, Shape::kUniform);
    std::vector<std::string> keys(1900);
    for (std::string& key : keys) key = random.Flipped(centres[random.Below(7) / 3], 2);
    Fill(keys);
    const naive::Matching model = Model({});
    EXPECT_EQ(Groups({}), model.Groups(model.Pairs()));
  }
}

// Only the oldest and the youngest of identical keys are searched with, and each is needed here.
TEST_F(MatchingTest, AGroupTakesInWhatCameBetweenTwoCopiesOfAKey) {
  Create({.key_bits = 4, .measure = Measure::kContainment});
  Fill({"1100", "1110", "0011", "0000", "1100", "0001", "0011"});
  EXPECT_EQ(Groups({}), (IdLists{{"0", "1", "4"}, {"2", "5", "6"}}));
}

TEST_F(MatchingTest, AGroupIsFoundWithoutListingItsPairs) {
  Create({.key_bits = 64, .radius = 6});
  RandomKeys random(7, 64, Shape::kUniform);
  const std::vector<std::string> centres = {random.Key(), random.Key()};
  std::vector<std::string> keys(30'000);
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = random.Flipped(centres[i % 2], i % 2 * 3);
  Fill(keys);
  IdLists expected(2);
  for (const naive::Item& item : memory_.items) expected[std::stoi(item.id) % 2].push_back(item.id);
  EXPECT_EQ(Groups({}), expected);
}

TEST_F(MatchingTest, ProgressReachesTheTotalAndItsErrorEndsTheCall) {
  Create({.key_bits = 16});
  RandomKeys random(8, 16, Shape::kDuplicates);
  Fill(Keys(random, 70));
  const auto take = [](const auto&) { return absl::OkStatus(); };
  for (const bool pairs : {true, false}) {
    const auto run = [&](ProgressSink progress) {
      return pairs ? Read().Pairs({}, take, progress) : Read().Groups({}, {take, take}, progress);
    };
    size_t last = 0;
    EXPECT_TRUE(run([&](size_t done, size_t total) {
                  EXPECT_EQ(total, 60);
                  EXPECT_GE(done, std::exchange(last, done));
                  return absl::OkStatus();
                }).ok());
    EXPECT_EQ(last, 60);
    EXPECT_TRUE(absl::IsAborted(run([](size_t done, size_t) {
      return done == 0 ? absl::OkStatus() : absl::AbortedError("enough");
    })));
  }
}

}  // namespace
}  // namespace engram::engine
