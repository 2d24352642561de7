#ifndef ENGRAM_SERVER_JOURNAL_SQLITE_CLEANER_H_
#define ENGRAM_SERVER_JOURNAL_SQLITE_CLEANER_H_

#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>

#include "absl/status/statusor.h"
#include "journal/sqlite/sqlite.h"
#include "journal/sqlite/sqlite_journal.h"
#include "journal/sqlite/survey.h"
#include "journal/ticker.h"

namespace engram::journal {

// What a transaction did, as far as the cleaner cares.
struct Churn {
  bool removed = false;  // any item or memory
  uint64_t bytes = 0;    // of the records that it added and removed
};

// Erases what was removed and gives its space back, in the background and in short steps between
// the writes. It purges the trash, repacks loose runs, cuts free pages off the file, and empties
// the log, which holds older versions of pages.
class SqliteCleaner {
 public:
  // `db` is the connection that writes. From now on, use it only while holding a turn.
  SqliteCleaner(Sqlite& db, CleaningPace pace);
  // Finishes erasing.
  ~SqliteCleaner();

  // A writer waits for one step at most, and a step for one writer.
  std::unique_lock<std::mutex> TakeTurn();
  // Tells of a commit. It needs a turn.
  void Note(Churn churn);

 private:
  using Clock = std::chrono::steady_clock;

  // Each step is one transaction that frees or rewrites about this many pages.
  static constexpr uint64_t kStepPages = (uint64_t{2} << 20) / kPageBytes;

  Clock::duration Tick();
  // Returns whether there is more to do at once.
  bool TryStep(bool stopping);
  absl::StatusOr<bool> Step(bool stopping);
  absl::Status StartSurveyIfDue();
  absl::Status Tidy();
  void NoteRemoval();

  Sqlite& db_;
  const CleaningPace pace_;
  std::mutex next_in_line_;
  std::mutex turn_;

  // The rest needs a turn.
  Clock::time_point last_write_ = Clock::now();
  // Whether there may be trash or too many free pages.
  bool untidy_ = false;
  // Since when the log may have held removed bytes.
  std::optional<Clock::time_point> unerased_since_;
  std::optional<SpaceSurvey> survey_;
  Clock::time_point last_survey_ = Clock::now();
  uint64_t unsurveyed_bytes_ = 0;  // added, removed or purged since then
  uint64_t step_pages_ = kStepPages;
  absl::Status last_failure_;

  std::optional<Ticker> ticker_;
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_SQLITE_CLEANER_H_
