#include "search/search.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <deque>
#include <set>

#include "search/scan/scan.h"
#include "support/instruction_sets.h"
#include "support/naive_memory.h"
#include "support/random_keys.h"

namespace engram::bits {
namespace {

void AppendWords(const std::string& text, std::string_view set, Buffer<uint64_t>& words) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (i % 64 == 0) words.push_back(0);
    if (set.find(text[i]) != std::string_view::npos) words.back() |= uint64_t{1} << (i % 64);
  }
}

// Tables of the given sizes, and the same items in the naive memory. An id is "table/slot".
class Fixture {
 public:
  Fixture(const Layout& layout, Shape shape, const std::vector<size_t>& sizes)
      : layout_(layout), random_(layout.key_bits * 31 + sizes[0], layout.key_bits, shape) {
    if (layout.unknown) naive_.unknown = Name(*layout.unknown);
    for (const size_t size : sizes) {
      Buffer<uint64_t> rows;
      SlotSet& allowed = allowed_.emplace_back(size, true);
      for (size_t slot = 0; slot < size; ++slot) {
        naive::Item item{Id(tables_.size(), slot), random_.Key(),
                         random_.Uniform(layout.value_bits)};
        if (layout.unknown) item.key = random_.Hidden(item.key, random_.Below(layout.key_bits));
        AppendWords(item.key, "1", rows);
        AppendWords(item.value, "1", rows);
        if (layout.unknown) AppendWords(item.key, "01", rows);
        if (slot % 7 == 3) {
          allowed.Erase(slot);
        } else {
          naive_.items.push_back(std::move(item));
        }
      }
      views_.push_back({&tables_.emplace_back(layout, std::move(rows)), &allowed});
    }
  }

  // Compares searches of every kind with the naive memory: in a batch, and one cue at a time.
  void Check(size_t cues_per_kind) {
    const int width = static_cast<int>(layout_.key_bits);
    for (const naive::Question& kind : std::vector<naive::Question>{{},
                                                                    {.top = 7},
                                                                    {.radius = width / 9},
                                                                    {.top = 3, .radius = width / 3},
                                                                    {.radius = 0}}) {
      const Wanted wanted{.top = kind.top.value_or(kind.radius ? Wanted::kAll : 1),
                          .radius = kind.radius.value_or(Wanted::kAnyDistance)};
      std::vector<Cue> cues;
      std::vector<naive::Answer> expected;
      for (size_t i = 0; i < cues_per_kind; ++i) {
        const naive::Question question = Ask(kind, i);
        cues.push_back({Bits(question.key), Bits(question.value)});
        expected.push_back(naive_.Complete(question));
      }
      OnEachInstructionSet([&] {
        std::vector<Found> together(cues.size());
        ASSERT_TRUE(Search(layout_, views_, cues, wanted, together));
        for (size_t i = 0; i < cues.size(); ++i) {
          Found alone;
          ASSERT_TRUE(Search(layout_, views_, {&cues[i], 1}, wanted, {&alone, 1}));
          ExpectAnswer(together[i], expected[i]);
          ExpectAnswer(alone, expected[i]);
        }
      });
    }
  }

  RandomKeys& random() { return random_; }
  const naive::Memory& naive() const { return naive_; }
  const std::vector<TableView>& views() const { return views_; }
  static std::string Id(size_t table, size_t slot) {
    return std::to_string(table) + "/" + std::to_string(slot);
  }

 private:
  naive::Question Ask(naive::Question question, size_t turn) {
    const naive::Item& item = naive_.items[random_.Below(naive_.items.size())];
    const size_t width = layout_.key_bits;
    std::string key = item.key;
    std::replace(key.begin(), key.end(), '?', '1');
    question.key =
        turn % 3 == 2 ? random_.Uniform(width) : random_.Flipped(key, random_.Below(1 + width / 8));
    if (turn % 4 == 1)
      question.key = random_.Hidden(question.key, turn % 8 == 1 ? width / 20 : width);
    if (question.key[0] == '?') question.key[0] = '0';
    if (layout_.value_bits != 0 && turn % 2 == 0) {
      question.value = random_.Hidden(random_.Flipped(item.value, turn % 3), turn % 4);
      if (question.value[0] == '?') question.value[0] = '0';
      if (turn % 4 == 0) question.key.clear();
    }
    return question;
  }

