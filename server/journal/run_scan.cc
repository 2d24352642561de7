#include "journal/run_scan.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "engram/status.h"

namespace engram::journal {

absl::Status RunScan::Start(std::span<const uint64_t> removed) {
  unseen_removed_ = removed.end() - std::lower_bound(removed.begin(), removed.end(), from_);
  return removed.empty() ? absl::OkStatus() : reader_.removed(removed);
}

absl::Status RunScan::Add(uint64_t first, std::string_view bytes) {
  ENGRAM_RETURN_IF_ERROR(Unpack(state_.memory.id, first, bytes, items_));
  const std::span<const Record> records = items_.records;
  if (first < next_) {
    return absl::DataLossError(absl::StrFormat("item number %d is out of order", first));
  }
  next_ = records.back().sequence + 1;
  size_t seen = 0;
  while (seen < records.size() && records[seen].sequence < from_) ++seen;
  for (size_t i = seen; i < records.size(); ++i) found_.Add(items_.checksums[i]);
  return seen == records.size() ? absl::OkStatus() : reader_.added(records.subspan(seen));
}

absl::StatusOr<Position> RunScan::Finish() const {
  // Of a part of the items, only the count is known.
  const Position now = state_.memory.position;
  const bool whole = from_ == 0;
  const uint64_t expected =
      whole ? state_.tally.items : now.next_sequence - from_ - unseen_removed_;
  if (found_.items != expected) {
    return state_.Named(absl::DataLossError(
        absl::StrFormat("found %d items where there should be %d", found_.items, expected)));
  }
  if (whole && found_ != state_.tally) {
    return state_.Named(absl::DataLossError("its items are not those that were stored"));
  }
  return now;
}

}  // namespace engram::journal
