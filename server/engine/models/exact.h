#ifndef ENGRAM_SERVER_ENGINE_MODELS_EXACT_H_
#define ENGRAM_SERVER_ENGINE_MODELS_EXACT_H_

#include "engine/models/responder.h"

namespace engram::engine {

// One column per item, and the winner takes all. The items are the weights, so it holds nothing.
class Exact final : public Responder {
 public:
  // The most matches that a trace shows.
  static constexpr size_t kMostExplained = 1024;

  std::shared_ptr<const Responder> Updated(
      absl::FunctionRef<networks::Change()> /*describe*/) const override {
    return std::make_shared<Exact>();
  }
  bool Ask(const Stored& stored, const networks::Question& question, const bits::Wanted& wanted,
           const bits::SearchLimits& limits, std::span<const Cue> cues,
           std::span<Outcome> outcomes) const override;
  absl::Status Weights(const Stored& stored, uint32_t row, WeightSink sink) const override;
  std::optional<Load> load() const override { return std::nullopt; }
  size_t bytes() const override { return 0; }
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_MODELS_EXACT_H_
