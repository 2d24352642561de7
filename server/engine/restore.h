#ifndef ENGRAM_SERVER_ENGINE_RESTORE_H_
#define ENGRAM_SERVER_ENGINE_RESTORE_H_

#include <filesystem>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "journal/backup/format.h"
#include "journal/journal.h"

namespace engram::backup {

// A backup file that has been read to its end and found whole, with only items that Store takes.
struct Verified {
  std::filesystem::path path;
  std::set<std::string> names;
  Totals totals;
};

absl::StatusOr<Verified> Verify(const std::filesystem::path& path);

// Adds all of the backup's memories to the journal, or none: AlreadyExists if it has one of the
// names. What an interrupted restore left is removed first. No server may be using the journal.
absl::Status Restore(const Verified& backup, journal::Journal& journal);

// FailedPrecondition if the journal holds part of a restore, and so must not be served.
absl::Status CheckNoPartialRestore(journal::Journal& journal);

}  // namespace engram::backup

#endif  // ENGRAM_SERVER_ENGINE_RESTORE_H_
