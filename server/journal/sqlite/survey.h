#ifndef ENGRAM_SERVER_JOURNAL_SQLITE_SURVEY_H_
#define ENGRAM_SERVER_JOURNAL_SQLITE_SURVEY_H_

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "journal/journal.h"
#include "journal/sqlite/runs.h"
#include "journal/sqlite/sqlite.h"

namespace engram::journal {

// Deletes, and some mixes of sizes, leave pages partly empty. A survey walks over every memory's
// runs to add up their bytes. If the database is too large for those, it walks over them again and
// repacks the stretches that are loose. Writes may come between its steps.
class SpaceSurvey {
 public:
  // A database of at most this many pages is never too large.
  static constexpr uint64_t kSlackPages = (uint64_t{8} << 20) / kPageBytes;

  // Goes a little further, and rewrites about `pages` pages at most. It needs an open transaction
  // and an empty trash.
  absl::Status Step(Sqlite& db, uint64_t pages);
  bool done() const { return phase_ == Phase::kDone; }

 private:
  enum class Phase : uint8_t { kMeasuring, kRepacking, kDone };

  absl::Status EndWalk(Sqlite& db);
  // Returns how many of the rows it dealt with.
  static absl::StatusOr<size_t> RepackSome(SqliteRuns& runs, std::span<const RunSize> rows,
                                           uint64_t pages);

  Phase phase_ = Phase::kMeasuring;
  // Where the next step starts.
  MemoryId memory_ = 0;
  uint64_t first_ = 0;
  uint64_t bytes_ = 0;  // of the runs that have been measured
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_SQLITE_SURVEY_H_
