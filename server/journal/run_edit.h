// How revisions change a memory's runs, whatever the database.

#ifndef ENGRAM_SERVER_JOURNAL_RUN_EDIT_H_
#define ENGRAM_SERVER_JOURNAL_RUN_EDIT_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "journal/memory_state.h"
#include "journal/run.h"

namespace engram::journal {

// The rows that hold one lane's runs. EditRuns works from the oldest to the newest, and goes back
// to a row that it changed only to extend the last.
class RunTable {
 public:
  virtual ~RunTable() = default;

  virtual RunShape shape() const = 0;

  // Loads the last run that starts at or before `sequence`. False if there is none.
  virtual absl::StatusOr<bool> LoadHolder(uint64_t sequence, Run& run) = 0;
  // Replaces the run just loaded with the one after it. False if there is none.
  virtual absl::StatusOr<bool> LoadNext(Run& run) = 0;

  virtual absl::Status Erase(uint64_t first) = 0;
  // Erases a run whose items have all been removed, so that no row will start there again.
  virtual absl::Status EraseEmptied(const Run& run) { return Erase(run.first); }
  // Adds or replaces rows, and may take their bytes.
  virtual absl::Status Put(std::span<Run> runs) = 0;
};

struct Edited {
  uint64_t bytes = 0;  // of the records that were added, removed and rewritten
  // The runs, apart from wholly new ones, that were given new, rewritten or moved items. A reader
  // that is behind finds all that it lacks in those and in the runs that start past its position.
  std::vector<uint64_t> firsts;
};

// Applies a commit to one lane, and keeps that lane's tally in step.
absl::StatusOr<Edited> EditRuns(RunTable& table, MemoryId memory, const LaneEdit& lane,
                                Tally& tally);

// Packs the items of neighbouring runs, which start at `firsts`, into runs of another shape.
absl::Status RepackRuns(RunTable& table, MemoryId memory, std::span<const uint64_t> firsts,
                        RunShape shape);

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_RUN_EDIT_H_
