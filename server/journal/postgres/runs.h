#ifndef ENGRAM_SERVER_JOURNAL_POSTGRES_RUNS_H_
#define ENGRAM_SERVER_JOURNAL_POSTGRES_RUNS_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "journal/postgres/postgres.h"
#include "journal/run_edit.h"

namespace engram::journal {

// A draft of one commit's changes to a memory's runs. It only reads from the database, many rows at
// a time, and collects the changes for the caller to send in one statement.
class PostgresRuns final : private RunTable {
 public:
  // Four such rows fill a page, and are just too small to be moved to a TOAST table. Shorter rows
  // share pages too, and a commit may extend one in every lane, so only short ones are extended.
  static constexpr RunShape kShape{.page = 1984, .enough = 512};

  // The columns of the changes. They point into the draft. No two lanes share a `first`, since that
  // is the number of an item that the lane has held.
  struct Changes {
    std::vector<uint64_t> erased;
    std::vector<uint64_t> firsts;
    std::vector<uint64_t> lanes;
    std::vector<std::string_view> items;
    std::vector<uint64_t> edited;  // as Edited::firsts
  };

  PostgresRuns(Postgres& db, MemoryId memory) : db_(db), memory_(memory) {}

  // Saves fetching a lane's last run.
  void KeepLast(uint32_t lane, Run run) { fetched_[{lane, run.first}] = {std::move(run.bytes)}; }

  // Applies the plan, and keeps the lanes' tallies in step. Call it once.
  absl::StatusOr<Changes> Edit(std::span<const LaneEdit> plan, std::span<Tally> tallies);

 private:
  // A lane and a sequence number.
  using Place = std::pair<uint64_t, uint64_t>;
  struct Fetched {
    std::string bytes;
    uint64_t next = 0;  // the `first` of the lane's next run, or 0 if this is the last
  };
  using Cache = std::map<Place, Fetched>;

  RunShape shape() const override { return kShape; }
  absl::StatusOr<bool> LoadHolder(uint64_t sequence, Run& run) override;
  absl::StatusOr<bool> LoadNext(Run& run) override;
  absl::Status Erase(uint64_t first) override;
  absl::Status Put(std::span<Run> runs) override;

  Cache::const_iterator Holder(Place place) const;
  absl::Status Fetch(Place place);

  Postgres& db_;
  const MemoryId memory_;
  std::vector<Place> wanted_;  // whose holders the plan will need, ascending
  uint32_t lane_ = 0;          // that is being edited
  bool lane_was_empty_ = false;
  Cache fetched_;
  std::map<Place, std::optional<std::string>> changed_;  // nothing, for an erased row
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_POSTGRES_RUNS_H_
