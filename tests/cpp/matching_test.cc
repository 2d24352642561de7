// Measures, variants, shifts, pairs and groups through the library, against a real engramd.

#include <bit>

#include "cpp/engramd.h"
#include "cpp/support.h"

namespace engram {
namespace {

using enum absl::StatusCode;
using MatchingTest = ClientTest;

// Cue i has Key(i) as its variant i % `variants`, and keys that are not stored as its others.
std::vector<Pattern> VariantsOfKeys(size_t cues, size_t variants) {
  std::vector<Pattern> patterns;
  for (size_t i = 0; i < cues * variants; ++i) {
    const size_t cue = i / variants;
    patterns.push_back(Key(i % variants == cue % variants ? cue : cues + i));
  }
  return patterns;
}

double Jaccard(const Pattern& a, const Pattern& b) {
  const uint64_t x = a.ones()[0];
  const uint64_t y = b.ones()[0];
  return static_cast<double>(std::popcount(x & y)) / std::popcount(x | y);
}

TEST_F(MatchingTest, ATieIsFoundByItsScoreAndNotByItsDistance) {
  const MemorySpec spec{.name = "s", .key_bits = 4, .measure = Measure::kContainment, .shifts = 0};
  EXPECT_EQ(client_.CreateMemory(spec).value().spec, spec);
  client_.Store("s", Item{.id = "a", .key = Bits("1110")}).value();
  client_.Store("s", Item{.id = "b", .key = Bits("1101")}).value();
  const Result whole = client_.Recall("s", Bits("1100")).value();
  EXPECT_EQ(whole.verdict, Verdict::kAmbiguous);
  EXPECT_TRUE(whole.found);
  EXPECT_FALSE(client_.Recall("s", Bits("0011")).value().found);
  EXPECT_TRUE(client_.Recall("s", Bits("0011"), {.threshold = 0.5}).value().found);

  const Match turned = client_.Recall("s", Bits("0111"), {.shifts = 1}).value().matches.at(0);
  EXPECT_EQ(turned.score, 1);
  EXPECT_EQ(turned.shift, -1);
  EXPECT_EQ(turned.variant, std::nullopt);
  const Item third{.key = Bits("0010")};
  EXPECT_EQ(client_.Store("s", third, {.unless_similar = 1}).value().blocking_id, "a");
}

TEST_F(MatchingTest, RequestsAreCutAtWholeCues) {
  for (const uint32_t variants : {7U, 1000U}) {
    const size_t cues = 21000 / variants;
    client_.DropMemory("m").IgnoreError();
    client_.CreateMemory({.name = "m", .key_bits = 64, .radius = 0}).value();
    client_.Store("m", NumberedItems(cues)).value();
    const std::vector<Result> results =
        client_.Recall("m", VariantsOfKeys(cues, variants), {.variants = variants}).value();
    ASSERT_EQ(results.size(), cues);
    for (size_t i = 0; i < cues; ++i) {
      ASSERT_EQ(results[i].output, Key(i));
      ASSERT_EQ(results[i].matches.at(0).variant, i % variants);
    }
  }
}

TEST_F(MatchingTest, ARequestThatIsFullOfBytesStillEndsAtAWholeCue) {
  client_.CreateMemory({.name = "wide", .key_bits = kMaxBits}).value();
  const std::vector<Cue> cues(600, {.key = Pattern(kMaxBits)});
  EXPECT_EQ(client_.Complete("wide", cues, {.variants = 300}).value().size(), 2);
}

TEST_F(MatchingTest, VariantsResumeAfterARestartAndMayPauseWithinACue) {
  constexpr size_t kCues = 2000;
  client_.Store("m", NumberedItems(kCues)).value();
  const std::vector<Pattern> patterns = VariantsOfKeys(kCues, 3);
  size_t given = 0;
  bool paused = false;
  const Source<Pattern> source = [&](Pattern& next) -> absl::StatusOr<Supply> {
    if (given == patterns.size()) return Supply::kEnd;
    paused = !paused && given % 1000 == 1;
    if (paused) return Supply::kIdle;
    next = patterns[given++];
    return Supply::kEntry;
  };
  size_t answered = 0;
  const Sink<Result> sink = [&](const Result& result) {
    EXPECT_EQ(result.output, Key(answered));
    if (++answered == 100) {
      server_.Kill();
      server_.Start();
    }
    return absl::OkStatus();
  };
  EXPECT_TRUE(client_.Recall("m", source, sink, {.radius = 0, .variants = 3}).ok());
  EXPECT_EQ(answered, kCues);
}

TEST_F(MatchingTest, ABadVariantIsNamedByItsPlaceAmongThePatterns) {
  std::vector<Pattern> patterns = Keys(1002);
  patterns[1000] = Bits("101");
  const absl::Status status = client_.Recall("m", patterns, {.variants = 3}).status();
  EXPECT_TRUE(Fails(status, kInvalidArgument, "cues[1000]"));
  EXPECT_EQ(FailureOf(status).position, 1000);

  CueStream stream = client_.OpenStream("m", {.variants = 2});
  EXPECT_TRUE(stream.Recall(Keys(2)).ok());
  for (const absl::Status& refusal :
       {client_.Recall("m", Keys(5), {.variants = 2}).status(),
        client_.Recall("m", Keys(5), {.variants = 0}).status(),
        client_.Recall("m", Key(0), {.variants = 2}).status(), stream.Recall(Key(0)).status(),
        stream.Recall(Keys(4)).status()}) {
    EXPECT_EQ(FailureOf(refusal).field, "variants") << refusal;
  }
}

TEST_F(MatchingTest, PairsAndGroupsAreThoseOfBruteForce) {
  const std::vector<Item> items = NumberedItems(300);
  const uint64_t revision = client_.Store("m", items).value().revision;
  std::vector<Pair> pairs;
  std::vector<size_t> oldest(items.size());  // of each item's group
  for (size_t b = 0; b < items.size(); ++b) {
    oldest[b] = b;
    const auto first = std::ssize(pairs);
    for (size_t a = 0; a < b; ++a) {
      const double score = Jaccard(Key(a), Key(b));
      if (score < 0.55) continue;
      const uint32_t distance = std::popcount(Key(a).ones()[0] ^ Key(b).ones()[0]);
      pairs.push_back({items[a].id, items[b].id, distance, score});
      const std::pair<size_t, size_t> labels = std::minmax(oldest[a], oldest[b]);
      std::replace(oldest.begin(), oldest.end(), labels.second, labels.first);
    }
    std::stable_sort(pairs.begin() + first, pairs.end(),
                     [](const Pair& x, const Pair& y) { return x.score > y.score; });
  }
  std::vector<Group> groups(items.size());
  for (size_t i = 0; i < items.size(); ++i) groups[oldest[i]].ids.push_back(items[i].id);
  std::erase_if(groups, [](const Group& group) { return group.ids.size() < 2; });
  ASSERT_GT(groups.size(), 1);

  const QueryOptions options{.measure = Measure::kJaccard, .threshold = 0.55};
  EXPECT_EQ(client_.Pairs("m", options).value(), pairs);
  EXPECT_EQ(client_.Groups("m", options).value(), groups);
  const Sink<Pair> ignore = [](const Pair&) { return absl::OkStatus(); };
  const Progress end = client_.Pairs("m", ignore, options).value();
  EXPECT_EQ(end.revision, revision);
  EXPECT_EQ(end.done, items.size());
  EXPECT_EQ(FailureOf(client_.Pairs("m", {.top = 1}).status()).field, "top");
}

TEST_F(MatchingTest, EitherSinkCancels) {
  // Their pairs are too many ever to be listed.
  std::vector<Item> twins = NumberedItems(100000);
  for (Item& item : twins) item.key = Key(0);
  client_.Store("m", twins).value();
  const auto go_on = [](const auto&) { return absl::OkStatus(); };
  const auto stop = [](const auto&) { return absl::CancelledError("enough"); };
  EXPECT_TRUE(Fails(client_.Pairs("m", Sink<Pair>(stop)).status(), kCancelled, "enough"));
  EXPECT_TRUE(Fails(client_.Pairs("m", go_on, {}, stop).status(), kCancelled, "enough"));
  EXPECT_TRUE(Fails(client_.Groups("m", go_on, {}, stop).status(), kCancelled, "enough"));
  EXPECT_EQ(client_.Groups("m").value().at(0).ids.size(), twins.size());
}

}  // namespace
}  // namespace engram
