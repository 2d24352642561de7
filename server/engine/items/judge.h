#ifndef ENGRAM_SERVER_ENGINE_ITEMS_JUDGE_H_
#define ENGRAM_SERVER_ENGINE_ITEMS_JUDGE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/items/item_set.h"

namespace engram::engine {

// What storing a batch would do. The lists have one entry per item of the batch.
struct Judgement {
  std::vector<Fate> fates;
  std::vector<std::optional<bits::Place>> previous;  // the stored item with the same id
  std::vector<std::string> blocking_ids;             // empty if nothing is skipped
};

// The search for an item that stands in another's way, if the options ask for one.
std::optional<bits::Wanted> Blocking(const MemorySpec& spec, const StoreOptions& options);

// Decides each item's fate, in input order. Refuses two different items with one id.
absl::StatusOr<Judgement> JudgeStore(const ItemSet& stored, const ItemList& batch,
                                     const std::optional<bits::Wanted>& blocking,
                                     const std::function<bool()>& cancelled);

// The most RAM that judging that many items takes, with the judgement.
size_t JudgeBytes(const bits::Layout& layout, size_t items,
                  const std::optional<bits::Wanted>& blocking);

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_ITEMS_JUDGE_H_
