#ifndef ENGRAM_SERVER_JOURNAL_RUN_SCAN_H_
#define ENGRAM_SERVER_JOURNAL_RUN_SCAN_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "journal/memory_state.h"
#include "journal/run.h"

namespace engram::journal {

// Journal::Read, whatever the database: hands a reader at `from` what it lacks, and checks that
// against the memory's state.
class RunScan {
 public:
  RunScan(const MemoryState& state, Position from, const ChangeReader& reader)
      : state_(state), from_(from.next_sequence), reader_(reader) {}

  // Takes what was removed since `from`, ascending.
  absl::Status Start(std::span<const uint64_t> removed);
  // Takes each run in order, from the one that would hold from.next_sequence. Its errors are left
  // for the caller to name, along with the database's own.
  absl::Status Add(uint64_t first, std::string_view bytes);
  // The present position, unless items were missing or came back.
  absl::StatusOr<Position> Finish() const;

 private:
  const MemoryState& state_;
  const uint64_t from_;
  const ChangeReader& reader_;
  uint64_t unseen_removed_ = 0;
  uint64_t next_ = 0;
  Tally found_;
  UnpackedRun items_;
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_RUN_SCAN_H_
