#include "engine/models/exact.h"

#include <algorithm>
#include <utility>

#include "engram/status.h"

namespace engram::engine {
namespace {

// The winner's key or value, unknown where the items that tie with it disagree. `clamped`, unless
// it is empty, fills in what is then unknown.
Pattern Agreed(const bits::Layout& layout, bits::Row row, const bits::Found& found, Layer layer,
               const Pattern& clamped) {
  const bool key = layer == Layer::kKey;
  Pattern pattern = key ? layout.KeyPattern(row) : layout.ValuePattern(row);
  if (!found.disagreement.empty()) {
    const bits::Row differs = found.disagreement.data();
    std::vector<uint64_t> known(pattern.ones().size());
    for (size_t w = 0; w < known.size(); ++w) {
      known[w] = ~(key ? differs : layout.value(differs))[w];
      if (key && layout.unknown) known[w] &= layout.known(row)[w] & ~layout.known(differs)[w];
    }
    pattern = Pattern::FromWords(pattern.width(), pattern.ones().data(), known.data());
  }
  for (uint32_t i = 0; i < clamped.width() && pattern.has_unknown(); ++i) {
    if (pattern[i] == Bit::kUnknown) pattern.Set(i, clamped[i]);
  }
  return pattern;
}

Step Explain(const bits::Wanted& wanted, std::span<const Cue> given, const Outcome& outcome) {
  const networks::Output& output = outcome.output;
  Step step{.layer = output.key.empty() ? Layer::kValue : Layer::kKey,
            .state = output.key.empty() ? output.value : output.key};
  for (size_t i = 0; i < std::min(outcome.matches.size(), Exact::kMostExplained); ++i) {
    const bits::Hit& hit = outcome.matches[i];
    const Cue& cue = given[wanted.variants.GivenOf(hit.variant)];
    const double known = cue.key.known_count() + cue.value.known_count();
    step.net_inputs.push_back(wanted.has_score() ? bits::ScoreOf(hit.rank)
                                                 : known - 2.0 * hit.distance);
  }
  step.energy = 0 - *std::ranges::max_element(step.net_inputs);
  return step;
}

void Conclude(const Stored& stored, const networks::Question& question, const bits::Wanted& wanted,
              std::span<const Cue> given, bits::Found& found, Outcome& outcome) {
  if (found.hits.empty()) return;
  if (question.call == QueryCall::kPairs) return outcome.Take(std::move(found));
  const bits::Layout& layout = stored.layout;
  const bits::Place winner = found.hits.front().place;
  const bits::Row row = stored.tagged[winner.table].table->row(winner.slot);
  const bool complete = question.call == QueryCall::kComplete;
  const Cue clamped =
      question.options.clamp ? wanted.variants.Make(given, found.hits.front().variant) : Cue();
  networks::Output& output = outcome.output;
  if (complete || layout.value_bits == 0) {
    output.key = Agreed(layout, row, found, Layer::kKey, clamped.key);
  }
  if (layout.value_bits != 0) {
    output.value = Agreed(layout, row, found, Layer::kValue, clamped.value);
  }
  if (complete) {
    output.steps = 1;
    output.stop = Stop::kStable;
  }
  outcome.Take(std::move(found));
  if (question.options.explain) output.trace.push_back(Explain(wanted, given, outcome));
}

}  // namespace

bool Exact::Ask(const Stored& stored, const networks::Question& question,
                const bits::Wanted& wanted, const bits::SearchLimits& limits,
                std::span<const Cue> cues, std::span<Outcome> outcomes) const {
  bits::Wanted narrowed = wanted;
  narrowed.blank_cue_matches = false;
  if (question.options.clamp) narrowed.radius = 0;
  absl::InlinedVector<bits::Found, 1> found(outcomes.size());
  if (!bits::Search(stored.layout, stored.tagged, cues, narrowed, {found.data(), found.size()},
                    limits)) {
    return false;
  }
  const size_t given = wanted.variants.given;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    Conclude(stored, question, wanted, cues.subspan(i * given, given), found[i], outcomes[i]);
  }
  return true;
}

absl::Status Exact::Weights(const Stored& stored, uint32_t row, WeightSink sink) const {
  const auto bit = [&](const uint64_t* words) { return (words[row / 64] >> (row % 64) & 1) != 0; };
  for (const auto& [table, live] : stored.live) {
    for (size_t slot = 0; slot < table->size(); ++slot) {
      if (!live->contains(slot)) continue;
      const bits::Row item = table->row(slot);
      const bool known = !stored.layout.unknown || bit(stored.layout.known(item));
      ENGRAM_RETURN_IF_ERROR(sink(!known ? 0 : bit(item) ? 1 : -1));
    }
  }
  return absl::OkStatus();
}

}  // namespace engram::engine
