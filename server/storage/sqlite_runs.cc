#include "storage/sqlite_runs.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "engram/status.h"

namespace engram::storage {
namespace {

// SQLite keeps a row within its page if it leaves 35 bytes free, and the row's header takes 5.
constexpr size_t kRunBytes = kPageBytes - 40;
// A run that removals leave thinner than this is packed together with those after it, into at most
// kMaxRepacked runs. That bounds the space that removals waste, and the work that one may cause.
constexpr size_t kThinBytes = kRunBytes * 3 / 4;
constexpr size_t kMaxRepacked = 6;

}  // namespace

// Neighbouring runs, and those that take their place.
struct SqliteRuns::Rewrite {
  std::vector<uint64_t> old_firsts;
  std::vector<Run> runs;
  std::span<const uint64_t> still_to_remove;
  Tally tally;
};

SqliteRuns::SqliteRuns(Sqlite& db, MemoryId memory)
    : db_(db),
      memory_(memory),
      table_("runs_" + std::to_string(memory)),
      select_holder_("SELECT first, items FROM " + table_ +
                     " WHERE first <= ? ORDER BY first DESC LIMIT 1"),
      select_next_("SELECT first, items FROM " + table_ +
                   " WHERE first > ? ORDER BY first LIMIT 1") {}

absl::Status SqliteRuns::Create() {
  return db_.Script("CREATE TABLE " + table_ + " (first INTEGER PRIMARY KEY, items BLOB NOT NULL)");
}

absl::Status SqliteRuns::Drop() { return db_.Script("DROP TABLE " + table_); }

absl::Status SqliteRuns::Apply(std::span<const Revision> revisions,
                               std::span<const uint64_t> removed, Tally& tally) {
  if (revisions.empty()) return absl::OkStatus();
  // Removing comes first, so that new items take the pages that it frees.
  const auto unwritten =
      std::lower_bound(removed.begin(), removed.end(), revisions.front().from.next_sequence);
  ENGRAM_RETURN_IF_ERROR(Remove({removed.begin(), unwritten}, tally));
  return Append(revisions, {unwritten, removed.end()}, tally);
}

absl::Status SqliteRuns::Append(std::span<const Revision> revisions,
                                std::span<const uint64_t> skipped, Tally& tally) {
  const auto adds = [](const Revision& revision) { return !revision.added.empty(); };
  if (std::none_of(revisions.begin(), revisions.end(), adds)) return absl::OkStatus();

  uint64_t sequence = revisions.front().from.next_sequence;
  ENGRAM_ASSIGN_OR_RETURN(const bool has_last, Load(select_holder_, sequence));
  const bool extends = has_last && run_.bytes.size() < kRunBytes;
  RunPacker packer(kRunBytes, extends ? run_.first : sequence);
  for (size_t i = 0; extends && i < items_.records.size(); ++i) {
    packer.Add(items_.records[i], items_.checksums[i]);
  }
  for (const Revision& revision : revisions) {
    for (const std::string_view bytes : revision.added) {
      const Record record{sequence++, bytes};
      if (!skipped.empty() && skipped.front() == record.sequence) {
        skipped = skipped.subspan(1);
        continue;
      }
      const uint32_t checksum = ItemChecksum(memory_, record);
      packer.Add(record, checksum);
      tally.Add(checksum);
    }
  }
  const std::vector<Run> runs = std::move(packer).Finish();
  const bool last_was_full = extends && runs.front().bytes.size() == run_.bytes.size();
  return Put(std::span(runs).subspan(last_was_full ? 1 : 0));
}

absl::Status SqliteRuns::Remove(std::span<const uint64_t> removed, Tally& tally) {
  const std::string erase = "DELETE FROM " + table_ + " WHERE first = ?";
  while (!removed.empty()) {
    ENGRAM_ASSIGN_OR_RETURN(Rewrite rewrite, PlanRewrite(removed, tally, kMaxRepacked));
    if (rewrite.old_firsts.size() > 1 && rewrite.runs.size() >= rewrite.old_firsts.size()) {
      // It would save no row, so the neighbours are left alone.
      ENGRAM_ASSIGN_OR_RETURN(rewrite, PlanRewrite(removed, tally, 1));
    }
    for (size_t i = rewrite.runs.empty() ? 0 : 1; i < rewrite.old_firsts.size(); ++i) {
      ENGRAM_RETURN_IF_ERROR(db_.Execute(erase, {rewrite.old_firsts[i]}));
    }
    ENGRAM_RETURN_IF_ERROR(Put(rewrite.runs));
    removed = rewrite.still_to_remove;
    tally = rewrite.tally;
  }
  return absl::OkStatus();
}

// Starts at the run that holds removed.front(), and takes in the next while the last is thin.
absl::StatusOr<SqliteRuns::Rewrite> SqliteRuns::PlanRewrite(std::span<const uint64_t> removed,
                                                            Tally tally, size_t max_runs) {
  const uint64_t wanted = removed.front();
  ENGRAM_ASSIGN_OR_RETURN(bool found, Load(select_holder_, wanted));
  std::vector<uint64_t> old_firsts;
  RunPacker packer(kRunBytes, run_.first);
  while (found) {
    old_firsts.push_back(run_.first);
    for (size_t i = 0; i < items_.records.size(); ++i) {
      if (!removed.empty() && removed.front() == items_.records[i].sequence) {
        removed = removed.subspan(1);
        tally.Remove(items_.checksums[i]);
      } else {
        packer.Add(items_.records[i], items_.checksums[i]);
      }
    }
    if (packer.runs() == 0 || packer.runs() >= max_runs || packer.last_run_bytes() >= kThinBytes) {
      break;
    }
    ENGRAM_ASSIGN_OR_RETURN(found, Load(select_next_, run_.first));
  }
  if (!removed.empty() && removed.front() == wanted) {
    return absl::DataLossError(absl::StrFormat("item number %d is missing", wanted));
  }
  return Rewrite{std::move(old_firsts), std::move(packer).Finish(), removed, tally};
}

absl::StatusOr<bool> SqliteRuns::Load(const std::string& select, uint64_t sequence) {
  bool found = false;
  ENGRAM_RETURN_IF_ERROR(db_.Query(select, {sequence}, [&](Sqlite::Row row) {
    found = true;
    run_.first = row.Number(0);
    run_.bytes = row.Bytes(1);
    return Unpack(memory_, run_.first, run_.bytes, items_);
  }));
  return found;
}

absl::Status SqliteRuns::Put(std::span<const Run> runs) {
  const std::string put = "REPLACE INTO " + table_ + " VALUES (?, ?)";
  for (const Run& run : runs) {
    ENGRAM_RETURN_IF_ERROR(db_.Execute(put, {run.first, std::string_view{run.bytes}}));
  }
  return absl::OkStatus();
}

absl::StatusOr<Tally> SqliteRuns::Scan(
    uint64_t from, absl::FunctionRef<absl::Status(std::span<const Record>)> visit) {
  ENGRAM_ASSIGN_OR_RETURN(
      const uint64_t start,
      db_.Number("SELECT max(first) FROM " + table_ + " WHERE first <= ?", {from}));
  Tally tally;
  uint64_t next = 0;
  const auto visit_row = [&](Sqlite::Row row) {
    const uint64_t first = row.Number(0);
    ENGRAM_RETURN_IF_ERROR(Unpack(memory_, first, row.Bytes(1), items_));
    const std::span<const Record> records = items_.records;
    if (first < next) {
      return absl::DataLossError(absl::StrFormat("item number %d is out of order", first));
    }
    next = records.back().sequence + 1;
    size_t seen = 0;
    while (seen < records.size() && records[seen].sequence < from) ++seen;
    for (size_t i = seen; i < records.size(); ++i) tally.Add(items_.checksums[i]);
    return seen == records.size() ? absl::OkStatus() : visit(records.subspan(seen));
  };
  ENGRAM_RETURN_IF_ERROR(
      db_.Query("SELECT first, items FROM " + table_ + " WHERE first >= ? ORDER BY first", {start},
                visit_row));
  return tally;
}

}  // namespace engram::storage
