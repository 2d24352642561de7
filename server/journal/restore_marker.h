#ifndef ENGRAM_SERVER_JOURNAL_RESTORE_MARKER_H_
#define ENGRAM_SERVER_JOURNAL_RESTORE_MARKER_H_

#include "absl/status/status.h"
#include "engram/types.h"

namespace engram::journal {

// A journal has no transaction over several memories, so a restore is bracketed by a memory of this
// name, which no user can give. Its records are the names being restored, and dropping it is the
// one step that makes the restore count.
inline constexpr char kRestoreMarker[] = ".restore";

inline MemorySpec RestoreMarkerSpec() { return {.name = kRestoreMarker, .key_bits = 1}; }

// Why a journal that has the marker is not served.
inline absl::Status PartialRestore() {
  return absl::FailedPreconditionError(
      "the data holds part of a restore that has not finished; run `engramd restore` again");
}

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_RESTORE_MARKER_H_
