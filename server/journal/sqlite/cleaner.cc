#include "journal/sqlite/cleaner.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <new>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "engram/status.h"
#include "journal/sqlite/trash.h"

namespace engram::journal {
namespace {

// A survey is due once this many pages' worth of records have changed. As many pages may stay free
// for later writes.
uint64_t Tolerance(Sqlite::Pages pages) {
  return std::max(pages.all / 32, SpaceSurvey::kSlackPages / 2);
}

}  // namespace

SqliteCleaner::SqliteCleaner(Sqlite& db, CleaningPace pace) : db_(db), pace_(pace) {
  // The last server may have left any work undone.
  if (!db_.EmptyLog().ok()) NoteRemoval();
  const Sqlite::Pages pages = db_.CountPages().value_or(Sqlite::Pages{});
  if (HasTrash(db_).value_or(true) || pages.free > Tolerance(pages)) NoteRemoval();
  if (pages.all > SpaceSurvey::kSlackPages) unsurveyed_bytes_ = pages.all * kPageBytes;
  ticker_.emplace(pace_.tick, [this] { return Tick(); });
}

SqliteCleaner::~SqliteCleaner() {
  ticker_.reset();
  survey_.reset();
  last_failure_ = absl::OkStatus();
  while (TryStep(/*stopping=*/true)) {
  }
}

std::unique_lock<std::mutex> SqliteCleaner::TakeTurn() {
  // With one mutex, the thread that has just unlocked it could take it again and again.
  const std::lock_guard next(next_in_line_);
  return std::unique_lock(turn_);
}

void SqliteCleaner::Note(Churn churn) {
  last_write_ = Clock::now();
  unsurveyed_bytes_ += churn.bytes;
  if (churn.removed) NoteRemoval();
}

void SqliteCleaner::NoteRemoval() {
  untidy_ = true;
  if (!unerased_since_) unerased_since_ = Clock::now();
}

SqliteCleaner::Clock::duration SqliteCleaner::Tick() {
  const std::unique_lock turn = TakeTurn();
  const Clock::time_point start = Clock::now();
  if (!TryStep(/*stopping=*/false)) return pace_.tick;
  // While there are writers, they get a quarter of the time.
  return start - last_write_ < pace_.tick ? (Clock::now() - start) / 3 : Clock::duration::zero();
}

bool SqliteCleaner::TryStep(bool stopping) {
  absl::StatusOr<bool> more;
  try {
    more = Step(stopping);
  } catch (const std::bad_alloc&) {
    more = absl::UnavailableError("the journal is out of RAM");
  }
  if (more.ok()) return *more;
  if (absl::IsResourceExhausted(more.status()) && step_pages_ > 1) {
    // A smaller step may fit on a full disk, and make room for larger ones.
    step_pages_ /= 2;
    return true;
  }
  if (std::exchange(last_failure_, more.status()) != more.status()) {
    spdlog::warn("erasing and shrinking are put off: {}",
                 static_cast<std::string>(last_failure_.message()));
  }
  return false;
}

absl::StatusOr<bool> SqliteCleaner::Step(bool stopping) {
  // An empty log slows writes until it has grown again, and a survey takes time from them. So both
  // wait for a pause in the writes, though not for long.
  const Clock::time_point now = Clock::now();
  const bool quiet = stopping || now - last_write_ >= pace_.tick;
  const bool overdue = unerased_since_ && now - *unerased_since_ >= pace_.patience;
  if (!stopping && !survey_ && unsurveyed_bytes_ > 0 &&
      (quiet || now - last_survey_ >= pace_.patience)) {
    ENGRAM_RETURN_IF_ERROR(StartSurveyIfDue());
  }
  if (overdue || (unerased_since_ && quiet && !untidy_)) {
    ENGRAM_RETURN_IF_ERROR(db_.EmptyLog());
    unerased_since_.reset();
    if (!untidy_) last_failure_ = absl::OkStatus();
    return true;
  }
  if (!untidy_ && !survey_) return false;
  ENGRAM_RETURN_IF_ERROR(Tidy());
  return true;
}

absl::Status SqliteCleaner::StartSurveyIfDue() {
  ENGRAM_ASSIGN_OR_RETURN(const Sqlite::Pages pages, db_.CountPages());
  if (unsurveyed_bytes_ / kPageBytes > Tolerance(pages)) {
    unsurveyed_bytes_ = 0;
    survey_.emplace();
  }
  return absl::OkStatus();
}

absl::Status SqliteCleaner::Tidy() {
  // Writes purge too, so the log may hold trash even if this step finds none.
  if (untidy_) NoteRemoval();
  const uint64_t log_before = db_.log_pages();
  std::optional<SpaceSurvey> survey = survey_;
  uint64_t purged = 0;
  bool too_free = false;
  absl::Status status = db_.Transact("BEGIN IMMEDIATE", [&] {
    ENGRAM_ASSIGN_OR_RETURN(const Sqlite::Pages before, db_.CountPages());
    ENGRAM_ASSIGN_OR_RETURN(purged, PurgeTrash(db_, step_pages_));
    too_free = before.free > Tolerance(before);
    if (purged == 0 && !too_free && survey) {
      ENGRAM_RETURN_IF_ERROR(survey->Step(db_, step_pages_));
    }
    // Pages from the end of the file take the place of those just freed, so the zeros in those are
    // never written. This must come last: a page that a transaction cuts off and then takes again
    // would keep its old bytes.
    ENGRAM_ASSIGN_OR_RETURN(const Sqlite::Pages after, db_.CountPages());
    uint64_t cut = after.free - std::min(before.free, after.free);
    if (too_free) cut = std::max(cut, step_pages_);
    if (cut == 0) return absl::OkStatus();
    return db_.Script(absl::StrFormat("PRAGMA incremental_vacuum(%d)", cut));
  });
  if (!status.ok()) {
    db_.EmptyLog().IgnoreError();  // gives back what the failed step took
    return status;
  }
  if (db_.log_pages() != log_before) {
    step_pages_ = std::min(2 * step_pages_, kStepPages);
    db_.Checkpoint();
    // If a reader is in the way, more steps would only lengthen the log. It must be emptied first.
    if (db_.log_pages() != 0) unerased_since_ = Clock::now() - pace_.patience;
  }
  untidy_ = purged > 0 || too_free;
  unsurveyed_bytes_ += purged * kPageBytes;
  if (survey_) last_survey_ = Clock::now();
  survey_ = survey && !survey->done() ? survey : std::nullopt;
  return absl::OkStatus();
}

}  // namespace engram::journal
