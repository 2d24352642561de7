#include "engine/models/responder.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "engine/models/exact.h"
#include "engram/status.h"

namespace engram::engine {
namespace {

// Usually at most this many items equal a network's output.
constexpr size_t kFew = 32;
// If there are more, they are found this many at a time.
constexpr size_t kEqualAtOnce = 8192;

// A network gives the output; the items say whether it was ever stored.
class NetworkResponder final : public Responder {
 public:
  explicit NetworkResponder(std::shared_ptr<const networks::Network> network)
      : network_(std::move(network)) {}

  std::shared_ptr<const Responder> Updated(
      absl::FunctionRef<networks::Change()> describe) const override {
    return std::make_shared<NetworkResponder>(network_->Updated(describe()));
  }

  bool Ask(const Stored& stored, const networks::Question& question, const bits::Wanted& wanted,
           const bits::SearchLimits& limits, std::span<const Cue> cues,
           std::span<Outcome> outcomes) const override {
    std::vector<networks::Output> outputs(cues.size());
    network_->Run(question, cues, outputs);
    if (question.cancelled()) return false;

    std::vector<size_t> whole;
    std::vector<Cue> lookups;
    for (size_t i = 0; i < cues.size(); ++i) {
      networks::Output& output = outcomes[i].output = std::move(outputs[i]);
      if (output.key.empty() && output.value.empty()) continue;
      outcomes[i].spurious = true;
      if (output.key.has_unknown() || output.value.has_unknown()) continue;
      whole.push_back(i);
      lookups.push_back({std::move(output.key), std::move(output.value)});
    }
    std::vector<bits::Found> equal(whole.size());
    if (!bits::Search(stored.layout, stored.live, lookups, Equal(kFew + 1), equal, limits))
      return false;

    std::map<std::string, std::vector<size_t>> by_common_output;
    for (size_t k = 0; k < whole.size(); ++k) {
      Outcome& outcome = outcomes[whole[k]];
      networks::Output& output = outcome.output;
      output.key = std::move(lookups[k].key);
      output.value = std::move(lookups[k].value);
      outcome.spurious = equal[k].hits.empty();
      if (equal[k].hits.size() > kFew) {
        by_common_output[output.key.ToBytes() + output.value.ToBytes()].push_back(whole[k]);
      } else if (!outcome.spurious) {
        RankFew(stored, wanted, cues[whole[k]], equal[k], outcome);
      }
    }
    return std::all_of(by_common_output.begin(), by_common_output.end(), [&](const auto& group) {
      return RankMany(stored, wanted, limits, group.second, cues, outcomes);
    });
  }

  absl::Status Weights(const Stored& /*stored*/, uint32_t row, WeightSink sink) const override {
    for (const double weight : network_->Weights(row)) ENGRAM_RETURN_IF_ERROR(sink(weight));
    return absl::OkStatus();
  }

  std::optional<Load> load() const override { return network_->load(); }
  size_t bytes() const override { return network_->bytes(); }

 private:
  static bits::Wanted Equal(size_t top) { return {.top = top, .radius = 0, .ties = false}; }

  // Orders the items that equal the output by their distance from the cue.
  static void RankFew(const Stored& stored, const bits::Wanted& wanted, const Cue& cue,
                      const bits::Found& equal, Outcome& outcome) {
    const bits::CueRow cue_row(stored.layout, cue);
    bits::Ranking ranking(stored.layout, wanted, cue_row);
    for (const bits::Hit& hit : equal.hits) {
      const bits::TableView& view = stored.tagged[hit.place.table];
      if (!view.allowed->contains(hit.place.slot)) continue;
      int32_t distance = 0;
      bits::Distances(stored.layout, cue_row, view.table->row(0), {&hit.place.slot, 1}, &distance);
      ranking.Offer(distance, 0, hit.place, view.table->row(hit.place.slot));
    }
    outcome.Take(std::move(ranking).Finish());
  }

  // The same for the cues at `positions`, whose one output many items have, as a class label does.
  // It finds those items once, and searches among them.
  static bool RankMany(const Stored& stored, const bits::Wanted& wanted,
                       const bits::SearchLimits& limits, std::span<const size_t> positions,
                       std::span<const Cue> cues, std::span<Outcome> outcomes) {
    const Cue output{outcomes[positions[0]].output.key, outcomes[positions[0]].output.value};
    std::vector<bits::SlotSet> slots;
    std::vector<bits::TableView> views;
    slots.reserve(stored.tagged.size());
    for (const auto& [table, tagged] : stored.tagged) {
      views.push_back({table, &slots.emplace_back(table->size(), false)});
      bits::SlotSet unseen = *tagged;
      const bits::TableView rest{table, &unseen};
      bits::Found equal;
      do {
        if (!bits::Search(stored.layout, {&rest, 1}, {&output, 1}, Equal(kEqualAtOnce), {&equal, 1},
                          {limits.cancelled})) {
          return false;
        }
        for (const bits::Hit& hit : equal.hits) {
          slots.back().Insert(hit.place.slot);
          unseen.Erase(hit.place.slot);
        }
      } while (equal.hits.size() == kEqualAtOnce);
    }

    std::vector<Cue> asked;
    asked.reserve(positions.size());
    for (const size_t i : positions) asked.push_back(cues[i]);
    std::vector<bits::Found> found(asked.size());
    // Other outputs have their share of the hits too.
    const bits::SearchLimits share{limits.cancelled, limits.max_hits / cues.size() * asked.size()};
    if (!bits::Search(stored.layout, views, asked, wanted, found, share)) return false;
    for (size_t k = 0; k < asked.size(); ++k) outcomes[positions[k]].Take(std::move(found[k]));
    return true;
  }

  std::shared_ptr<const networks::Network> network_;
};

}  // namespace

std::shared_ptr<const Responder> MakeResponder(const MemorySpec& spec) {
  if (spec.model == Model::kExact) return std::make_shared<Exact>();
  return std::make_shared<NetworkResponder>(networks::MakeNetwork(spec));
}

size_t ModelBytes(const MemorySpec& spec, size_t items) {
  if (spec.model == Model::kExact) return 0;
  constexpr size_t kListsOfRows = 3;  // that a network may make of all items
  return networks::NetworkBytes(spec, items) + items * kListsOfRows * sizeof(bits::Row);
}

size_t AskBytes(const MemorySpec& spec, const networks::Question& question, size_t items,
                size_t cues) {
  const bits::Layout layout = bits::Layout::Of(spec);
  // An output and a copy of its cue, each with a mask.
  const size_t patterns = sizeof(Cue) + 4 * 8 * layout.row_words();
  const size_t shared = bits::SearchBytes(layout, cues) + cues * (sizeof(Outcome) + patterns);
  if (spec.model == Model::kExact) {
    const size_t trace = 2 * Exact::kMostExplained * sizeof(double) + patterns;
    return shared + (question.options.explain ? cues * trace : 0);
  }
  const size_t ranking = std::min(items, kEqualAtOnce) * bits::kBytesPerHit + items / 4;
  return shared + networks::RunBytes(spec, question, cues) + cues * kFew * bits::kBytesPerHit +
         ranking;
}

}  // namespace engram::engine
