#include "journal/run_scan.h"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "absl/strings/str_format.h"
#include "engram/status.h"

namespace engram::journal {

RunScan::RunScan(const MemoryState& state, Position from, const ChangeReader& reader)
    : state_(state),
      lanes_(state.lanes()),
      from_(from.next_sequence),
      reader_(reader),
      next_(lanes_.count) {}

absl::Status RunScan::Start(Missed missed) {
  std::vector<uint64_t>& removed = missed.removed;
  std::vector<uint64_t>& rewritten = missed.rewritten;
  std::ranges::sort(removed);
  std::ranges::sort(rewritten);
  const auto held_end = std::unique(rewritten.begin(), std::ranges::lower_bound(rewritten, from_));
  std::set_difference(rewritten.begin(), held_end, removed.begin(), removed.end(),
                      std::back_inserter(rewritten_));
  if (!rewritten_.empty() && !reader_.rewritten) {
    return absl::OutOfRangeError("items that the reader holds have been rewritten");
  }
  if (from_ == 0) {
    for (uint32_t lane = lanes_.First(reader_.shard); lane <= lanes_.Last(reader_.shard); ++lane) {
      expected_.items += state_.tallies[lane].items;
      expected_.digest += state_.tallies[lane].digest;
    }
  } else {
    // Of the changes alone, only the count is known.
    const uint64_t never_seen = removed.end() - std::ranges::lower_bound(removed, from_);
    expected_.items = missed.added - never_seen + rewritten_.size();
  }
  return removed.empty() ? absl::OkStatus() : reader_.removed(removed);
}

absl::Status RunScan::Add(uint64_t lane, uint64_t first, std::string_view bytes) {
  ENGRAM_RETURN_IF_ERROR(Unpack(state_.memory.id, first, bytes, items_));
  std::vector<Record>& records = items_.records;
  if (lane >= lanes_.count || first < next_[lane] || first < last_first_) {
    return absl::DataLossError(absl::StrFormat("item number %d is out of order", first));
  }
  last_first_ = first;
  next_[lane] = records.back().sequence + 1;

  const auto is_known = [&](const Record& record) {
    return record.sequence < from_ && !std::ranges::binary_search(rewritten_, record.sequence);
  };
  if (first < from_) std::erase_if(records, is_known);
  found_.items += records.size();
  found_.digest += std::accumulate(items_.checksums.begin(), items_.checksums.end(), uint64_t{0});
  // The tallies cover whole lanes, so other shards' items are left out only now.
  if (reader_.shard.count > 1) {
    std::erase_if(records, [&](const Record& record) {
      return !reader_.shard.Holds(lanes_.HashOf(record.bytes));
    });
  }
  if (lanes_.count == 1) return Deliver(records);
  merger_.Add(bytes, records);
  return merger_.due() ? DeliverBelow(first) : absl::OkStatus();
}

absl::StatusOr<Position> RunScan::Finish() {
  if (found_.items != expected_.items) {
    return state_.Named(absl::DataLossError(
        absl::StrFormat("found %d items where there should be %d", found_.items, expected_.items)));
  }
  if (from_ == 0 && found_ != expected_) {
    return state_.Named(absl::DataLossError("its items are not those that were stored"));
  }
  ENGRAM_RETURN_IF_ERROR(state_.Named(DeliverBelow(UINT64_MAX)));
  return state_.memory.position;
}

absl::Status RunScan::Deliver(std::span<const Record> records) const {
  const size_t old =
      std::ranges::lower_bound(records, from_, {}, &Record::sequence) - records.begin();
  if (old > 0) ENGRAM_RETURN_IF_ERROR(reader_.rewritten(records.first(old)));
  return old < records.size() ? reader_.added(records.subspan(old)) : absl::OkStatus();
}

absl::Status RunScan::DeliverBelow(uint64_t end) {
  return merger_.Drain(end, [this](std::span<const Record> records) { return Deliver(records); });
}

}  // namespace engram::journal
