#ifndef ENGRAM_SERVER_STORAGE_SQLITE_JOURNAL_H_
#define ENGRAM_SERVER_STORAGE_SQLITE_JOURNAL_H_

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "storage/journal.h"

namespace engram::storage {

// Opens the journal in `directory`, creating either if need be, and holds the directory for as long
// as the journal lives. FailedPrecondition if another journal holds it, or if its database is
// foreign or of a newer format; DataLoss if that is damaged. What is refused is left as it was.
absl::StatusOr<std::unique_ptr<Journal>> OpenSqliteJournal(const std::filesystem::path& directory);

}  // namespace engram::storage

#endif  // ENGRAM_SERVER_STORAGE_SQLITE_JOURNAL_H_