  void ExpectAnswer(const Found& found, const naive::Answer& expected) const {
    std::vector<std::pair<std::string, int>> matches;
    for (const Hit& hit : found.hits) {
      matches.emplace_back(Id(hit.place.table, hit.place.slot), hit.distance);
    }
    ASSERT_EQ(matches, expected.matches);
    ASSERT_EQ(!found.disagreement.empty(), expected.verdict == "ambiguous");
    if (found.disagreement.empty() || layout_.unknown) return;
    Buffer<uint64_t> blurred;
    AppendWords(expected.key, "?", blurred);
    AppendWords(expected.value, "?", blurred);
    EXPECT_EQ(found.disagreement, std::vector(blurred.begin(), blurred.end()));
  }

  Layout layout_;
  RandomKeys random_;
  naive::Memory naive_;
  std::deque<Table> tables_;
  std::deque<SlotSet> allowed_;
  std::vector<TableView> views_;
};

TEST(Transpose, PutsEachBitInItsSlice) {
  std::mt19937_64 random(1);
  std::vector<uint64_t> rows(kBlockItems * 3);
  std::generate(rows.begin(), rows.end(), random);
  OnEachInstructionSet([&] {
    for (const size_t count : {1, 63, 64, 65, 511, 512}) {
      Buffer<uint64_t> slices(130 * kSliceWords, ~uint64_t{0});
      TransposeBlock(rows.data(), 3, count, 130, slices.data());
      for (size_t bit = 0; bit < 130; ++bit) {
        for (size_t i = 0; i < kBlockItems; ++i) {
          ASSERT_EQ(slices[bit * kSliceWords + i / 64] >> (i % 64) & 1,
                    i < count ? rows[i * 3 + bit / 64] >> (bit % 64) & 1 : 0);
        }
      }
    }
  });
}

TEST(Search, AgreesWithBruteForceAtWidthsAroundEachBoundary) {
  for (const uint32_t width : {1,   2,   7,   15,  16,  17,  31,  32,  33,   63,   64,  65,
                               127, 128, 129, 255, 256, 511, 512, 513, 1023, 2047, 2048}) {
    SCOPED_TRACE(width);
    Fixture({width}, Shape::kUniform, {530}).Check(6);
  }
  for (const uint32_t width : {16383, 16384, 65536})
    Fixture({width}, Shape::kUniform, {40}).Check(3);
}

TEST(Search, AgreesWithBruteForceAtCountsAroundEachBoundary) {
  for (const size_t count :
       {1, 2, 32, 33, 63, 64, 65, 255, 256, 257, 511, 512, 513, 1024, 1025, 4095, 4096, 4097}) {
    SCOPED_TRACE(count);
    Fixture({100}, Shape::kUniform, {count}).Check(6);
  }
}

