// The measures with a score, and tables that are arranged for them, against naive loops.

#include "search/common/measure.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <optional>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "search/search.h"
#include "support/instruction_sets.h"
#include "support/random_keys.h"

namespace engram::bits {
namespace {

constexpr size_t kAll = Wanted::kAll;
constexpr Measure kScored[] = {Measure::kJaccard, Measure::kDice, Measure::kContainment};
constexpr Measure kArrangements[] = {Measure::kHamming, Measure::kJaccard};

double NaiveScore(Measure measure, int cue, int key, int shared) {
  const int above = measure == Measure::kDice ? 2 * shared : shared;
  const int below = measure == Measure::kDice      ? cue + key
                    : measure == Measure::kJaccard ? cue + key - shared
                                                   : cue;
  return shared == 0 ? 0 : static_cast<double>(above) / below;
}

// An item as one pattern sees it.
struct Seen {
  int cue = 0;
  int key = 0;
  int shared = 0;
  int distance = 0;
};

Seen See(const std::string& cue, const std::string& item, size_t key_bits) {
  Seen seen;
  for (size_t i = 0; i < cue.size(); ++i) {
    if (cue[i] == '?') continue;
    seen.distance += cue[i] != item[i];
    if (i >= key_bits) continue;
    seen.cue += cue[i] == '1';
    seen.key += item[i] == '1';
    seen.shared += cue[i] == '1' && item[i] == '1';
  }
  return seen;
}

// The distance or the negated score; the table and the slot; the variant; the distance.
using Answer = std::tuple<double, uint32_t, uint32_t, uint32_t, int>;

struct FixtureShape {
  Layout layout;
  double density = 0.1;
  std::vector<size_t> sizes;
  size_t allowed_in_100 = 85;
};

// Tables of keys that come in families, with repeats, empty keys and full ones among them. An item
// or a cue is the text of its key and then of its value.
class Fixture {
 public:
  explicit Fixture(const FixtureShape& shape)
      : layout_(shape.layout), density_(shape.density), random_(shape.sizes[0] + key_bits()) {
    for (int i = 0; i < 12; ++i) families_.push_back(Fresh());
    for (const size_t size : shape.sizes) {
      Buffer<uint64_t> rows(size * layout_.row_words(), 0);
      SlotSet& allowed = allowed_.emplace_back(size, false);
      for (uint32_t slot = 0; slot < size; ++slot) {
        std::string text = Key();
        while (text.size() < key_bits() + layout_.value_bits) text += "01"[Below(2)];
        for (size_t i = 0; i < text.size(); ++i) {
          const size_t bit = i < key_bits() ? i : 64 * layout_.key_words() + i - key_bits();
          if (text[i] == '1') rows[slot * layout_.row_words() + bit / 64] |= 1ULL << (bit % 64);
        }
        if (Below(100) >= shape.allowed_in_100) continue;
        allowed.Insert(slot);
        items_.push_back({{static_cast<uint32_t>(tables_.size()), slot}, text});
      }
      views_.push_back({&tables_.emplace_back(layout_, std::move(rows)), &allowed});
    }
  }

  // Asks that many cues by every measure in several ways: in a batch, and one at a time.
  void Check(size_t count, Wanted base = {}, bool only_older = false) {
    std::vector<Place> before;
    for (size_t i = 0; only_older && i < count; ++i) {
      const auto table = static_cast<uint32_t>(Below(tables_.size()));
      before.push_back({table, static_cast<uint32_t>(Below(tables_[table].size()))});
    }
    base.before = before;
    Ask(count * base.variants.given, /*with_values=*/false);
    for (const Measure measure : kScored) {
      base.measure = measure;
      for (const auto& [top, threshold] : std::vector<std::pair<size_t, double>>{
               {1, 0}, {10, 0}, {3, 0.5}, {kAll, 0.7}, {kAll, 2.0 / 3}, {kAll, 1}}) {
        base.top = top;
        base.threshold = threshold;
        Compare(base);
      }
    }
    if (layout_.value_bits != 0) Ask(count * base.variants.given, /*with_values=*/true);
    base.measure = Measure::kHamming;
    for (const auto& [top, radius] :
         std::vector<std::pair<size_t, int32_t>>{{5, Wanted::kAnyDistance}, {kAll, 0}, {kAll, 3}}) {
      base.top = top;
      base.radius = radius;
      Compare(base);
    }
  }

