#ifndef ENGRAM_SERVER_JOURNAL_SQLITE_SQLITE_JOURNAL_H_
#define ENGRAM_SERVER_JOURNAL_SQLITE_SQLITE_JOURNAL_H_

#include <chrono>
#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "journal/journal.h"

namespace engram::journal {

// When the journal erases what was removed, and shrinks its file.
struct CleaningPace {
  // How often it looks for work. This long without a write is a pause.
  std::chrono::milliseconds tick{1000};
  // How long some of the work waits for a pause.
  std::chrono::milliseconds patience{10000};
};

// Opens the journal in `directory`, creating either if need be, and holds the directory for as long
// as the journal lives. FailedPrecondition if another journal holds it, or if its database is
// foreign or of a newer format; DataLoss if that is damaged. What is refused is left as it was.
// A database of format 1 is upgraded.
// The journal erases removed items in the background, and finishes that before it is destroyed.
absl::StatusOr<std::unique_ptr<Journal>> OpenSqliteJournal(const std::filesystem::path& directory,
                                                           CleaningPace pace = {});

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_SQLITE_SQLITE_JOURNAL_H_
