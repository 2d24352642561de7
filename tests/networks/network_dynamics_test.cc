// Recall and Complete, with every option, against the naive networks.

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "networks/naive_network.h"

namespace engram::networks {
namespace {

struct Shape {
  MemorySpec spec;
  size_t items;
};

std::vector<Shape> Shapes() {
  const auto shape = [](Model model, uint32_t n, uint32_t m, size_t items, bool binary = false) {
    MemorySpec spec{.model = model, .key_bits = n, .value_bits = m};
    if (binary) spec.coding = Coding::kBinary;
    return Shape{spec, items};
  };
  using enum Model;
  return {shape(kHebb, 1, 0, 1),          shape(kHebb, 7, 0, 2),
          shape(kHebb, 64, 0, 6),         shape(kHebb, 131, 0, 65),
          shape(kHebb, 577, 0, 40),       shape(kHebb, 21, 0, 200),
          shape(kHebb, 6, 9, 4),          shape(kHebb, 65, 513, 10),
          shape(kHebb, 151, 170, 600),    shape(kHebb, 5, 300, 130),
          shape(kHebb, 77, 0, 9, true),   shape(kHebb, 9, 0, 70, true),
          shape(kHebb, 70, 33, 12, true), shape(kHebb, 13, 5, 100, true),
          shape(kDelta, 1, 0, 1),         shape(kDelta, 8, 0, 3),
          shape(kDelta, 9, 0, 30),        shape(kDelta, 67, 0, 40),
          shape(kDelta, 259, 0, 100),     shape(kDelta, 6, 5, 4),
          shape(kDelta, 45, 263, 33),     shape(kDelta, 31, 17, 50),
          shape(kDelta, 259, 0, 8),       shape(kDelta, 131, 263, 5),
          shape(kWillshaw, 7, 0, 2),      shape(kWillshaw, 515, 0, 60),
          shape(kWillshaw, 4161, 65, 30), shape(kWillshaw, 63, 1025, 40)};
}

std::string AnyPattern(const MemorySpec& spec, size_t width, Dice& dice) {
  const bool sparse = spec.model == Model::kWillshaw || spec.coding == Coding::kBinary;
  return sparse ? dice.Sparse(width, 1 + dice.Below(4)) : dice.Dense(width);
}

std::string Damaged(const std::string& text, Dice& dice) {
  std::string cue = dice.Flipped(text, dice.Below(2) * dice.Below(text.size() / 2 + 1));
  const size_t hidden = dice.Below(2) * dice.Below(text.size() + 1);
  return dice.Turned(dice.Turned(cue, hidden, '0', '?'), hidden, '1', '?');
}

Question AnyQuestion(Dice& dice) {
  Question question{dice.Below(3) == 0 ? QueryCall::kRecall : QueryCall::kComplete};
  QueryOptions& options = question.options;
  options.explain = true;
  if (dice.Below(2) == 0) options.tie = static_cast<Tie>(1 + dice.Below(4));
  if (dice.Below(2) == 0) options.diagonal = dice.Below(11) / 10.0;
  if (question.call == QueryCall::kRecall) return question;
  if (dice.Below(2) == 0) options.update = static_cast<Update>(1 + dice.Below(2));
  if (dice.Below(2) == 0) options.max_steps = 1 + dice.Below(4);
  options.clamp = dice.Below(3) == 0;
  return question;
}

void ExpectSame(const Output& got, const Output& want) {
  ASSERT_EQ(got.key.ToString(), want.key.ToString());
  ASSERT_EQ(got.value.ToString(), want.value.ToString());
  ASSERT_EQ(got.steps, want.steps);
  ASSERT_EQ(got.stop, want.stop);
  ASSERT_EQ(got.trace.size(), want.trace.size());
  for (size_t s = 0; s < want.trace.size(); ++s) {
    const Step& step = got.trace[s];
    ASSERT_EQ(step.layer, want.trace[s].layer);
    ASSERT_EQ(step.state, want.trace[s].state);
    ASSERT_NEAR(step.energy, want.trace[s].energy, 1e-6);
    ASSERT_EQ(step.net_inputs.size(), want.trace[s].net_inputs.size());
    for (size_t j = 0; j < step.net_inputs.size(); ++j) {
      ASSERT_NEAR(step.net_inputs[j], want.trace[s].net_inputs[j], 1e-8) << s << ' ' << j;
    }
  }
}

TEST(NetworkDynamics, AgreeWithTheNaiveNetworksOnEveryInstructionSet) {
  Dice dice(1);
  for (const auto& [spec, count] : Shapes()) {
    SCOPED_TRACE(testing::Message() << Name(spec.model) << ' ' << spec.key_bits << 'x'
                                    << spec.value_bits << ", " << count << " items");
    std::vector<Pair> items(count);
    for (Pair& item : items) {
      item = {AnyPattern(spec, spec.key_bits, dice), AnyPattern(spec, spec.value_bits, dice)};
    }
    const NaiveNetwork naive(spec, items);
    std::vector<Subject> subjects;
    const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
    for (const int64_t target : targets) {
      hwy::SetSupportedTargetsForTest(target);
      subjects.emplace_back(spec, items);
    }
    for (int asked = 0; asked < 16;) {
      const Question question = AnyQuestion(dice);
      const bool completes = question.call == QueryCall::kComplete;
      if (!CheckQuery(subjects[0].spec(), question.call, question.options).ok()) continue;
      if (completes && spec.model == Model::kWillshaw) continue;
      ++asked;
      std::vector<Pair> cues(3);
      std::vector<Output> wanted;
      for (Pair& cue : cues) {
        const Pair& item = items[dice.Below(count)];
        const size_t sides = completes && spec.hetero() ? 1 + dice.Below(3) : 1;
        if ((sides & 1) != 0) cue.key = Damaged(item.key, dice);
        if ((sides & 2) != 0) cue.value = Damaged(item.value, dice);
        wanted.push_back(naive.Ask(question, cue));
      }
      for (size_t t = 0; t < targets.size(); ++t) {
        SCOPED_TRACE(hwy::TargetName(targets[t]));
        hwy::SetSupportedTargetsForTest(targets[t]);
        const std::vector<Output> outputs = subjects[t].Ask(question, cues);
        for (size_t i = 0; i < cues.size(); ++i) {
          ASSERT_NO_FATAL_FAILURE(ExpectSame(outputs[i], wanted[i])) << cues[i].key;
        }
      }
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST(NetworkDynamics, ABatchAnswersAsItsCuesDoAlone) {
  Dice dice(2);
  for (const Model model : {Model::kHebb, Model::kDelta, Model::kWillshaw}) {
    for (const uint32_t value_bits : {0, 90}) {
      const MemorySpec spec{.model = model, .key_bits = 300, .value_bits = value_bits};
      std::vector<Pair> items(30);
      for (Pair& item : items)
        item = {AnyPattern(spec, 300, dice), AnyPattern(spec, value_bits, dice)};
      const Subject subject(spec, items);
      std::vector<Pair> cues(200);
      for (Pair& cue : cues) cue.key = Damaged(items[dice.Below(30)].key, dice);
      for (const QueryCall call : {QueryCall::kRecall, QueryCall::kComplete}) {
        const std::vector<Output> outputs = subject.Ask({call}, cues);
        for (size_t i = 0; i < cues.size(); ++i) {
          ASSERT_TRUE(outputs[i].trace.empty());
          ASSERT_NO_FATAL_FAILURE(ExpectSame(outputs[i], subject.Ask({call}, {cues[i]})[0]));
        }
      }
    }
  }
}

// Wide enough that the sums of one cue are split among threads.
TEST(NetworkDynamics, OneLargeCueIsRecalled) {
  Dice dice(3);
  std::vector<Pair> items(500);
  for (Pair& item : items) item.key = dice.Dense(65535);
  const Subject subject({.model = Model::kHebb, .key_bits = 65535}, items);
  for (const QueryCall call : {QueryCall::kRecall, QueryCall::kComplete}) {
    EXPECT_EQ(subject.Ask({call}, {{dice.Flipped(items[499].key, 6000)}})[0].key,
              PatternOf(items[499].key));
  }
}

TEST(NetworkDynamics, SynchronousUpdatesCanCycle) {
  const Subject subject({.model = Model::kHebb, .key_bits = 2}, {{"10"}});
  const Output output = subject.Ask({QueryCall::kComplete, {.update = Update::kSync}}, {{"11"}})[0];
  EXPECT_EQ(output.stop, Stop::kCycle);
  EXPECT_EQ(output.steps, 2);
  EXPECT_EQ(subject.Ask({QueryCall::kComplete}, {{"11"}})[0].key.ToString(), "01");
}

TEST(NetworkDynamics, NothingToGoOnOrCancelledGivesNoOutput) {
  for (const Model model : {Model::kHebb, Model::kDelta, Model::kWillshaw}) {
    const MemorySpec spec{.model = model, .key_bits = 4};
    const Subject subject(spec, {{"1100"}});
    for (const QueryCall call : {QueryCall::kRecall, QueryCall::kComplete}) {
      EXPECT_TRUE(Subject(spec).Ask({call}, {{"1100"}})[0].key.empty());
      EXPECT_TRUE(subject.Ask({call}, {{"????"}})[0].key.empty());
      EXPECT_EQ(subject.Ask({call}, {{"00??"}})[0].key.empty(), model == Model::kWillshaw);
      EXPECT_TRUE(subject.Ask({call, {}, [] { return true; }}, {{"1100"}})[0].key.empty());
    }
  }
}

TEST(NetworkDynamics, WhatAModelLacksIsRefusedByName) {
  const auto refuses = [](const MemorySpec& spec, const Question& question, const char* word) {
    const absl::Status status = CheckQuery(spec, question.call, question.options);
    return absl::IsInvalidArgument(status) && status.message().find(word) != std::string::npos;
  };
  const MemorySpec willshaw{.model = Model::kWillshaw, .key_bits = 8};
  EXPECT_TRUE(refuses(willshaw, {QueryCall::kRecall, {.tie = Tie::kLow}}, "tie"));
  EXPECT_TRUE(refuses(willshaw, {QueryCall::kRecall, {.diagonal = 1}}, "diagonal"));
  EXPECT_TRUE(refuses(willshaw, {QueryCall::kComplete, {.update = Update::kSync}}, "update"));
  for (const Model model : {Model::kHebb, Model::kDelta}) {
    const MemorySpec hetero{.model = model, .key_bits = 8, .value_bits = 4096};
    EXPECT_TRUE(refuses(hetero, {QueryCall::kRecall, {.tie = Tie::kKeep}}, "tie"));
    EXPECT_TRUE(refuses(hetero, {QueryCall::kComplete, {.diagonal = 1}}, "diagonal"));
    EXPECT_TRUE(refuses(hetero, {QueryCall::kComplete, {.update = Update::kSync}}, "update"));
    EXPECT_TRUE(
        refuses(hetero, {QueryCall::kComplete, {.explain = true, .max_steps = 2049}}, "max_steps"));
  }
  EXPECT_TRUE(refuses({.model = Model::kHebb, .key_bits = 8, .coding = Coding::kBinary},
                      {QueryCall::kComplete}, "Complete"));
}

}  // namespace
}  // namespace engram::networks
