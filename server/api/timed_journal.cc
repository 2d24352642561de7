#include "api/timed_journal.h"

#include <utility>

namespace engram::api {
namespace {

using journal::MemoryId;

class TimedJournal final : public journal::Journal {
 public:
  TimedJournal(std::unique_ptr<Journal> journal, Durations& commits)
      : journal_(std::move(journal)), commits_(commits) {}

  bool exclusive() const override { return journal_->exclusive(); }

  absl::StatusOr<std::vector<journal::StoredMemory>> List() override { return journal_->List(); }

  absl::StatusOr<std::optional<journal::StoredMemory>> Find(std::string_view name) override {
    return journal_->Find(name);
  }

  absl::StatusOr<journal::StoredMemory> Create(const MemorySpec& spec) override {
    return journal_->Create(spec);
  }

  absl::Status Drop(MemoryId memory) override { return journal_->Drop(memory); }

  absl::Status Rename(std::string_view from, std::string_view to, bool replace) override {
    return journal_->Rename(from, to, replace);
  }

  absl::Status Commit(MemoryId memory, std::span<const journal::Revision> revisions) override {
    const Clock::time_point start = Clock::now();
    absl::Status status = journal_->Commit(memory, revisions);
    commits_.AddSince(start);
    return status;
  }

  std::unique_ptr<Turn> AwaitTurn(MemoryId memory, std::chrono::milliseconds needed) override {
    return journal_->AwaitTurn(memory, needed);
  }

  absl::StatusOr<journal::Position> Read(MemoryId memory, journal::Position from,
                                         const journal::ChangeReader& reader) override {
    return journal_->Read(memory, from, reader);
  }

 private:
  std::unique_ptr<Journal> journal_;
  Durations& commits_;
};

}  // namespace

std::unique_ptr<journal::Journal> TimeCommits(std::unique_ptr<journal::Journal> journal,
                                              Durations& commits) {
  return std::make_unique<TimedJournal>(std::move(journal), commits);
}

}  // namespace engram::api
