#ifndef ENGRAM_SERVER_ENGINE_CATALOG_H_
#define ENGRAM_SERVER_ENGINE_CATALOG_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "cluster/follower.h"
#include "engine/compactor.h"
#include "engine/memory.h"

namespace engram::engine {

// What a read must see.
enum class Freshness : uint8_t {
  kFresh,  // every write acknowledged before it began, by any server of the journal
  kStale,  // whatever this server holds
};

// The named memories of a journal, which other servers may share. Thread-safe. A Memory that it
// hands out stays usable after a drop, when its writes fail with NotFound, but must not outlive the
// catalog.
class Catalog {
 public:
  // Loads every memory that fits in `max_ram`, and from then on follows what others write. Writes
  // that would take the memories' RAM past that are refused.
  static absl::StatusOr<std::unique_ptr<Catalog>> Open(std::unique_ptr<journal::Journal> journal,
                                                       size_t max_ram);
  ~Catalog() { Stop(); }

  absl::StatusOr<std::shared_ptr<Memory>> Create(const MemorySpec& spec);
  absl::StatusOr<std::shared_ptr<Memory>> Find(std::string_view name,
                                               Freshness freshness = Freshness::kFresh);
  absl::Status Drop(std::string_view name);

  // Makes every memory, and the list of them, fresh.
  absl::Status Refresh();
  // Up to `most` of the memories held here whose names come after `after`, by name.
  std::vector<std::shared_ptr<Memory>> List(std::string_view after, size_t most) const;

  // Tells `watcher` whether the journal can be reached: now, and from another thread whenever that
  // changes. It replaces the last watcher, and may be null.
  void Watch(cluster::Follower::Watcher watcher);

  RamBudget& ram() const { return ram_; }

  // Makes catching up and merging give up, now and from now on.
  void Stop() { stopping_ = true; }

  // Returns once no merge of segments is due.
  void WaitUntilCompacted() { compactor_.WaitUntilIdle(); }

 private:
  Catalog(std::unique_ptr<journal::Journal> journal, size_t max_ram);

  absl::Status LoadAll();
  absl::Status Load(std::span<const journal::StoredMemory> memories);
  void LogIfUnloaded(const Snapshot& snapshot) const;

  // Null if none is held.
  std::shared_ptr<Memory> Held(std::string_view name) const;
  size_t Count() const;
  absl::StatusOr<std::shared_ptr<Memory>> Follow(std::string_view name,
                                                 std::optional<journal::StoredMemory> stored);
  // These need change_mutex_.
  absl::Status ChangeName(std::string_view name, absl::FunctionRef<absl::Status()> change);
  absl::Status ResolveDoubt();
  absl::StatusOr<std::optional<journal::StoredMemory>> Reconcile(std::string_view name);
  std::shared_ptr<Memory> Add(const journal::StoredMemory& stored);
  void Remove(std::string_view name);

  bool CompactAll() const;

  std::unique_ptr<journal::Journal> journal_;
  const bool exclusive_;
  bool started_ = false;
  std::atomic<bool> stopping_ = false;
  mutable RamBudget ram_;
  const Surroundings surroundings_;
  // Held from asking the journal about a name until memories_ agrees, so that an older answer never
  // undoes a newer one. Readers need not wait for it.
  std::mutex change_mutex_;
  // The name whose last create or drop failed in a way that leaves its outcome unknown.
  std::string doubtful_name_;
  std::atomic<bool> in_doubt_ = false;
  mutable std::mutex map_mutex_;
  std::map<std::string, std::shared_ptr<Memory>, std::less<>> memories_;
  Compactor compactor_;
  std::optional<cluster::Follower> follower_;  // last, since its thread uses the rest
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_CATALOG_H_
