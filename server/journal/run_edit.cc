#include "journal/run_edit.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "engram/status.h"

namespace engram::journal {
namespace {

// A run that removals leave thin is packed together with those after it, into at most this many.
// That bounds the space that removals waste, and the work that one may cause.
constexpr size_t kMaxRepacked = 6;
// New runs go to the table whenever about this many bytes are ready.
constexpr size_t kBytesPerPut = size_t{1} << 20;

absl::Status Missing(uint64_t sequence) {
  return absl::DataLossError(absl::StrFormat("item number %d is missing", sequence));
}

// Neighbouring runs, and those that take their place.
struct Replacement {
  std::vector<uint64_t> old_firsts;
  std::vector<Run> runs;
  std::span<const ItemEdit> still_to_do;
  Tally tally;
  uint64_t changed_bytes = 0;
  size_t runs_with_rewrites = 0;  // among the old ones
};

class Editor {
 public:
  Editor(RunTable& table, MemoryId memory, RunShape shape)
      : table_(table), memory_(memory), shape_(shape) {}

  // `edits` are those to the added items.
  absl::Status Append(std::span<const Record> added, std::span<const ItemEdit> edits, Tally& tally);
  absl::Status Change(std::span<const ItemEdit> edits, Tally& tally);
  absl::Status Repack(std::span<const uint64_t> firsts);

  Edited Finish() && { return std::move(edited_); }

 private:
  // Needs at least one new run, and the first to start where the first old one does.
  absl::Status Replace(std::span<const uint64_t> old_firsts, std::span<Run> runs);
  // Whether the edits start by removing every item of the run just loaded.
  bool IsEmptiedBy(std::span<const ItemEdit> edits) const {
    return edits.size() >= items_.records.size() &&
           std::equal(items_.records.begin(), items_.records.end(), edits.begin(),
                      [](const Record& record, const ItemEdit& edit) {
                        return record.sequence == edit.sequence && !edit.record;
                      });
  }
  void PackNew(const Record& record, RunPacker& packer, Tally& tally) const {
    const uint32_t checksum = ItemChecksum(memory_, record);
    packer.Add(record, checksum);
    tally.Add(checksum);
  }
  void PackLoaded(RunPacker& packer) const {
    for (size_t i = 0; i < items_.records.size(); ++i) {
      packer.Add(items_.records[i], items_.checksums[i]);
    }
  }
  void PackEdited(RunPacker& packer, Replacement& plan) const;
  absl::StatusOr<Replacement> Plan(std::span<const ItemEdit> edits, Tally tally, size_t max_runs);

  // Follows a load into run_ by filling items_.
  absl::StatusOr<bool> Unpacked(absl::StatusOr<bool> found) {
    if (found.value_or(false))
      ENGRAM_RETURN_IF_ERROR(Unpack(memory_, run_.first, run_.bytes, items_));
    return found;
  }

