// What a journal keeps about a memory beside its items, whatever the database.

#ifndef ENGRAM_SERVER_JOURNAL_MEMORY_STATE_H_
#define ENGRAM_SERVER_JOURNAL_MEMORY_STATE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "journal/journal.h"
#include "journal/run.h"

namespace engram::journal {

struct MemoryState {
  struct Removal {
    uint64_t revision = 0;  // the first without the item
    uint64_t sequence = 0;
  };

  // DataLoss unless `sealed` is what Encode gave for a memory of that id and name.
  static absl::StatusOr<MemoryState> Decode(MemoryId id, std::string_view name,
                                            std::string_view sealed);
  std::string Encode() const;

  // Moves the position past the revisions, keeps the newest `kept` removals, and returns all that
  // they remove, ascending. The tally is left to the caller. Aborted if they start elsewhere.
  absl::StatusOr<std::vector<uint64_t>> Advance(std::span<const Revision> revisions, size_t kept);

  // What a reader at `from` must remove, ascending. OutOfRange if that is not known.
  absl::StatusOr<std::vector<uint64_t>> RemovedSince(Position from) const;

  // Puts the memory's name before the message of a DataLoss.
  absl::Status Named(const absl::Status& status) const;

  StoredMemory memory;
  Tally tally;  // of the live items
  // Every removal by a revision after `horizon` is in `removals`, oldest first.
  uint64_t horizon = 0;
  std::vector<Removal> removals;
};

absl::Status NameIsTaken(std::string_view name);
absl::Status WasDropped();

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_MEMORY_STATE_H_
