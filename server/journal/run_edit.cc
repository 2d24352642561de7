#include "journal/run_edit.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "engram/status.h"

namespace engram::journal {
namespace {

// A run that removals leave under three quarters full is packed together with those after it, into
// at most this many. That bounds the space that removals waste, and the work that one may cause.
constexpr size_t kMaxRepacked = 6;
// New runs go to the table whenever about this many bytes are ready.
constexpr size_t kBytesPerPut = size_t{1} << 20;

absl::Status Missing(uint64_t sequence) {
  return absl::DataLossError(absl::StrFormat("item number %d is missing", sequence));
}

// Neighbouring runs, and those that take their place.
struct Rewrite {
  std::vector<uint64_t> old_firsts;
  std::vector<Run> runs;
  std::span<const uint64_t> still_to_remove;
  Tally tally;
  uint64_t removed_bytes = 0;
};

class Editor {
 public:
  Editor(RunTable& table, MemoryId memory, RunShape shape)
      : table_(table), memory_(memory), shape_(shape) {}

  absl::Status Append(std::span<const Revision> revisions, std::span<const uint64_t> skipped,
                      Tally& tally);
  absl::Status Remove(std::span<const uint64_t> removed, Tally& tally);
  absl::Status Repack(std::span<const uint64_t> firsts);

  uint64_t changed_bytes() const { return changed_bytes_; }

 private:
  // Needs at least one new run, and the first to start where the first old one does.
  absl::Status Replace(std::span<const uint64_t> old_firsts, std::span<Run> runs);
  // Whether the run just loaded has no item but those in `removed`.
  bool IsEmptiedBy(std::span<const uint64_t> removed) const {
    return removed.size() >= items_.records.size() &&
           std::equal(items_.records.begin(), items_.records.end(), removed.begin(),
                      [](const Record& record, uint64_t gone) { return record.sequence == gone; });
  }
  void PackLoaded(RunPacker& packer) const {
    for (size_t i = 0; i < items_.records.size(); ++i) {
      packer.Add(items_.records[i], items_.checksums[i]);
    }
  }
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
  const RunShape shape_;
  uint64_t changed_bytes_ = 0;
  Run run_;
  UnpackedRun items_;
};

absl::Status Editor::Append(std::span<const Revision> revisions, std::span<const uint64_t> skipped,
                            Tally& tally) {
  const auto adds = [](const Revision& revision) { return !revision.added.empty(); };
  if (std::none_of(revisions.begin(), revisions.end(), adds)) return absl::OkStatus();

  uint64_t sequence = revisions.front().from.next_sequence;
  ENGRAM_ASSIGN_OR_RETURN(const bool has_last, Unpacked(table_.LoadHolder(sequence, run_)));
  const bool extends = has_last && run_.bytes.size() < shape_.page;
  RunPacker packer(shape_, extends ? run_.first : sequence);
  if (extends) PackLoaded(packer);
  const auto put = [&](std::vector<Run> runs) {
    const bool last_was_full = extends && !runs.empty() && runs.front().first == run_.first &&
                               runs.front().bytes.size() == run_.bytes.size();
    return table_.Put(std::span(runs).subspan(last_was_full ? 1 : 0));
  };
  uint64_t put_at = changed_bytes_ + kBytesPerPut;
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
      changed_bytes_ += bytes.size();
      if (changed_bytes_ >= put_at) {
        ENGRAM_RETURN_IF_ERROR(put(packer.TakeFull()));
        put_at = changed_bytes_ + kBytesPerPut;
      }
    }
  }
  return put(std::move(packer).Finish());
}

