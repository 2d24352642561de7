#ifndef ENGRAM_SERVER_MEMORY_CATALOG_H_
#define ENGRAM_SERVER_MEMORY_CATALOG_H_

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "memory/compactor.h"
#include "memory/memory.h"

namespace engram::memory {

// The named memories of a journal. Thread-safe. A Memory that it hands out stays usable after a
// drop, when its writes fail with NotFound, but must not outlive the catalog.
class Catalog {
 public:
  // Loads every memory. Writes that would take their RAM past `max_ram` are refused.
  static absl::StatusOr<std::unique_ptr<Catalog>> Open(std::unique_ptr<storage::Journal> journal,
                                                       size_t max_ram);

  absl::StatusOr<std::shared_ptr<Memory>> Create(const MemorySpec& spec);
  absl::StatusOr<std::shared_ptr<Memory>> Find(std::string_view name) const;
  absl::Status Drop(std::string_view name);

  // Up to `most` memories whose names come after `after`, by name.
  std::vector<std::shared_ptr<Memory>> List(std::string_view after, size_t most) const;

  const RamBudget& ram() const { return ram_; }

  // Returns once no merge of segments is due.
  void WaitUntilCompacted() { compactor_.WaitUntilIdle(); }

 private:
  Catalog(std::unique_ptr<storage::Journal> journal, size_t max_ram);

  std::shared_ptr<Memory> Add(const storage::StoredMemory& stored);
  bool CompactAll() const;

  std::unique_ptr<storage::Journal> journal_;
  RamBudget ram_;
  std::mutex change_mutex_;  // held across a create or a drop, so that readers need not wait
  mutable std::mutex map_mutex_;
  std::map<std::string, std::shared_ptr<Memory>, std::less<>> memories_;
  Compactor compactor_;
};

}  // namespace engram::memory

#endif  // ENGRAM_SERVER_MEMORY_CATALOG_H_