  const std::vector<TableView>& views() const { return views_; }

 private:
  struct Stored {
    Place place;
    std::string text;
  };

  size_t key_bits() const { return layout_.key_bits; }
  size_t Below(size_t n) { return random_() % n; }

  // Early bits are set more often than late ones.
  std::string Fresh() {
    std::string key(key_bits(), '0');
    const auto ones = static_cast<size_t>(density_ * static_cast<double>(key_bits()));
    for (size_t n = ones / 2 + Below(ones + 2); n > 0; --n) key[Below(1 + Below(key_bits()))] = '1';
    return key;
  }

  std::string Key() {
    if (Below(50) == 0) return std::string(key_bits(), "0001"[Below(4)]);
    if (Below(3) != 0) return Fresh();
    std::string key = families_[Below(families_.size())];
    for (size_t n = Below(2 + key_bits() / 8); n > 0; --n)
      key[Below(key_bits())] = "0001"[Below(4)];
    return key;
  }

  void Ask(size_t count, bool with_values) {
    cues_.clear();
    seen_.clear();
    for (size_t i = 0; i < count; ++i) {
      std::string text = i % 2 == 0 ? families_[Below(families_.size())] : Key();
      if (i % 8 == 7) text.assign(key_bits(), '0');
      const size_t hidden = i % 4 != 2 ? 0 : i % 8 == 2 ? 2 : key_bits();
      for (size_t n = 0; n < hidden; ++n) text[Below(key_bits())] = '?';
      if (with_values && i % 3 == 1) text.assign(key_bits(), '?');
      while (with_values && text.size() < key_bits() + layout_.value_bits) text += "01"[Below(2)];
      cues_.push_back({Bits(text.substr(0, key_bits())), Bits(text.substr(key_bits()))});
      std::vector<Seen>& seen = seen_.emplace_back();
      for (const Stored& item : items_) seen.push_back(See(text, item.text, key_bits()));
    }
  }

  // All that match, the best first.
  std::vector<Answer> Matches(const Wanted& wanted, size_t cue) const {
    std::vector<Answer> matches;
    for (size_t i = 0; i < items_.size(); ++i) {
      const Place place = items_[i].place;
      if (!wanted.before.empty() && place >= wanted.before[cue]) break;
      std::optional<Answer> best;
      for (uint32_t v = 0; v < wanted.variants.given; ++v) {
        const Seen& seen = seen_[cue * wanted.variants.given + v][i];
        const double score = NaiveScore(wanted.measure, seen.cue, seen.key, seen.shared);
        if (wanted.has_score() ? score == 0 || score < wanted.threshold
                               : seen.distance > wanted.radius) {
          continue;
        }
        const Answer answer{wanted.has_score() ? -score : seen.distance, place.table, place.slot, v,
                            seen.distance};
        if (!best || answer < *best) best = answer;
      }
      if (best) matches.push_back(*best);
    }
    return matches;
  }

  static void Expect(const Wanted& wanted, const Found& found, const std::vector<Answer>& best) {
    std::vector<Answer> answers;
    for (const Hit& hit : found.hits) {
      answers.emplace_back(wanted.has_score() ? -ScoreOf(hit.rank) : hit.distance, hit.place.table,
                           hit.place.slot, hit.variant, hit.distance);
    }
    ASSERT_EQ(answers.size(), std::min(wanted.top, best.size()));
    if (wanted.any_will_do) {
      ASSERT_TRUE(std::includes(best.begin(), best.end(), answers.begin(), answers.end()));
      return;
    }
    ASSERT_EQ(answers, std::vector(best.begin(), best.begin() + answers.size()));
    const bool tied = best.size() > 1 && std::get<0>(best[0]) == std::get<0>(best[1]);
    ASSERT_EQ(!found.disagreement.empty(), tied);
  }