absl::Status Editor::Remove(std::span<const uint64_t> removed, Tally& tally) {
  while (!removed.empty()) {
    ENGRAM_ASSIGN_OR_RETURN(Rewrite rewrite, PlanRewrite(removed, tally, kMaxRepacked));
    if (rewrite.old_firsts.size() > 1 && rewrite.runs.size() >= rewrite.old_firsts.size()) {
      // It would save no row, so the neighbours are left alone.
      ENGRAM_ASSIGN_OR_RETURN(rewrite, PlanRewrite(removed, tally, 1));
    }
    ENGRAM_RETURN_IF_ERROR(rewrite.runs.empty() ? table_.EraseEmptied(run_)
                                                : Replace(rewrite.old_firsts, rewrite.runs));
    removed = rewrite.still_to_remove;
    tally = rewrite.tally;
    changed_bytes_ += rewrite.removed_bytes;
  }
  return absl::OkStatus();
}

absl::Status Editor::Repack(std::span<const uint64_t> firsts) {
  RunPacker packer(shape_, firsts.front());
  for (const uint64_t first : firsts) {
    ENGRAM_ASSIGN_OR_RETURN(const bool found, Unpacked(table_.LoadHolder(first, run_)));
    if (!found) return Missing(first);
    PackLoaded(packer);
  }
  std::vector<Run> runs = std::move(packer).Finish();
  return Replace(firsts, runs);
}

absl::Status Editor::Replace(std::span<const uint64_t> old_firsts, std::span<Run> runs) {
  for (const uint64_t first : old_firsts.subspan(1)) ENGRAM_RETURN_IF_ERROR(table_.Erase(first));
  return table_.Put(runs);
}

// Starts at the run that holds removed.front(), and takes in the next while the last is thin. If
// that first run is emptied, it stays loaded and there are no new runs.
absl::StatusOr<Rewrite> Editor::PlanRewrite(std::span<const uint64_t> removed, Tally tally,
                                            size_t max_runs) {
  const uint64_t wanted = removed.front();
  ENGRAM_ASSIGN_OR_RETURN(bool found, Unpacked(table_.LoadHolder(wanted, run_)));
  std::vector<uint64_t> old_firsts;
  uint64_t removed_bytes = 0;
  RunPacker packer(shape_, run_.first);
  while (found) {
    old_firsts.push_back(run_.first);
    for (size_t i = 0; i < items_.records.size(); ++i) {
      if (!removed.empty() && removed.front() == items_.records[i].sequence) {
        removed = removed.subspan(1);
        tally.Remove(items_.checksums[i]);
        removed_bytes += items_.records[i].bytes.size();
      } else {
        packer.Add(items_.records[i], items_.checksums[i]);
      }
    }
    if (packer.runs() == 0 || packer.runs() >= max_runs ||
        packer.last_run_bytes() >= shape_.thin()) {
      break;
    }
    ENGRAM_ASSIGN_OR_RETURN(found, Unpacked(table_.LoadNext(run_)));
    // A large run is not worth moving, and one that is emptied has a cheaper way to go.
    if (run_.bytes.size() > shape_.page || IsEmptiedBy(removed)) break;
  }
  if (!removed.empty() && removed.front() == wanted) return Missing(wanted);
  return Rewrite{std::move(old_firsts), std::move(packer).Finish(), removed, tally, removed_bytes};
}

}  // namespace

absl::StatusOr<uint64_t> EditRuns(RunTable& table, std::span<const Revision> revisions,
                                  std::span<const uint64_t> removed, MemoryState& state) {
  if (revisions.empty()) return 0;
  Editor editor(table, state.memory.id, table.shape());
  // Removing comes first, so that new items take the pages that it frees.
  const auto unwritten =
      std::lower_bound(removed.begin(), removed.end(), revisions.front().from.next_sequence);
  ENGRAM_RETURN_IF_ERROR(state.Named(editor.Remove({removed.begin(), unwritten}, state.tally)));
  ENGRAM_RETURN_IF_ERROR(
      state.Named(editor.Append(revisions, {unwritten, removed.end()}, state.tally)));
  return editor.changed_bytes();
}

absl::Status RepackRuns(RunTable& table, MemoryId memory, std::span<const uint64_t> firsts,
                        RunShape shape) {
  return Editor(table, memory, shape).Repack(firsts);
}

}  // namespace engram::journal
