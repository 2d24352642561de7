#ifndef ENGRAM_SERVER_MEMORY_SNAPSHOT_H_
#define ENGRAM_SERVER_MEMORY_SNAPSHOT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "memory/item_set.h"
#include "models/model.h"
#include "storage/journal.h"

namespace engram::memory {

// One revision of a memory. It never changes, so a reader needs no lock and delays no writer.
class Snapshot {
 public:
  // Empty, at revision 0.
  explicit Snapshot(const MemorySpec& spec);
  Snapshot(MemorySpec spec, storage::Position position, ItemSet items,
           std::shared_ptr<const models::Model> model);

  // The memory at `position`: without the ascending sequences `removed`, and with `added`, each of
  // which fits a segment. Every write, start-up and catch-up goes through here.
  std::shared_ptr<const Snapshot> Apply(std::span<const uint64_t> removed,
                                        std::vector<ItemList> added,
                                        storage::Position position) const;
  // The same revision, with its items arranged anew.
  std::shared_ptr<const Snapshot> With(ItemSet items) const;

  const MemorySpec& spec() const { return spec_; }
  storage::Position position() const { return position_; }
  uint64_t revision() const { return position_.revision; }
  const ItemSet& items() const { return items_; }
  const models::Model& model() const { return *model_; }
  models::Stored stored() const { return {items_.layout(), views_, views_}; }
  size_t bytes() const { return items_.bytes() + model_->bytes(); }

  // With `measure`, runs a network on a sample of its items.
  MemoryInfo Describe(bool measure) const;

  // Refuses an id that no item could have.
  absl::StatusOr<std::vector<std::optional<bits::Place>>> Find(
      std::span<const std::string_view> ids) const;

 private:
  void Measure(Load& load) const;

  MemorySpec spec_;
  storage::Position position_;
  ItemSet items_;
  std::vector<bits::TableView> views_;
  std::shared_ptr<const models::Model> model_;
};

}  // namespace engram::memory

#endif  // ENGRAM_SERVER_MEMORY_SNAPSHOT_H_
