#include "storage/run_edit.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "engram/status.h"

namespace engram::storage {
namespace {

// A run that removals leave under three quarters full is packed together with those after it, into
// at most this many. That bounds the space that removals waste, and the work that one may cause.
constexpr size_t kMaxRepacked = 6;

// Neighbouring runs, and those that take their place.
struct Rewrite {
  std::vector<uint64_t> old_firsts;
  std::vector<Run> runs;
  std::span<const uint64_t> still_to_remove;
  Tally tally;
};

class Editor {
 public:
  Editor(RunTable& table, MemoryId memory)
      : table_(table), memory_(memory), thin_bytes_(table.capacity() * 3 / 4) {}

  absl::Status Append(std::span<const Revision> revisions, std::span<const uint64_t> skipped,
                      Tally& tally);
  absl::Status Remove(std::span<const uint64_t> removed, Tally& tally);

 private:
  absl::StatusOr<Rewrite> PlanRewrite(std::span<const uint64_t> removed, Tally tally,
                                      size_t max_runs);

  // Follows a load into run_ by filling items_.
  absl::StatusOr<bool> Unpacked(absl::StatusOr<bool> found) {
    if (found.value_or(false))
      ENGRAM_RETURN_IF_ERROR(Unpack(memory_, run_.first, run_.bytes, items_));
    return found;
  }

  RunTable& table_;
  const MemoryId memory_;
  const size_t thin_bytes_;
  Run run_;
  UnpackedRun items_;
};

absl::Status Editor::Append(std::span<const Revision> revisions, std::span<const uint64_t> skipped,
                            Tally& tally) {
  const auto adds = [](const Revision& revision) { return !revision.added.empty(); };
  if (std::none_of(revisions.begin(), revisions.end(), adds)) return absl::OkStatus();

  uint64_t sequence = revisions.front().from.next_sequence;
  ENGRAM_ASSIGN_OR_RETURN(const bool has_last, Unpacked(table_.LoadHolder(sequence, run_)));
  const bool extends = has_last && run_.bytes.size() < table_.capacity();
  RunPacker packer(table_.capacity(), extends ? run_.first : sequence);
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
  std::vector<Run> runs = std::move(packer).Finish();
  const bool last_was_full = extends && runs.front().bytes.size() == run_.bytes.size();
  return table_.Put(std::span(runs).subspan(last_was_full ? 1 : 0));
}

absl::Status Editor::Remove(std::span<const uint64_t> removed, Tally& tally) {
  while (!removed.empty()) {
    ENGRAM_ASSIGN_OR_RETURN(Rewrite rewrite, PlanRewrite(removed, tally, kMaxRepacked));
    if (rewrite.old_firsts.size() > 1 && rewrite.runs.size() >= rewrite.old_firsts.size()) {
      // It would save no row, so the neighbours are left alone.
      ENGRAM_ASSIGN_OR_RETURN(rewrite, PlanRewrite(removed, tally, 1));
    }
    for (size_t i = rewrite.runs.empty() ? 0 : 1; i < rewrite.old_firsts.size(); ++i) {
      ENGRAM_RETURN_IF_ERROR(table_.Erase(rewrite.old_firsts[i]));
    }
    ENGRAM_RETURN_IF_ERROR(table_.Put(rewrite.runs));
    removed = rewrite.still_to_remove;
    tally = rewrite.tally;
  }
  return absl::OkStatus();
}

// Starts at the run that holds removed.front(), and takes in the next while the last is thin.
absl::StatusOr<Rewrite> Editor::PlanRewrite(std::span<const uint64_t> removed, Tally tally,
                                            size_t max_runs) {
  const uint64_t wanted = removed.front();
  ENGRAM_ASSIGN_OR_RETURN(bool found, Unpacked(table_.LoadHolder(wanted, run_)));
  std::vector<uint64_t> old_firsts;
  RunPacker packer(table_.capacity(), run_.first);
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
    if (packer.runs() == 0 || packer.runs() >= max_runs || packer.last_run_bytes() >= thin_bytes_) {
      break;
    }
    ENGRAM_ASSIGN_OR_RETURN(found, Unpacked(table_.LoadNext(run_)));
  }
  if (!removed.empty() && removed.front() == wanted) {
    return absl::DataLossError(absl::StrFormat("item number %d is missing", wanted));
  }
  return Rewrite{std::move(old_firsts), std::move(packer).Finish(), removed, tally};
}

}  // namespace

absl::Status EditRuns(RunTable& table, std::span<const Revision> revisions,
                      std::span<const uint64_t> removed, MemoryState& state) {
  if (revisions.empty()) return absl::OkStatus();
  Editor editor(table, state.memory.id);
  // Removing comes first, so that new items take the pages that it frees.
  const auto unwritten =
      std::lower_bound(removed.begin(), removed.end(), revisions.front().from.next_sequence);
  ENGRAM_RETURN_IF_ERROR(state.Named(editor.Remove({removed.begin(), unwritten}, state.tally)));
  return state.Named(editor.Append(revisions, {unwritten, removed.end()}, state.tally));
}

}  // namespace engram::storage