  RunTable& table_;
  const MemoryId memory_;
  const RunShape shape_;
  Edited edited_;
  Run run_;
  UnpackedRun items_;
};

absl::Status Editor::Append(std::span<const Record> added, std::span<const ItemEdit> edits,
                            Tally& tally) {
  const uint64_t first = added.front().sequence;
  ENGRAM_ASSIGN_OR_RETURN(const bool has_last, Unpacked(table_.LoadHolder(first, run_)));
  const bool extends = has_last && run_.bytes.size() < shape_.enough;
  RunPacker packer(shape_, extends ? run_.first : first);
  if (extends) {
    PackLoaded(packer);
    edited_.firsts.push_back(run_.first);
  }
  const auto put = [&](std::vector<Run> runs) {
    const bool last_was_full = extends && !runs.empty() && runs.front().first == run_.first &&
                               runs.front().bytes.size() == run_.bytes.size();
    return table_.Put(std::span(runs).subspan(last_was_full ? 1 : 0));
  };
  uint64_t put_at = edited_.bytes + kBytesPerPut;
  for (Record record : added) {
    if (!edits.empty() && edits.front().sequence == record.sequence) {
      const std::optional<std::string_view> rewritten = edits.front().record;
      edits = edits.subspan(1);
      if (!rewritten) continue;
      record.bytes = *rewritten;
    }
    PackNew(record, packer, tally);
    edited_.bytes += record.bytes.size();
    if (edited_.bytes >= put_at) {
      ENGRAM_RETURN_IF_ERROR(put(packer.TakeFull()));
      put_at = edited_.bytes + kBytesPerPut;
    }
  }
  if (!edits.empty()) return Missing(edits.front().sequence);
  return put(std::move(packer).Finish());
}

absl::Status Editor::Change(std::span<const ItemEdit> edits, Tally& tally) {
  while (!edits.empty()) {
    ENGRAM_ASSIGN_OR_RETURN(Replacement plan, Plan(edits, tally, kMaxRepacked));
    if (plan.old_firsts.size() > 1 && plan.runs.size() >= plan.old_firsts.size() &&
        plan.runs_with_rewrites <= 1) {
      // It would save no row, so the neighbours are left alone.
      ENGRAM_ASSIGN_OR_RETURN(plan, Plan(edits, tally, 1));
    }
    if (plan.runs_with_rewrites > 0 || plan.old_firsts.size() > 1 || plan.runs.size() > 1) {
      for (const Run& run : plan.runs) edited_.firsts.push_back(run.first);
    }
    ENGRAM_RETURN_IF_ERROR(plan.runs.empty() ? table_.EraseEmptied(run_)
                                             : Replace(plan.old_firsts, plan.runs));
    edits = plan.still_to_do;
    tally = plan.tally;
    edited_.bytes += plan.changed_bytes;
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

// Packs the run just loaded as the edits leave it, and takes those edits off the plan's list.
void Editor::PackEdited(RunPacker& packer, Replacement& plan) const {
  std::span<const ItemEdit>& edits = plan.still_to_do;
  bool rewrote = false;
  for (size_t i = 0; i < items_.records.size(); ++i) {
    const Record& old = items_.records[i];
    if (edits.empty() || edits.front().sequence != old.sequence) {
      packer.Add(old, items_.checksums[i]);
      continue;
    }
    plan.tally.Remove(items_.checksums[i]);
    plan.changed_bytes += old.bytes.size();
    if (const std::optional<std::string_view> record = edits.front().record) {
      PackNew({old.sequence, *record}, packer, plan.tally);
      plan.changed_bytes += record->size();
      rewrote = true;
    }
    edits = edits.subspan(1);
  }
  plan.old_firsts.push_back(run_.first);
  if (rewrote) ++plan.runs_with_rewrites;
}

// Starts at the run that holds the first edit's item, and takes in the next while the last is thin.
// If that first run is emptied, it stays loaded and there are no new runs.
absl::StatusOr<Replacement> Editor::Plan(std::span<const ItemEdit> edits, Tally tally,
                                         size_t max_runs) {
  const uint64_t wanted = edits.front().sequence;
  ENGRAM_ASSIGN_OR_RETURN(bool found, Unpacked(table_.LoadHolder(wanted, run_)));
  Replacement plan{.still_to_do = edits, .tally = tally};
  RunPacker packer(shape_, run_.first);
  while (found) {
    PackEdited(packer, plan);
    if (packer.runs() == 0 || packer.runs() >= max_runs ||
        packer.last_run_bytes() >= shape_.thin()) {
      break;
    }
    ENGRAM_ASSIGN_OR_RETURN(found, Unpacked(table_.LoadNext(run_)));
    // A large run is not worth moving, and one that is emptied has a cheaper way to go.
    if (run_.bytes.size() > shape_.page || IsEmptiedBy(plan.still_to_do)) break;
  }
  if (plan.still_to_do.size() == edits.size()) return Missing(wanted);
  plan.runs = std::move(packer).Finish();
  return plan;
}

}  // namespace

absl::StatusOr<Edited> EditRuns(RunTable& table, MemoryId memory, const LaneEdit& lane,
                                Tally& tally) {
  Editor editor(table, memory, table.shape());
  const uint64_t first_added = lane.added.empty() ? UINT64_MAX : lane.added.front().sequence;
  const auto unwritten = std::ranges::lower_bound(lane.edits, first_added, {}, &ItemEdit::sequence);
  // Removing comes first, so that new items take the pages that it frees.
  ENGRAM_RETURN_IF_ERROR(editor.Change({lane.edits.begin(), unwritten}, tally));
  if (!lane.added.empty()) {
    ENGRAM_RETURN_IF_ERROR(editor.Append(lane.added, {unwritten, lane.edits.end()}, tally));
  }
  return std::move(editor).Finish();
}

absl::Status RepackRuns(RunTable& table, MemoryId memory, std::span<const uint64_t> firsts,
                        RunShape shape) {
  return Editor(table, memory, shape).Repack(firsts);
}

}  // namespace engram::journal
