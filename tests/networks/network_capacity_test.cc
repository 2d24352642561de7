// How much the networks hold and mend, beside the theory.

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "networks/network_fixture.h"

namespace engram::networks {
namespace {

std::vector<Pair> Items(size_t count, const std::function<Pair()>& make) {
  std::vector<Pair> items(count);
  std::ranges::generate(items, make);
  return items;
}

// The share of the first 2,000 items that Complete gives back exactly from their damaged copies.
double Completed(const Subject& subject, const std::function<Pair(const Pair&)>& damage) {
  const std::vector<Pair>& items = subject.items();
  std::vector<Pair> cues(std::min<size_t>(items.size(), 2000));
  std::transform(items.begin(), items.begin() + cues.size(), cues.begin(), damage);
  const std::vector<Output> outputs = subject.Ask({QueryCall::kComplete}, cues);
  double right = 0;
  for (size_t i = 0; i < cues.size(); ++i) {
    right +=
        outputs[i].key.ToString() == items[i].key && outputs[i].value.ToString() == items[i].value;
  }
  printf("%.1f%% completed\n", 100 * right / cues.size());
  return right / cues.size();
}

TEST(NetworkCapacity, HopfieldRecallCollapsesNearItsCapacity) {
  Dice dice(1);
  constexpr size_t kBits = 4096;
  const auto retained = [&](double load) {
    const Subject subject({.model = Model::kHebb, .key_bits = kBits},
                          Items(load * kBits, [&] { return Pair{dice.Dense(kBits)}; }));
    EXPECT_NEAR(subject.network().load().load, load, 1e-3);
    EXPECT_EQ(subject.network().load().capacity, 0.138);
    const std::vector<Pair> cues(subject.items().begin(), subject.items().begin() + 100);
    const std::vector<Output> outputs = subject.Ask({QueryCall::kComplete}, cues);
    int near = 0;
    for (size_t i = 0; i < cues.size(); ++i) {
      size_t wrong = 0;
      const std::string key = outputs[i].key.ToString();
      for (size_t j = 0; j < kBits; ++j) wrong += key[j] != cues[i].key[j];
      near += wrong < kBits / 20;
    }
    return near;
  };
  EXPECT_GE(retained(0.125), 95);
  EXPECT_LE(retained(0.175), 5);
}

TEST(NetworkCapacity, DeltaCompletesHalfAsManyItemsAsBits) {
  Dice dice(2);
  const Subject subject({.model = Model::kDelta, .key_bits = 1024},
                        Items(512, [&] { return Pair{dice.Dense(1024)}; }));
  EXPECT_GE(Completed(subject, [&](const Pair& p) { return Pair{dice.Flipped(p.key, 102)}; }),
            0.95);
}

TEST(NetworkCapacity, WillshawFillAndFalseBitsFollowTheory) {
  Dice dice(3);
  constexpr size_t kItems = 20000;
  const Subject subject({.model = Model::kWillshaw, .key_bits = 1024, .value_bits = 1024},
                        Items(kItems, [&] {
                          return Pair{dice.Sparse(1024, 4), dice.Sparse(1024, 8)};
                        }));
  const double fill = 1 - std::pow(1 - 4.0 * 8 / (1024 * 1024), kItems);
  EXPECT_NEAR(subject.network().load().load, fill, 0.002);
  EXPECT_NEAR(subject.network().load().capacity, std::pow(1016, -0.25), 1e-12);
  const std::vector<Pair> cues(subject.items().begin(), subject.items().begin() + 1000);
  double false_bits = 0;
  for (const Output& output : subject.Ask({QueryCall::kRecall}, cues)) {
    false_bits += std::ranges::count(output.value.ToString(), '1') - 8;
  }
  // The power takes links as independent; uneven use of the units adds a few percent.
  EXPECT_NEAR(false_bits / (1000 * 1016) / std::pow(fill, 4), 1, 0.1);
}

TEST(NetworkCapacity, WillshawCompletesThroughMissingAndWrongBits) {
  Dice dice(4);
  for (const uint32_t value_bits : {0, 1024}) {
    const Subject subject({.model = Model::kWillshaw, .key_bits = 1024, .value_bits = value_bits},
                          Items(4000, [&] {
                            return Pair{dice.Sparse(1024, 10), dice.Sparse(value_bits, 10)};
                          }));
    const auto from_key = [&](size_t kept, size_t wrong) {
      return Completed(subject,
                       [&](const Pair& p) { return Pair{dice.Thinned(p.key, kept, wrong)}; });
    };
    EXPECT_GE(from_key(5, 0), 0.93);
    EXPECT_GE(from_key(10, 5), value_bits == 0 ? 0.99 : 0.94);
    EXPECT_GE(from_key(7, 3), 0.94);
    if (value_bits == 0) continue;
    EXPECT_GE(Completed(subject,
                        [&](const Pair& p) {
                          return Pair{"", dice.Thinned(p.value, 7, 3)};
                        }),
              0.94);
  }
}

TEST(NetworkCapacity, WillshawEchoesBetweenItsLayersAndHoldsClampedBits) {
  const Subject subject({.model = Model::kWillshaw, .key_bits = 8, .value_bits = 6},
                        {{"11100000", "110000"}, {"00111000", "001100"}});
  const auto complete = [&](const Pair& cue, const QueryOptions& options) {
    const Output output = subject.Ask({QueryCall::kComplete, options}, {cue})[0];
    return output.key.ToString() + ' ' + output.value.ToString();
  };
  EXPECT_EQ(complete({"11001000"}, {}), "11100000 110000");
  EXPECT_EQ(complete({"11001000"}, {.max_steps = 1}), "11001000 110000");
  EXPECT_EQ(complete({"", "000100"}, {}), "00111000 001100");
  EXPECT_EQ(complete({"??1?????", "0?????"}, {.clamp = true}), "00111000 001100");
  EXPECT_EQ(complete({"??1?????", "1?????"}, {.clamp = true}), "11100000 110000");
  EXPECT_EQ(complete({"00100000", "100000"}, {}), "11100000 110000");

  const Output traced = subject.Ask({QueryCall::kComplete, {.explain = true}}, {{"11001000"}})[0];
  ASSERT_EQ(traced.trace.size(), 3);
  EXPECT_EQ(traced.trace[0].net_inputs, (std::vector<double>{2, 2, 1, 1, 0, 0}));
  EXPECT_EQ(traced.trace[2].energy, -6);
}

TEST(NetworkCapacity, WillshawKeepsASmallItemThatOverlapsALargerOne) {
  const Subject subject({.model = Model::kWillshaw, .key_bits = 9}, {{"111000000"}, {"011111110"}});
  const auto complete = [&](const char* cue, bool clamp) {
    return subject.Ask({QueryCall::kComplete, {.clamp = clamp}}, {{cue}})[0].key.ToString();
  };
  EXPECT_EQ(complete("111000000", false), "111000000");
  EXPECT_EQ(complete("100000001", false), "111000000");
  EXPECT_EQ(complete("011000000", false), "011111110");
  EXPECT_EQ(complete("?1100000?", true), "111000000");
  EXPECT_EQ(complete("1???????1", true), "111000001");
}

}  // namespace
}  // namespace engram::networks
