#include "journal/postgres/runs.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "engram/status.h"

namespace engram::journal {
namespace {

constexpr size_t kLookAhead = 512;  // removals whose runs are fetched at once

constexpr char kSelectHolders[] = R"(
  SELECT h.first,
         (SELECT items FROM engram.runs WHERE memory = $1 AND first = h.first),
         (SELECT min(first) FROM engram.runs WHERE memory = $1 AND first > h.first)
  FROM (SELECT DISTINCT (SELECT max(first) FROM engram.runs WHERE memory = $1 AND first <= wanted)
        FROM unnest($2) wanted) h (first)
  WHERE h.first IS NOT NULL)";

}  // namespace

PostgresRuns::PostgresRuns(Postgres& db, MemoryId memory, std::optional<Run> last,
                           std::span<const uint64_t> removed)
    : db_(db), memory_(memory), removed_(removed), empty_(!last) {
  if (last) fetched_[last->first] = {std::move(last->bytes)};
}

PostgresRuns::Changes PostgresRuns::changes() const {
  Changes changes;
  for (const auto& [first, bytes] : changed_) {
    (bytes ? changes.firsts : changes.erased).push_back(first);
    if (bytes) changes.items.emplace_back(*bytes);
  }
  return changes;
}

absl::StatusOr<bool> PostgresRuns::LoadHolder(uint64_t sequence, Run& run) {
  if (!empty_ && Holder(sequence) == fetched_.end()) ENGRAM_RETURN_IF_ERROR(Fetch(sequence));
  const auto holder = Holder(sequence);
  if (holder == fetched_.end()) return false;
  if (!changed_.contains(holder->first)) {
    run = {holder->first, holder->second.bytes};
    return true;
  }
  // This is the last run, wanted for extending. If it is gone, new items start another.
  const auto& [first, bytes] = *changed_.rbegin();
  if (bytes) run = {first, *bytes};
  return bytes.has_value();
}

absl::StatusOr<bool> PostgresRuns::LoadNext(Run& run) {
  const auto current = fetched_.find(run.first);
  if (current == fetched_.end() || current->second.next == 0) return false;
  return LoadHolder(current->second.next, run);
}

absl::Status PostgresRuns::Erase(uint64_t first) {
  changed_[first] = std::nullopt;
  return absl::OkStatus();
}

absl::Status PostgresRuns::Put(std::span<Run> runs) {
  for (Run& run : runs) changed_.insert_or_assign(changed_.end(), run.first, std::move(run.bytes));
  return absl::OkStatus();
}

PostgresRuns::Cache::const_iterator PostgresRuns::Holder(uint64_t sequence) const {
  const auto after = fetched_.upper_bound(sequence);
  if (after == fetched_.begin()) return fetched_.end();
  const auto holder = std::prev(after);
  return holder->second.next == 0 || sequence < holder->second.next ? holder : fetched_.end();
}

absl::Status PostgresRuns::Fetch(uint64_t sequence) {
  if (fetched_.size() > 2 * kLookAhead) fetched_.clear();
  const auto later =
      std::span(std::upper_bound(removed_.begin(), removed_.end(), sequence), removed_.end());
  std::vector<uint64_t> wanted = {sequence};
  for (const uint64_t other : later.first(std::min(kLookAhead, later.size()))) {
    if (Holder(other) == fetched_.end()) wanted.push_back(other);
  }
  return db_.Query(kSelectHolders, {memory_, wanted}, [&](Postgres::Row row) {
    fetched_[row.Number(0)] = {std::string(row.Bytes(1)), row.Number(2)};
    return absl::OkStatus();
  });
}

}  // namespace engram::journal
