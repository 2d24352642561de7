#include "journal/sqlite/survey.h"

#include <vector>

#include "engram/status.h"

namespace engram::journal {
namespace {

// A stretch that is not loose takes at most 1.34 times its bytes. The rest of the way to 1.5 is for
// free pages and for what changes between two surveys.
constexpr double kMaxRatio = 1.36;

constexpr uint64_t kRowsPerStep = 512;
constexpr uint64_t kPagesPerStretch = 128;

// Runs are repacked with items of up to 8 pages, so that they fill four fifths of their pages. A
// larger item is left alone: it wastes at most its own last page and that of the run before it.
constexpr RunShape kTight{.page = kRunBytes, .alone = 8 * kRunBytes};

}  // namespace

absl::Status SpaceSurvey::Step(Sqlite& db, uint64_t pages) {
  ENGRAM_ASSIGN_OR_RETURN(const MemoryId memory,
                          db.Number("SELECT min(id) FROM memories WHERE id >= ?", {memory_}));
  if (memory == 0) return EndWalk(db);
  SqliteRuns runs(db, memory);
  ENGRAM_ASSIGN_OR_RETURN(const std::vector<RunSize> rows,
                          runs.Sizes(memory == memory_ ? first_ : 0, kRowsPerStep));
  size_t passed = rows.size();
  if (phase_ == Phase::kMeasuring) {
    for (const RunSize& row : rows) bytes_ += row.bytes;
  } else {
    ENGRAM_ASSIGN_OR_RETURN(passed, RepackSome(runs, rows, pages));
  }
  const bool at_end = passed == rows.size() && passed < kRowsPerStep;
  memory_ = at_end ? memory + 1 : memory;
  first_ = at_end ? 0 : rows[passed - 1].first + 1;
  return absl::OkStatus();
}

absl::Status SpaceSurvey::EndWalk(Sqlite& db) {
  ENGRAM_ASSIGN_OR_RETURN(const Sqlite::Pages pages, db.CountPages());
  const bool too_large = pages.all - pages.free > kMaxRatio * bytes_ / kPageBytes + kSlackPages;
  phase_ = phase_ == Phase::kMeasuring && too_large ? Phase::kRepacking : Phase::kDone;
  memory_ = 0;
  return absl::OkStatus();
}

absl::StatusOr<size_t> SpaceSurvey::RepackSome(SqliteRuns& runs, std::span<const RunSize> rows,
                                               uint64_t pages) {
  size_t at = 0;
  for (uint64_t rewritten = 0; at < rows.size() && rewritten < pages;) {
    std::vector<uint64_t> stretch;
    uint64_t taken = 0;
    uint64_t bytes = 0;
    for (; at < rows.size() && rows[at].bytes < kTight.alone && taken < kPagesPerStretch; ++at) {
      stretch.push_back(rows[at].first);
      taken += kTight.Pages(rows[at].bytes);
      bytes += rows[at].bytes;
    }
    if (stretch.empty()) {
      ++at;
    } else if (bytes < (taken - 1) * kTight.thin()) {  // The last page is always partly empty.
      ENGRAM_RETURN_IF_ERROR(RepackRuns(runs, runs.memory(), stretch, kTight));
      rewritten += taken;
    }
  }
  return at;
}

}  // namespace engram::journal
