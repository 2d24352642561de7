#include "journal/postgres/runs.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "engram/status.h"

namespace engram::journal {
namespace {

constexpr size_t kLookAhead = 512;  // places whose runs are fetched at once

constexpr char kSelectHolders[] = R"(
  SELECT h.lane, h.first,
         (SELECT items FROM engram.runs WHERE memory = $1 AND first = h.first AND lane = h.lane),
         (SELECT first FROM engram.runs WHERE memory = $1 AND first > h.first AND lane = h.lane
          ORDER BY first LIMIT 1)
  FROM (SELECT DISTINCT w.lane,
               (SELECT first FROM engram.runs WHERE memory = $1 AND first <= w.sequence
                  AND lane = w.lane ORDER BY first DESC LIMIT 1)
        FROM unnest($2, $3) w (lane, sequence) OFFSET 0) h (lane, first)
  WHERE h.first IS NOT NULL)";

}  // namespace

absl::StatusOr<PostgresRuns::Changes> PostgresRuns::Edit(std::span<const LaneEdit> plan,
                                                         std::span<Tally> tallies) {
  for (size_t lane = 0; lane < plan.size(); ++lane) {
    if (tallies[lane].items == 0) continue;
    const std::vector<Record>& added = plan[lane].added;
    for (const ItemEdit& edit : plan[lane].edits) {
      if (added.empty() || edit.sequence < added[0].sequence) {
        wanted_.emplace_back(lane, edit.sequence);
      }
    }
    if (!added.empty()) wanted_.emplace_back(lane, added[0].sequence);
  }
  Changes changes;
  for (lane_ = 0; lane_ < plan.size(); ++lane_) {
    if (plan[lane_].empty()) continue;
    lane_was_empty_ = tallies[lane_].items == 0;
    ENGRAM_ASSIGN_OR_RETURN(const Edited edited,
                            EditRuns(*this, memory_, plan[lane_], tallies[lane_]));
    changes.edited.insert(changes.edited.end(), edited.firsts.begin(), edited.firsts.end());
  }
  for (const auto& [place, bytes] : changed_) {
    if (!bytes) changes.erased.push_back(place.second);
  }
  // Rows fill pages in this order. Those of one lane stay together, so that a shard's pages are
  // few, and the short rows come last, so that they leave no gaps among the full ones.
  for (const bool full : {true, false}) {
    for (const auto& [place, bytes] : changed_) {
      if (!bytes || (bytes->size() > kShape.page * 15 / 16) != full) continue;
      changes.lanes.push_back(place.first);
      changes.firsts.push_back(place.second);
      changes.items.emplace_back(*bytes);
    }
  }
  return changes;
}

absl::StatusOr<bool> PostgresRuns::LoadHolder(uint64_t sequence, Run& run) {
  if (lane_was_empty_) return false;
  const Place place(lane_, sequence);
  if (Holder(place) == fetched_.end()) ENGRAM_RETURN_IF_ERROR(Fetch(place));
  const auto holder = Holder(place);
  if (holder == fetched_.end()) return false;
  if (!changed_.contains(holder->first)) {
    run = {holder->first.second, holder->second.bytes};
    return true;
  }
  // This is the lane's last run, wanted for extending. If it is gone, new items start another.
  const auto& [last, bytes] = *changed_.rbegin();
  if (bytes) run = {last.second, *bytes};
  return bytes.has_value();
}

absl::StatusOr<bool> PostgresRuns::LoadNext(Run& run) {
  const auto current = fetched_.find({lane_, run.first});
  if (current == fetched_.end() || current->second.next == 0) return false;
  return LoadHolder(current->second.next, run);
}

absl::Status PostgresRuns::Erase(uint64_t first) {
  changed_[{lane_, first}] = std::nullopt;
  return absl::OkStatus();
}

absl::Status PostgresRuns::Put(std::span<Run> runs) {
  for (Run& run : runs) {
    changed_.insert_or_assign(changed_.end(), {lane_, run.first}, std::move(run.bytes));
  }
  return absl::OkStatus();
}

PostgresRuns::Cache::const_iterator PostgresRuns::Holder(Place place) const {
  const auto after = fetched_.upper_bound(place);
  if (after == fetched_.begin()) return fetched_.end();
  const auto holder = std::prev(after);
  const uint64_t next = holder->second.next;
  const bool holds = holder->first.first == place.first && (next == 0 || place.second < next);
  return holds ? holder : fetched_.end();
}

absl::Status PostgresRuns::Fetch(Place place) {
  if (fetched_.size() > 2 * kLookAhead) fetched_.clear();
  const auto later = std::span(std::ranges::upper_bound(wanted_, place), wanted_.end());
  std::vector<uint64_t> lanes = {place.first};
  std::vector<uint64_t> sequences = {place.second};
  for (const Place& other : later.first(std::min(kLookAhead, later.size()))) {
    if (Holder(other) != fetched_.end()) continue;
    lanes.push_back(other.first);
    sequences.push_back(other.second);
  }
  return db_.Query(kSelectHolders, {memory_, lanes, sequences}, [&](Postgres::Row row) {
    fetched_[{row.Number(0), row.Number(1)}] = {std::string(row.Bytes(2)), row.Number(3)};
    return absl::OkStatus();
  });
}

}  // namespace engram::journal
