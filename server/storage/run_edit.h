// How revisions change a memory's runs, whatever the database.

#ifndef ENGRAM_SERVER_STORAGE_RUN_EDIT_H_
#define ENGRAM_SERVER_STORAGE_RUN_EDIT_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "storage/memory_state.h"
#include "storage/run.h"

namespace engram::storage {

// The rows that hold one memory's runs. EditRuns works from the oldest to the newest, and goes back
// to a row that it changed only to extend the last.
class RunTable {
 public:
  virtual ~RunTable() = default;

  // How many bytes to fill a run to.
  virtual size_t capacity() const = 0;

  // Loads the last run that starts at or before `sequence`. False if there is none.
  virtual absl::StatusOr<bool> LoadHolder(uint64_t sequence, Run& run) = 0;
  // Replaces the run just loaded with the one after it. False if there is none.
  virtual absl::StatusOr<bool> LoadNext(Run& run) = 0;

  virtual absl::Status Erase(uint64_t first) = 0;
  // Adds or replaces rows, and may take their bytes.
  virtual absl::Status Put(std::span<Run> runs) = 0;
};

// Applies the revisions, and keeps state.tally in step. `removed` is all that they remove,
// ascending.
absl::Status EditRuns(RunTable& table, std::span<const Revision> revisions,
                      std::span<const uint64_t> removed, MemoryState& state);

}  // namespace engram::storage

#endif  // ENGRAM_SERVER_STORAGE_RUN_EDIT_H_