  void Compare(const Wanted& wanted) {
    SCOPED_TRACE(testing::Message() << Name(wanted.measure) << " top " << wanted.top
                                    << " threshold " << wanted.threshold << " radius "
                                    << wanted.radius << " arranged for " << Name(layout_.measure));
    const size_t given = wanted.variants.given;
    std::vector<std::vector<Answer>> expected(cues_.size() / given);
    for (size_t i = 0; i < expected.size(); ++i) {
      std::vector<Answer>& all = expected[i] = Matches(wanted, i);
      const size_t kept =
          wanted.any_will_do || wanted.top >= all.size() ? all.size() : wanted.top + 1;
      std::partial_sort(all.begin(), all.begin() + kept, all.end());
      all.resize(kept);
    }
    OnEachInstructionSet([&] {
      std::vector<Found> together(expected.size());
      ASSERT_TRUE(Search(layout_, views_, cues_, wanted, together));
      for (size_t i = 0; i < expected.size(); ++i) {
        Wanted own = wanted;
        if (!own.before.empty()) own.before = own.before.subspan(i, 1);
        Found alone;
        ASSERT_TRUE(Search(layout_, views_, {&cues_[i * given], given}, own, {&alone, 1}));
        Expect(wanted, together[i], expected[i]);
        Expect(wanted, alone, expected[i]);
      }
    });
  }

