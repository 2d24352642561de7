#ifndef ENGRAM_SERVER_ENGINE_MODELS_RESPONDER_H_
#define ENGRAM_SERVER_ENGINE_MODELS_RESPONDER_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "networks/common/network.h"
#include "search/search.h"

namespace engram::engine {

// The stored items, as a model searches them.
struct Stored {
  bits::Layout layout;
  std::span<const bits::TableView> live;
  std::span<const bits::TableView> tagged;  // the same tables, with only the question's tags
};

// All that is known about one cue but its verdict.
struct Outcome {
  networks::Output output;
  absl::InlinedVector<bits::Hit, 1> matches;
  bool tied = false;      // two or more items tie for first
  bool spurious = false;  // the output is nothing that was stored

  void Take(bits::Found&& found) {
    matches = std::move(found.hits);
    tied = !found.disagreement.empty();
  }
};

// How a memory answers. It is immutable, so readers use one while a writer derives the next.
class Responder {
 public:
  virtual ~Responder() = default;

  // `describe` costs a pass over the items that changed, so it is called only if they matter.
  virtual std::shared_ptr<const Responder> Updated(
      absl::FunctionRef<networks::Change()> describe) const = 0;

  // Answers a question that passed CheckQuery. `cues` has the given variants of each outcome.
  // Returns false if it gave up at one of the limits.
  virtual bool Ask(const Stored& stored, const networks::Question& question,
                   const bits::Wanted& wanted, const bits::SearchLimits& limits,
                   std::span<const Cue> cues, std::span<Outcome> outcomes) const = 0;

  // Hands over the row of the weight matrix for one key bit, weight by weight, up to an error.
  using WeightSink = absl::FunctionRef<absl::Status(double)>;
  virtual absl::Status Weights(const Stored& stored, uint32_t row, WeightSink sink) const = 0;

  // Absent if the model never forgets.
  virtual std::optional<Load> load() const = 0;

  // The RAM that it holds beyond the items.
  virtual size_t bytes() const = 0;
};

// The model of an empty memory with a valid `spec`.
std::shared_ptr<const Responder> MakeResponder(const MemorySpec& spec);

// The most RAM, beyond the items, that deriving and holding a model of that many items takes.
size_t ModelBytes(const MemorySpec& spec, size_t items);

// The most RAM that Ask takes for that many cues, with their outcomes but without their matches.
size_t AskBytes(const MemorySpec& spec, const networks::Question& question, size_t items,
                size_t cues);

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_MODELS_RESPONDER_H_
