#ifndef ENGRAM_SERVER_JOURNAL_POSTGRES_RUNS_H_
#define ENGRAM_SERVER_JOURNAL_POSTGRES_RUNS_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "journal/postgres/postgres.h"
#include "journal/run_edit.h"

namespace engram::journal {

// A draft of one commit's changes to a memory's runs. It only reads from the database, many rows at
// a time, and collects the changes for the caller to send in one statement.
class PostgresRuns final : public RunTable {
 public:
  // The columns of the changes. They point into the draft.
  struct Changes {
    std::vector<uint64_t> erased;
    std::vector<uint64_t> firsts;
    std::vector<std::string_view> items;
  };

  // `last` is the memory's last run, if it has any. `removed` tells which others will be wanted.
  PostgresRuns(Postgres& db, MemoryId memory, std::optional<Run> last,
               std::span<const uint64_t> removed);

  Changes changes() const;

  // Four such rows fill a page, and are just too small to be moved to a TOAST table.
  RunShape shape() const override { return {.page = 1984}; }
  absl::StatusOr<bool> LoadHolder(uint64_t sequence, Run& run) override;
  absl::StatusOr<bool> LoadNext(Run& run) override;
  absl::Status Erase(uint64_t first) override;
  absl::Status Put(std::span<Run> runs) override;

 private:
  struct Fetched {
    std::string bytes;
    uint64_t next = 0;  // the next run's `first`, or 0 if this is the last
  };
  using Cache = std::map<uint64_t, Fetched>;

  Cache::const_iterator Holder(uint64_t sequence) const;
  absl::Status Fetch(uint64_t sequence);

  Postgres& db_;
  const MemoryId memory_;
  const std::span<const uint64_t> removed_;
  const bool empty_;
  Cache fetched_;
  std::map<uint64_t, std::optional<std::string>> changed_;  // nothing, for an erased row
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_POSTGRES_RUNS_H_