  Layout layout_;
  double density_;
  std::mt19937_64 random_;
  std::vector<std::string> families_;
  std::vector<Stored> items_;  // those that are allowed
  std::deque<Table> tables_;
  std::deque<SlotSet> allowed_;
  std::vector<TableView> views_;
  std::vector<Cue> cues_;
  std::vector<std::vector<Seen>> seen_;  // by cue and item
};

TEST(LeastShared, IsExactlyWhatEachQuotientNeeds) {
  for (const Measure measure : kScored) {
    for (const int cue : {1, 2, 3, 7, 10, 47, 100, 65535}) {
      for (const int key : {1, 3, 10, 49, 130, 65536}) {
        const int most = std::min(cue, key);
        for (int shared = 1; shared <= most; shared += 1 + most / 200) {
          const double score = NaiveScore(measure, cue, key, shared);
          ASSERT_EQ(Score(measure, cue, key, shared), score);
          ASSERT_EQ(LeastShared::ForScore(measure, cue, score)(key), shared);
          const int distance = cue + key - 2 * shared;
          ASSERT_EQ(LeastShared::ForDistance(cue, distance)(key), shared);
          ASSERT_GT(LeastShared::ForDistance(cue, distance - 1)(key), shared);
        }
      }
    }
  }
}

TEST(Measures, AgreeWithBruteForceAtWidthsAroundEachBoundary) {
  for (const Measure measure : kArrangements) {
    for (const uint32_t width : {1, 2, 7, 63, 64, 65, 166, 512, 2048}) {
      for (const double density : {0.03, 0.8}) {
        SCOPED_TRACE(testing::Message() << "width " << width << " density " << density);
        Fixture({{.key_bits = width, .measure = measure}, density, {530}}).Check(8);
      }
    }
    Fixture({{.key_bits = 65536, .measure = measure}, 0.5, {40}}).Check(3);
  }
}

TEST(Measures, AgreeWithBruteForceAtCountsAroundEachBoundary) {
  for (const Measure measure : kArrangements) {
    for (const size_t count : {1, 32, 33, 511, 512, 513, 3584, 4096, 4097, 16385}) {
      SCOPED_TRACE(count);
      Fixture({{.key_bits = 100, .measure = measure}, 0.15, {count}}).Check(4);
    }
  }
  for (const size_t count : {Slices::kChunkItems, Slices::kChunkItems + 1}) {
    Fixture({{.key_bits = 70, .measure = Measure::kDice}, 0.2, {count}}).Check(3);
  }
}

TEST(Measures, CountAKeyOfNothingButOnesAtTheGreatestWidth) {
  for (const Measure measure : kArrangements) {
    const Layout layout{.key_bits = 65536, .measure = measure};
    const Table table(layout, Buffer<uint64_t>(40 * layout.row_words(), ~uint64_t{0}));
    const SlotSet all(40, true);
    const TableView view{&table, &all};
    const Cue cue{Pattern(65536, Bit::kOne)};
    Found found;
    Search(layout, {&view, 1}, {&cue, 1}, {.top = kAll, .measure = Measure::kJaccard}, {&found, 1});
    ASSERT_EQ(found.hits.size(), 40);
    EXPECT_EQ(found.hits.back(), (Hit{RankOfScore(1), {0, 39}}));
  }
}

TEST(Measures, CountOnlyOlderItemsWhenAsked) {
  for (const Measure measure : kArrangements) {
    Fixture({{.key_bits = 64, .measure = measure}, 0.2, {70'000, 600, 5}})
        .Check(6, {}, /*only_older=*/true);
  }
}

TEST(Measures, CountOnlyAllowedItemsHoweverFew) {
  for (const Measure measure : kArrangements) {
    Fixture({{.key_bits = 90, .measure = measure}, 0.2, {3000, 20}, 0}).Check(2);
    Fixture({{.key_bits = 90, .measure = measure}, 0.2, {3000, 100, 90}, 1}).Check(8);
  }
}

TEST(Measures, TakeTheBestVariant) {
  for (const Measure measure : kArrangements) {
    Fixture({{.key_bits = 128, .measure = measure}, 0.1, {5000, 600, 7}})
        .Check(4, {.variants = {.given = 3}});
  }
}

TEST(Measures, StopAtAnyMatchesWhenAnyWillDo) {
  for (const Measure measure : kArrangements) {
    Fixture({{.key_bits = 128, .measure = measure}, 0.1, {2000, 7}})
        .Check(4, {.ties = false, .any_will_do = true});
  }
}

TEST(Measures, LeaveValuesToHammingDistance) {
  Fixture({{.key_bits = 70, .value_bits = 9, .measure = Measure::kJaccard}, 0.2, {2000, 20}})
      .Check(9);
}

// Many dense cues keep to a few blocks at a time.
TEST(Measures, AgreeWithBruteForceInALargeDenseBatch) {
  Fixture({{.key_bits = 1024, .measure = Measure::kDice}, 0.9, {2600}}).Check(40);
}

// One cue's scan is shared among threads, and whole chunks of the table are deleted.
TEST(Measures, FindTheFewThatAreLeftInALargeTable) {
  const Layout layout{.key_bits = 64, .measure = Measure::kJaccard};
  constexpr uint32_t kCount = 900'000;
  Buffer<uint64_t> rows(kCount);
  std::generate(rows.begin(), rows.end(), std::mt19937_64(1));
  SlotSet allowed(kCount, false);
  std::vector<std::pair<double, uint32_t>> expected;
  for (uint32_t slot = 0; slot < kCount; ++slot) {
    if (slot / 70'000 % 2 == 0 && slot % 400'000 != 32'768) continue;
    allowed.Insert(slot);
    const int shared = std::popcount(rows[slot] >> 8);
    expected.emplace_back(-NaiveScore(Measure::kJaccard, 56, std::popcount(rows[slot]), shared),
                          slot);
  }
  std::partial_sort(expected.begin(), expected.begin() + 500, expected.end());
  expected.resize(500);
  const Table table(layout, std::move(rows));
  const TableView view{&table, &allowed};
  const uint64_t word = ~uint64_t{0} << 8;
  const Cue cue{Pattern::FromWords(64, &word)};
  Found found;
  ASSERT_TRUE(
      Search(layout, {&view, 1}, {&cue, 1}, {.top = 500, .measure = layout.measure}, {&found, 1}));
  std::vector<std::pair<double, uint32_t>> answers;
  for (const Hit& hit : found.hits) answers.emplace_back(-ScoreOf(hit.rank), hit.place.slot);
  EXPECT_EQ(answers, expected);
}

TEST(Measures, GiveUpAtTheirLimits) {
  const Layout layout{.key_bits = 64, .measure = Measure::kJaccard};
  const Fixture fixture({layout, 0.5, {5000}});
  const std::vector<Cue> cues(100, {Pattern(64, Bit::kOne)});
  std::vector<Found> found(cues.size());
  const Wanted all{.top = kAll, .measure = Measure::kDice};
  EXPECT_FALSE(Search(layout, fixture.views(), cues, all, found, {.max_hits = 10'000}));
  EXPECT_FALSE(Search(layout, fixture.views(), cues, all, found, {[] { return true; }}));
  EXPECT_TRUE(Search(layout, fixture.views(), cues, all, found, {.max_hits = 500'000}));
}

TEST(Table, TakesNoMoreRamThanItSays) {
  for (const Measure measure : kArrangements) {
    for (const uint32_t width : {1, 166, 2048}) {
      for (const size_t count : {1, 33, 513, 3585, 4095}) {
        const Layout layout{.key_bits = width, .measure = measure};
        const Table table(layout, Buffer<uint64_t>(count * layout.row_words(), 0));
        EXPECT_LE(table.bytes(), Table::BytesFor(layout, count)) << width << " " << count;
      }
    }
  }
}

}  // namespace
}  // namespace engram::bits
