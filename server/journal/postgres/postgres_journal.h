#ifndef ENGRAM_SERVER_JOURNAL_POSTGRES_POSTGRES_JOURNAL_H_
#define ENGRAM_SERVER_JOURNAL_POSTGRES_POSTGRES_JOURNAL_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "journal/journal.h"

namespace engram::journal {

// A journal that is alone, as for a restore, refuses to open beside another and keeps others out.
// It takes one call at a time.
enum class Sharing : uint8_t { kWithReplicas, kAlone };

struct PostgresTuning {
  // How often a replica looks for the rows of dropped memories, in case a drop was interrupted.
  std::chrono::milliseconds sweep_every = std::chrono::seconds(10);
  // Of each memory that it creates or upgrades. With more, a shard reads less beyond its share, and
  // a commit of many items extends more rows.
  uint32_t lanes = 64;
};

// Opens the journal in the schema "engram" of a PostgreSQL database, creating the schema or
// upgrading it from format 1 if need be. Any number of journals may share it. It reconnects by
// itself, to whichever of the URL's hosts is the primary. InvalidArgument if the URL is malformed;
// FailedPrecondition if the schema is foreign or of a newer format, or if a server of release 1 is
// connected. No error holds the password.
absl::StatusOr<std::unique_ptr<Journal>> OpenPostgresJournal(
    const std::string& url, Sharing sharing = Sharing::kWithReplicas, PostgresTuning tuning = {});

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_POSTGRES_POSTGRES_JOURNAL_H_
