// The weights: what the learning rules give, whatever the history of stores and deletes.

#include <gtest/gtest.h>

#include <cmath>

#include "networks/naive_network.h"

namespace engram::networks {
namespace {

double Gap(const Table& a, const Table& b) {
  double gap = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < a[i].size(); ++j) {
      if (std::isnan(a[i][j])) return INFINITY;
      gap = std::max(gap, std::abs(a[i][j] - b[i][j]));
    }
  }
  return gap;
}

int Sign(char bit) { return bit == '1' ? 1 : -1; }

std::vector<Pair> RandomItems(size_t count, size_t key_bits, size_t value_bits, Dice& dice) {
  std::vector<Pair> items(count);
  for (Pair& item : items) item = {dice.Dense(key_bits), dice.Dense(value_bits)};
  return items;
}

TEST(NetworkLearning, HebbsRuleGivesTheOuterProduct) {
  Dice dice(1);
  for (const size_t count : {5, 3000}) {
    const MemorySpec spec{.model = Model::kHebb, .key_bits = 37, .value_bits = 11};
    const std::vector<Pair> items = RandomItems(count, 37, 11, dice);
    Table w(37, std::vector<double>(11));
    for (const Pair& item : items) {
      for (size_t i = 0; i < 37; ++i) {
        for (size_t j = 0; j < 11; ++j) w[i][j] += item.key[i] == item.value[j] ? 1 : -1;
      }
    }
    EXPECT_EQ(w, NaiveNetwork(spec, items).weights());
    EXPECT_EQ(w, Subject(spec, items).Weights());
  }
}

// Δw = rate * x * (t - y), applied after each item, or summed over a pass through them all.
Table WidrowHoff(const std::vector<Pair>& items, bool after_each, int passes) {
  const size_t n = items[0].key.size();
  const size_t m = items[0].value.size();
  const double rate = 1.0 / (n * (after_each ? 1 : items.size()));
  Table w(n, std::vector<double>(m));
  for (int pass = 0; pass < passes; ++pass) {
    const Table before = w;
    for (const Pair& item : items) {
      for (size_t j = 0; j < m; ++j) {
        double error = Sign(item.value[j]);
        for (size_t i = 0; i < n; ++i) error -= Sign(item.key[i]) * (after_each ? w : before)[i][j];
        for (size_t i = 0; i < n; ++i) w[i][j] += rate * Sign(item.key[i]) * error;
      }
    }
  }
  return w;
}

TEST(NetworkLearning, WidrowHoffConvergesToDeltasWeights) {
  Dice dice(2);
  const MemorySpec spec{.model = Model::kDelta, .key_bits = 13, .value_bits = 3};
  std::vector<Pair> items = RandomItems(5, 13, 3, dice);
  EXPECT_LT(Gap(WidrowHoff(items, true, 2000), Subject(spec, items).Weights()), 1e-9);

  items.push_back({dice.Flipped(items[0].key, 13), dice.Flipped(items[0].value, 3)});  // dependent
  EXPECT_LT(Gap(WidrowHoff(items, true, 2000), Subject(spec, items).Weights()), 1e-9);

  items.push_back({items[1].key, dice.Flipped(items[1].value, 2)});  // contradictory
  EXPECT_LT(Gap(WidrowHoff(items, false, 4000), Subject(spec, items).Weights()), 1e-9);

  items = RandomItems(100, 13, 3, dice);  // far more than can be fitted
  EXPECT_LT(Gap(WidrowHoff(items, false, 2000), Subject(spec, items).Weights()), 1e-9);
}

