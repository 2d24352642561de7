#include "models/model.h"

#include <algorithm>
#include <utility>

#include "models/exact.h"

namespace engram::models {
namespace {

// A network gives the output; the items say whether it was ever stored.
class NetworkModel final : public Model {
 public:
  explicit NetworkModel(std::shared_ptr<const Network> network) : network_(std::move(network)) {}

  std::shared_ptr<const Model> Updated(const Change& change) const override {
    return std::make_shared<NetworkModel>(network_->Updated(change));
  }

  absl::Status Check(const Question& question) const override { return network_->Check(question); }

  bool Ask(const Stored& stored, const Question& question, const bits::Wanted& wanted,
           const bits::SearchLimits& limits, std::span<const Cue> cues,
           std::span<Outcome> outcomes) const override {
    std::vector<Output> outputs(cues.size());
    network_->Run(question, cues, outputs);
    if (question.cancelled()) return false;

    std::vector<size_t> whole;
    std::vector<Cue> lookups;
    for (size_t i = 0; i < cues.size(); ++i) {
      Output& output = outcomes[i].output = std::move(outputs[i]);
      if (output.key.empty() && output.value.empty()) continue;
      outcomes[i].spurious = true;
      if (output.key.has_unknown() || output.value.has_unknown()) continue;
      whole.push_back(i);
      lookups.push_back({std::move(output.key), std::move(output.value)});
    }
    std::vector<bits::Found> equal(whole.size());
    const bits::Wanted all_equal{.top = bits::Wanted::kAll, .radius = 0, .ties = false};
    if (!bits::Search(stored.layout, stored.live, lookups, all_equal, equal, limits)) return false;

    for (size_t k = 0; k < whole.size(); ++k) {
      Outcome& outcome = outcomes[whole[k]];
      outcome.output.key = std::move(lookups[k].key);
      outcome.output.value = std::move(lookups[k].value);
      outcome.spurious = equal[k].hits.empty();
      if (!outcome.spurious) Rank(stored, wanted, cues[whole[k]], equal[k], outcome);
    }
    return true;
  }

  std::vector<double> Weights(const Stored& /*stored*/, uint32_t row) const override {
    return network_->Weights(row);
  }

  std::optional<Load> load() const override { return network_->load(); }
  size_t bytes() const override { return network_->bytes(); }

 private:
  // Orders the items that equal the output by their distance from the cue.
  static void Rank(const Stored& stored, const bits::Wanted& wanted, const Cue& cue,
                   const bits::Found& equal, Outcome& outcome) {
    const bits::CueRow cue_row(stored.layout, cue);
    bits::Ranking ranking(stored.layout, wanted);
    for (const bits::Hit& hit : equal.hits) {
      const bits::TableView& view = stored.tagged[hit.place.table];
      if (!view.allowed->contains(hit.place.slot)) continue;
      int32_t distance = 0;
      bits::Distances(stored.layout, cue_row, view.table->row(0), {&hit.place.slot, 1}, &distance);
      ranking.Offer(distance, hit.place, view.table->row(hit.place.slot));
    }
    bits::Found found = std::move(ranking).Finish();
    outcome.matches = std::move(found.hits);
    outcome.tied = !found.disagreement.empty();
  }

  std::shared_ptr<const Network> network_;
};

}  // namespace

std::shared_ptr<const Model> MakeModel(const MemorySpec& spec) {
  if (spec.model == engram::Model::kExact) return std::make_shared<Exact>();
  return std::make_shared<NetworkModel>(MakeNetwork(spec));
}

size_t ModelBytes(const MemorySpec& spec, size_t items) {
  return spec.model == engram::Model::kExact ? 0 : NetworkBytes(spec, items);
}

}  // namespace engram::models
