#ifndef ENGRAM_SERVER_ENGINE_BACKUP_H_
#define ENGRAM_SERVER_ENGINE_BACKUP_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/catalog.h"
#include "journal/backup/format.h"

namespace engram::backup {

// Takes the next bytes of a file, under 4 MiB, and may move from them. `totals` are the whole
// file's.
using Sink = absl::FunctionRef<absl::Status(std::string& bytes, const Totals& totals, bool last)>;

// Writes a backup file of all memories as they stood at one instant during the call. It holds up no
// writer.
absl::Status Take(const engine::Catalog& catalog, engine::Task& task, Sink sink);

}  // namespace engram::backup

#endif  // ENGRAM_SERVER_ENGINE_BACKUP_H_
