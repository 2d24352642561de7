#ifndef ENGRAM_SERVER_ENGINE_SNAPSHOT_H_
#define ENGRAM_SERVER_ENGINE_SNAPSHOT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/items/item_set.h"
#include "engine/models/responder.h"
#include "journal/journal.h"

namespace engram::engine {

// What is known of a memory that the server has too little RAM to load.
struct Unloaded {
  journal::Position position;
  size_t items = 0;
  size_t bytes = 0;  // about what it would take
};

// One revision of a memory. It never changes, so a reader needs no lock and delays no writer.
class Snapshot {
 public:
  // Empty, at revision 0. With `unloaded`, it only stands in for a memory that did not fit.
  explicit Snapshot(const MemorySpec& spec, std::optional<Unloaded> unloaded = std::nullopt);
  Snapshot(MemorySpec spec, journal::Position position, ItemSet items,
           std::shared_ptr<const Responder> model);

  // The memory at `position`: without the ascending sequences `removed`, and with `added`. Every
  // write, start-up and catch-up goes through here. Null if it was cancelled.
  std::shared_ptr<const Snapshot> Apply(std::span<const uint64_t> removed, Segments added,
                                        journal::Position position,
                                        const networks::Cancelled& cancelled) const;
  // The most RAM that Apply takes, beyond the `added_bytes` of the segments that it is given.
  size_t BytesToApply(size_t removed, size_t added, size_t added_bytes) const;
  // The same revision, with its items arranged anew.
  std::shared_ptr<const Snapshot> With(ItemSet items) const;

  // Tells the budget of what this holds and `successor`, which may be null, does not.
  void Retire(const Snapshot* successor, RamBudget& budget) const;

  const MemorySpec& spec() const { return spec_; }
  journal::Position position() const { return position_; }
  uint64_t revision() const { return position_.revision; }
  const ItemSet& items() const { return items_; }
  const Responder& model() const { return *model_; }
  Stored stored() const { return {items_.layout(), views_, views_}; }
  Footprint footprint() const;

  const std::optional<Unloaded>& unloaded() const { return unloaded_; }
  // Refuses, with the memory's name and size, if this is only a stand-in.
  absl::Status CheckLoaded() const;

  MemoryInfo Describe() const;

  // Refuses an id that no item could have.
  absl::StatusOr<std::vector<std::optional<bits::Place>>> Find(
      std::span<const std::string_view> ids) const;
  // The most RAM that Find takes.
  static size_t BytesToFind(std::span<const std::string_view> ids);

 private:
  MemorySpec spec_;
  journal::Position position_;
  ItemSet items_;
  std::vector<bits::TableView> views_;
  std::shared_ptr<const Responder> model_;
  std::optional<Unloaded> unloaded_;
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_SNAPSHOT_H_
