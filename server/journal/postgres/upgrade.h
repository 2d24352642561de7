#ifndef ENGRAM_SERVER_JOURNAL_POSTGRES_UPGRADE_H_
#define ENGRAM_SERVER_JOURNAL_POSTGRES_UPGRADE_H_

#include <cstdint>

#include "absl/status/status.h"
#include "journal/postgres/postgres.h"

namespace engram::journal {

// Turns a schema of format 1 into format 2 in one transaction, with so many lanes to each memory,
// or waits while another server does. It leaves any other schema alone. FailedPrecondition while a
// server of release 1 is connected. `db` must not have entered, and must be closed after an error.
absl::Status UpgradeIfOld(Postgres& db, uint32_t lanes);

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_POSTGRES_UPGRADE_H_
