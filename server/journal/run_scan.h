#ifndef ENGRAM_SERVER_JOURNAL_RUN_SCAN_H_
#define ENGRAM_SERVER_JOURNAL_RUN_SCAN_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "journal/memory_state.h"
#include "journal/run.h"
#include "journal/run_merger.h"

namespace engram::journal {

// Journal::Read, whatever the database: hands a reader at `from` what it lacks, and checks that
// against the memory's state.
class RunScan {
 public:
  RunScan(const MemoryState& state, Position from, const ChangeReader& reader);

  // Takes what has happened since `from` in the lanes that the reader's shard overlaps.
  absl::Status Start(Missed missed);
  // After Start, the number of the oldest item that the reader may lack.
  uint64_t oldest_wanted() const { return rewritten_.empty() ? from_ : rewritten_.front(); }
  // Takes, in order of `first`, every run of those lanes that holds something that the reader
  // lacks. Others do no harm. Its errors are left for the caller to name, along with the database's
  // own.
  absl::Status Add(uint64_t lane, uint64_t first, std::string_view bytes);
  // The present position, unless items were missing or came back.
  absl::StatusOr<Position> Finish();

 private:
  absl::Status Deliver(std::span<const Record> records) const;
  absl::Status DeliverBelow(uint64_t end);

  const MemoryState& state_;
  const Lanes lanes_;
  const uint64_t from_;
  const ChangeReader& reader_;
  std::vector<uint64_t> rewritten_;  // the live items below from_ that were, ascending
  // Their digests count only when the reader starts from nothing.
  Tally expected_;
  Tally found_;
  uint64_t last_first_ = 0;
  std::vector<uint64_t> next_;  // for each lane, the number after that of its last item
  UnpackedRun items_;
  RunMerger merger_;
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_RUN_SCAN_H_
