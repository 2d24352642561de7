#ifndef ENGRAM_TESTS_ENGINE_MEMORY_FIXTURE_H_
#define ENGRAM_TESTS_ENGINE_MEMORY_FIXTURE_H_

#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <functional>
#include <utility>

#include "engine/catalog.h"
#include "engine/query.h"
#include "engram/status.h"
#include "journal/sqlite/sqlite_journal.h"
#include "support/naive_memory.h"
#include "support/random_keys.h"

namespace engram::engine {

// Passes everything on, but can refuse a commit, or report a write that went through as failed.
class LossyJournal : public journal::Journal {
 public:
  explicit LossyJournal(std::shared_ptr<Journal> real, bool exclusive = true)
      : real_(std::move(real)), exclusive_(exclusive) {}

  bool exclusive() const override { return exclusive_; }
  absl::StatusOr<std::vector<journal::StoredMemory>> List() override { return real_->List(); }
  absl::StatusOr<journal::StoredMemory> Create(const MemorySpec& spec) override {
    ENGRAM_ASSIGN_OR_RETURN(journal::StoredMemory created, real_->Create(spec));
    ENGRAM_RETURN_IF_ERROR(Reply());
    return created;
  }
  absl::Status Drop(journal::MemoryId memory) override {
    ENGRAM_RETURN_IF_ERROR(real_->Drop(memory));
    return Reply();
  }
  absl::Status Rename(std::string_view from, std::string_view to, bool replace) override {
    ENGRAM_RETURN_IF_ERROR(real_->Rename(from, to, replace));
    return Reply();
  }
  absl::Status Commit(journal::MemoryId memory,
                      std::span<const journal::Revision> revisions) override {
    ENGRAM_RETURN_IF_ERROR(before_commit(revisions));
    ENGRAM_RETURN_IF_ERROR(real_->Commit(memory, revisions));
    return Reply();
  }
  absl::StatusOr<journal::Position> Read(journal::MemoryId memory, journal::Position from,
                                         const journal::ChangeReader& reader) override {
    return real_->Read(memory, from, reader);
  }

  // Each spoils the next write, after it has gone through.
  std::atomic<bool> lose_reply = false;
  std::atomic<bool> run_out_of_ram = false;
  std::function<absl::Status(std::span<const journal::Revision>)> before_commit = [](auto) {
    return absl::OkStatus();
  };

 private:
  absl::Status Reply() {
    if (run_out_of_ram.exchange(false)) throw std::bad_alloc();
    return lose_reply.exchange(false) ? absl::UnavailableError("lost") : absl::OkStatus();
  }

  std::shared_ptr<Journal> real_;
  bool exclusive_;
};

inline std::vector<std::pair<std::string, int>> Matches(const Snapshot& snapshot,
                                                        const Outcome& outcome) {
  std::vector<std::pair<std::string, int>> matches;
  for (const bits::Hit& hit : outcome.matches) {
    snapshot.items()[hit.place].details.CopyId(matches.emplace_back("", hit.distance).first);
  }
  return matches;
}

inline naive::Answer Complete(const Snapshot& snapshot, const naive::Question& asked) {
  RamBudget budget(0);
  Task task(budget);
  const QueryOptions options{asked.top, asked.radius, {asked.tags.begin(), asked.tags.end()}};
  Query query = Query::Prepare(snapshot, QueryCall::kComplete, options, task).value();
  const Cue cue{Bits(asked.key), Bits(asked.value)};
  const Outcome& outcome = query.Next({&cue, 1}).value()[0];
  return {std::string(Name(query.VerdictOf(outcome))), outcome.output.key.ToString(),
          outcome.output.value.ToString(), Matches(snapshot, outcome)};
}

inline std::vector<naive::Item> Contents(const Snapshot& snapshot) {
  std::vector<naive::Item> items;
  snapshot.items().ForEach(0, [&](bits::Place place) {
    Item item;
    snapshot.items()[place].CopyTo(snapshot.items().layout(), item);
    items.push_back({item.id,
                     item.key.ToString(),
                     item.value.ToString(),
                     item.payload,
                     {item.tags.begin(), item.tags.end()}});
    return true;
  });
  return items;
}

class MemoryTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "engram-XXXXXX";
    directory_ = mkdtemp(name.data());
    Restart();
  }
  void TearDown() override {
    memory_.reset();
    catalog_.reset();
    sqlite_.reset();
    std::filesystem::remove_all(directory_);
  }

  void Restart(size_t max_ram = size_t{1} << 30) {
    memory_.reset();
    catalog_.reset();
    sqlite_.reset();
    sqlite_ = journal::OpenSqliteJournal(directory_).value();
    auto journal = std::make_unique<LossyJournal>(sqlite_);
    journal_ = journal.get();
    catalog_ = Catalog::Open(std::move(journal), max_ram).value();
    memory_ = catalog_->Find("m").value_or(nullptr);
  }

  void Create(MemorySpec spec) {
    EXPECT_TRUE(memory_ == nullptr || catalog_->Drop("m").ok());
    spec.name = "m";
    memory_ = catalog_->Create(spec).value();
  }

  ItemList Batch(const std::vector<naive::Item>& items) const {
    ItemList batch(memory_->snapshot()->items().layout());
    for (const naive::Item& item : items) {
      const absl::Status status = batch.Add({item.id,
                                             Bits(item.key),
                                             Bits(item.value),
                                             item.payload,
                                             {item.tags.rbegin(), item.tags.rend()}});
      EXPECT_TRUE(status.ok()) << status;
    }
    return batch;
  }

  // The fates as the naive memory gives them, or the error's message.
  std::vector<std::string> Store(const std::vector<naive::Item>& items,
                                 std::optional<int> unless_within = std::nullopt) {
    Task task(catalog_->ram());
    const absl::StatusOr<StoreOutcome> outcome =
        memory_->Store(Batch(items), {unless_within}, task);
    if (!outcome.ok()) return {static_cast<std::string>(outcome.status().message())};
    std::vector<std::string> fates;
    for (size_t i = 0; i < items.size(); ++i) {
      fates.push_back(std::string(Name(outcome->fates[i])) +
                      (outcome->blocking_ids.empty() ? "" : outcome->blocking_ids[i]));
    }
    return fates;
  }

  std::vector<bool> Delete(const std::vector<std::string>& ids) {
    Task task(catalog_->ram());
    return memory_->Delete(std::vector<std::string_view>(ids.begin(), ids.end()), task)
        .value()
        .deleted;
  }

  static std::vector<naive::Item> Numbered(RandomKeys& random, size_t begin, size_t end) {
    std::vector<naive::Item> items;
    for (size_t i = begin; i < end; ++i) items.push_back({std::to_string(i), random.Key()});
    return items;
  }

  void RunRandomHistory(const MemorySpec& spec, Shape shape, uint64_t seed);

  std::filesystem::path directory_;
  std::shared_ptr<journal::Journal> sqlite_;
  LossyJournal* journal_ = nullptr;
  std::unique_ptr<Catalog> catalog_;
  std::shared_ptr<Memory> memory_;
};

}  // namespace engram::engine

#endif  // ENGRAM_TESTS_ENGINE_MEMORY_FIXTURE_H_
