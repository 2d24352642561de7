// Format 1, which release 1 wrote. Its runs and records are those of format 2 with one lane, so an
// upgrade has only this to translate.

#ifndef ENGRAM_SERVER_JOURNAL_FORMAT1_H_
#define ENGRAM_SERVER_JOURNAL_FORMAT1_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "journal/memory_state.h"

namespace engram::journal {

// Reads `memories.state`, which held the specification too. DataLoss if it is damaged.
absl::StatusOr<MemoryState> DecodeFormat1State(MemoryId id, std::string_view name,
                                               std::string_view sealed);

// Says that an upgrade has ended with `cause`. If that is a lack of room, it adds what is `needed`.
absl::Status UpgradeFailed(const absl::Status& cause, std::string_view needed);

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_FORMAT1_H_