TEST(NetworkLearning, WeightsDependOnlyOnTheItemsThatRemain) {
  Dice dice(3);
  const auto check = [&](const MemorySpec& spec) {
    SCOPED_TRACE(testing::Message() << Name(spec.model) << ' ' << spec.value_bits);
    const auto any = [&](size_t width) {
      return spec.model == Model::kWillshaw ? dice.Sparse(width, dice.Below(3)) : dice.Dense(width);
    };
    Subject subject(spec);
    for (int round = 0; round < 60; ++round) {
      const std::vector<Pair>& items = subject.items();
      const size_t most = dice.Below(4) == 0 ? 250 : 3;
      std::vector<Pair> added(dice.Below(most));
      for (Pair& item : added) {
        const bool again = !items.empty() && dice.Below(4) == 0;
        item = {again ? items[dice.Below(items.size())].key : any(spec.key_bits),
                any(spec.value_bits)};
      }
      std::vector<size_t> doomed(std::min(items.size(), dice.Below(2) * dice.Below(3 * most)));
      for (size_t i = 0; i < doomed.size(); ++i) doomed[i] = dice.Below(items.size() - i);

      const Subject snapshot = subject;
      const Table before = snapshot.Weights();
      subject.Apply(added, doomed);
      ASSERT_EQ(snapshot.Weights(), before);
      ASSERT_LE(Gap(subject.Weights(), NaiveNetwork(spec, items).weights()),
                spec.model == Model::kDelta ? 1e-9 : 0);
      ASSERT_LE(subject.network().bytes(), NetworkBytes(spec, items.size()));

      const Subject fresh(spec, {items.rbegin(), items.rend()});
      ASSERT_EQ(subject.network().load().load, fresh.network().load().load);
      ASSERT_EQ(subject.network().load().capacity, fresh.network().load().capacity);
      const Question question{spec.coding ? QueryCall::kRecall : QueryCall::kComplete};
      const std::vector<Pair> cues = {{any(spec.key_bits)}, {"", any(spec.value_bits)}};
      for (size_t i = 0; i < cues.size(); ++i) {
        ASSERT_EQ(subject.Ask(question, cues)[i].key, fresh.Ask(question, cues)[i].key);
      }
    }
  };
  for (const uint32_t value_bits : {0, 35}) {
    for (const Model model : {Model::kHebb, Model::kDelta, Model::kWillshaw}) {
      check({.model = model, .key_bits = 67, .value_bits = value_bits});
    }
    check({.model = Model::kHebb,
           .key_bits = 29,
           .value_bits = value_bits,
           .coding = Coding::kBinary});
  }
}

TEST(NetworkLearning, WideNetworksWithFewItemsAreSmall) {
  for (const Model model : {Model::kHebb, Model::kDelta}) {
    EXPECT_LT(NetworkBytes({.model = model, .key_bits = 65536}, 100), size_t{1} << 30);
  }
  // The capacity of the widest Hopfield network.
  EXPECT_LT(NetworkBytes({.model = Model::kHebb, .key_bits = 65536}, 9044), size_t{1} << 30);
}

TEST(NetworkLearning, DeltaIsRightWhileItsRankIsLowAndAfter) {
  Dice dice(6);
  for (const uint32_t value_bits : {0, 333}) {
    const MemorySpec spec{.model = Model::kDelta, .key_bits = 401, .value_bits = value_bits};
    Subject subject(spec);
    for (int i = 0; i < 9; ++i) {
      std::vector<Pair> added = RandomItems(1 + i % 3, 401, value_bits, dice);
      if (i % 2 == 1) added[0].key = subject.items()[0].key;
      subject.Apply(added);
      ASSERT_LT(Gap(subject.Weights(), NaiveNetwork(spec, subject.items()).weights()), 1e-9);
      ASSERT_LE(subject.network().bytes(), NetworkBytes(spec, subject.items().size()));
    }
  }
}

// The weights are at their largest and least well conditioned as the items pass the width.
TEST(NetworkLearning, DeltaDoesNotDriftOverSingleStores) {
  Dice dice(4);
  const MemorySpec spec{.model = Model::kDelta, .key_bits = 96, .value_bits = 9};
  Subject subject(spec);
  for (const Pair& item : RandomItems(2000, 96, 9, dice)) {
    subject.Apply({item});
    const size_t count = subject.items().size();
    if (count == 95 || count == 96 || count == 97 || count == 2000) {
      EXPECT_LT(Gap(subject.Weights(), NaiveNetwork(spec, subject.items()).weights()), 1e-9);
    }
  }
}

// Like images: near one another, with bits that never vary and bits that copy others.
TEST(NetworkLearning, DeltaFindsTheRankOfCorrelatedKeys) {
  Dice dice(5);
  const std::string base = dice.Dense(60);
  for (const uint32_t value_bits : {0, 7}) {
    for (const size_t count : {50, 250, 5000}) {
      const MemorySpec spec{.model = Model::kDelta, .key_bits = 130, .value_bits = value_bits};
      std::vector<Pair> items(count);
      for (Pair& item : items) {
        const std::string half = dice.Flipped(base, 2);
        item = {half + "0000011111", dice.Dense(value_bits)};
        item.key += half;
      }
      EXPECT_LT(Gap(Subject(spec, items).Weights(), NaiveNetwork(spec, items).weights()), 1e-9);
    }
  }
}

}  // namespace
}  // namespace engram::networks