TEST(Search, AgreesWithBruteForceOnRealisticShapes) {
  for (const Shape shape :
       {Shape::kUniform, Shape::kClustered, Shape::kSparse, Shape::kDuplicates}) {
    for (const uint32_t width : {20, 64, 256}) {
      SCOPED_TRACE(testing::Message() << "shape " << static_cast<int>(shape) << " width " << width);
      Fixture({width}, shape, {20'000, 5000, 700, 3}).Check(8);
    }
  }
}

TEST(Search, AgreesWithBruteForceWhenThreadsShareOneCue) {
  Fixture({48}, Shape::kDuplicates, {700'000, 600}).Check(2);
}

TEST(Search, AgreesWithBruteForceOnValuesAndUnknownBits) {
  for (const Shape shape : {Shape::kUniform, Shape::kDuplicates}) {
    Fixture({70, 65}, shape, {6000, 100}).Check(12);
    for (const Unknown unknown : {Unknown::kWildcard, Unknown::kMissing}) {
      Fixture({70, 0, unknown}, shape, {3000, 20}).Check(12);
      Fixture({600, 9, unknown}, shape, {600}).Check(12);
    }
  }
}

TEST(Search, AgreesWithBruteForceOnMaskedKeysThatAreScannedInStripes) {
  for (const Unknown unknown : {Unknown::kWildcard, Unknown::kMissing}) {
    Fixture({3100, 0, unknown}, Shape::kClustered, {1100}).Check(4);
  }
}

TEST(Search, CountsDistancesUpToTheWholeWidth) {
  for (const uint32_t width : {127, 128, 511, 512, 2047, 2048}) {
    for (const char bit : {'0', '1'}) {
      Buffer<uint64_t> rows;
      for (int i = 0; i < 40; ++i) AppendWords(std::string(width, bit), "1", rows);
      const Table table({width}, std::move(rows));
      const SlotSet all(40, true);
      const TableView view{&table, &all};
      const Cue cue{Pattern(width, bit == '0' ? Bit::kOne : Bit::kZero)};
      OnEachInstructionSet([&] {
        for (const int32_t radius : {width - 1, width, width + 1}) {
          Found found;
          Search({width}, {&view, 1}, {&cue, 1}, {Wanted::kAll, radius}, {&found, 1});
          EXPECT_EQ(found.hits.size(), radius < static_cast<int32_t>(width) ? 0 : 40);
        }
      });
    }
  }
}

// With no limit on its cost, so that it cannot hand the work to the scan.
TEST(SubstringIndex, MissesNothingWithinTheRadius) {
  for (const uint32_t width : {16, 31, 32, 64, 100, 256, 1100}) {
    const Layout layout{width};
    Fixture fixture(layout, Shape::kClustered, {4500});
    const SubstringIndex& index = fixture.views()[0].table->index().value();
    for (int turn = 0; turn < 24; ++turn) {
      RandomKeys& random = fixture.random();
      const std::string key = random.Hidden(random.Key(), turn % 3 * width / 12);
      const int radius = static_cast<int>(random.Below(std::min<size_t>(width / 5, 150)));
      const naive::Answer expected = fixture.naive().Complete({.key = key, .radius = radius});
      OnEachInstructionSet([&] {
        std::vector<uint32_t> slots;
        ASSERT_TRUE(index.Search({layout, {layout, {Bits(key)}}}, radius, 1e12, slots));
        std::sort(slots.begin(), slots.end());
        for (const auto& [id, distance] : expected.matches) {
          ASSERT_TRUE(std::binary_search(slots.begin(), slots.end(), std::stoul(id.substr(2))))
              << "width " << width << " radius " << radius << " distance " << distance;
        }
      });
    }
  }
}

TEST(SubstringIndex, LooksAtFewItemsAndGivesUpOnFullBuckets) {
  const Layout layout{256};
  std::vector<uint32_t> slots;
  for (const Shape shape : {Shape::kUniform, Shape::kDuplicates}) {
    Fixture fixture(layout, shape, {20'000});
    const CueSubstrings cue(layout, {layout, {Bits(fixture.naive().items[0].key)}});
    const bool finished = fixture.views()[0].table->index()->Search(cue, 31, 5000, slots);
    EXPECT_EQ(finished, shape == Shape::kUniform);
    EXPECT_TRUE(!finished || slots.size() < 100);
  }
}

TEST(Search, GivesUpAtItsLimits) {
  Fixture fixture({64}, Shape::kUniform, {5000});
  const std::vector<Cue> cues(100, {Pattern(64)});
  std::vector<Found> found(cues.size());
  const Wanted all{Wanted::kAll, 64};
  EXPECT_FALSE(Search({64}, fixture.views(), cues, all, found, {.max_hits = 10'000}));
  EXPECT_FALSE(Search({64}, fixture.views(), cues, all, found, {[] { return true; }}));
  EXPECT_TRUE(Search({64}, fixture.views(), cues, all, found, {.max_hits = 500'000}));
}

}  // namespace
}  // namespace engram::bits
