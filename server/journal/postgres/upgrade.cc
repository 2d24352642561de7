#include "journal/postgres/upgrade.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "engram/status.h"
#include "journal/format1.h"
#include "journal/postgres/runs.h"
#include "journal/postgres/schema.h"
#include "journal/postgres/tables.h"
#include "journal/run_scan.h"

namespace engram::journal {
namespace {

constexpr std::chrono::milliseconds kPause(50);

// The rows of memories whose drop was interrupted go with the old table of runs.
constexpr char kSetAside[] = R"(
  DROP TABLE engram.memories, engram.commits, engram.dropped;
  ALTER TABLE engram.runs RENAME TO old_runs;
  ALTER INDEX IF EXISTS engram.runs_pkey RENAME TO old_runs_pkey)";

// About 4 MB of a memory's runs, and at least one if any is left.
constexpr char kSelectOldRuns[] = R"(
  SELECT first, items FROM (
    SELECT first, items, sum(length(items)) OVER (ORDER BY first) - length(items) AS earlier
    FROM engram.old_runs WHERE memory = $1 AND first >= $2 ORDER BY first LIMIT 2048) r
  WHERE earlier < 4000000 ORDER BY first)";

constexpr char kSelectEntered[] = R"(
  SELECT format('%s at %s (backend %s)', application_name,
                coalesce(host(client_addr), 'a local or hidden address'), min(pid))
  FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE locktype = 'advisory' AND (classid, objid, objsubid) = (1164863346, 1, 2)
    AND datname = current_database()
  GROUP BY application_name, client_addr ORDER BY 1)";

constexpr char kLockOldTables[] =
    "BEGIN; LOCK engram.memories, engram.runs, engram.commits, engram.dropped";

constexpr char kSelectLockers[] = R"(
  SELECT DISTINCT format('%s (backend %s)', application_name, pid)
  FROM pg_locks l JOIN pg_stat_activity a USING (pid) JOIN pg_class c ON c.oid = relation
  WHERE granted AND l.database = a.datid AND datname = current_database()
    AND relnamespace = 'engram'::regnamespace ORDER BY 1)";

// What users have built on the old tables or on their row types. Dropping the tables would fail for
// some, such as views, and silently take others along, such as triggers and publications' entries.
// The tables' own constraints are left out.
constexpr char kSelectDependents[] = R"(
  SELECT DISTINCT replace(pg_describe_object(classid, objid, 0), 'rule _RETURN on ', '')
  FROM pg_class c JOIN pg_depend
    ON (refclassid, refobjid) IN (('pg_class'::regclass, c.oid), ('pg_type'::regclass, reltype))
  WHERE relnamespace = 'engram'::regnamespace
    AND relname IN ('memories', 'runs', 'commits', 'dropped')
    AND (deptype = 'n' OR deptype = 'a' AND classid <> 'pg_constraint'::regclass) ORDER BY 1)";

// The query's one column, as a list for a message.
absl::StatusOr<std::string> Listed(Postgres& db, const char* sql) {
  std::vector<std::string> names;
  ENGRAM_RETURN_IF_ERROR(db.Query(sql, {}, [&](Postgres::Row row) {
    names.push_back(Quoted(row.Bytes(0)));
    return absl::OkStatus();
  }));
  return absl::StrJoin(names, ", ");
}

// Begins the upgrade's transaction, or names what is in its way.
absl::Status TakeOldTables(Postgres& db) {
  if (absl::Status locked = db.Script(kLockOldTables); !locked.ok()) {
    if (db.mismatched() || db.timed_out() || !db.Script("ROLLBACK").ok()) return locked;
    const std::string lockers = Listed(db, kSelectLockers).value_or("");
    if (lockers.empty()) return locked;
    return absl::FailedPreconditionError("the tables are in use by " + lockers +
                                         "; try again when that has ended");
  }
  ENGRAM_ASSIGN_OR_RETURN(const std::string dependents, Listed(db, kSelectDependents));
  if (dependents.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError("it replaces the tables, and these depend on them: " +
                                       dependents + "; remove them, and add them again afterwards");
}

// Deals one memory's items into lanes, and writes their runs.
class Dealer {
 public:
  Dealer(Postgres& db, MemoryState& state)
      : db_(db), state_(state), lanes_(state.lanes()), packers_(lanes_.count) {}

  absl::Status Add(std::span<const Record> records) {
    for (const Record& record : records) {
      const uint32_t lane = lanes_.Of(record.bytes);
      const uint32_t checksum = ItemChecksum(state_.memory.id, record);
      std::optional<RunPacker>& packer = packers_[lane];
      if (!packer) packer.emplace(PostgresRuns::kShape, record.sequence);
      packer->Add(record, checksum);
      state_.tallies[lane].Add(checksum);
    }
    return absl::OkStatus();
  }

  // Writes the runs that are full or, at the end, all of them.
  absl::Status Write(bool at_end) {
    std::vector<uint64_t> firsts;
    std::vector<uint64_t> lanes;
    std::vector<std::string> items;
    for (uint32_t lane = 0; lane < lanes_.count; ++lane) {
      std::optional<RunPacker>& packer = packers_[lane];
      if (!packer) continue;
      for (Run& run : at_end ? std::move(*packer).Finish() : packer->TakeFull()) {
        firsts.push_back(run.first);
        lanes.push_back(lane);
        items.push_back(std::move(run.bytes));
      }
    }
    if (firsts.empty()) return absl::OkStatus();
    const std::vector<std::string_view> views(items.begin(), items.end());
    return db_
        .Number("INSERT INTO engram.runs SELECT $1, unnest($2), unnest($3), unnest($4)",
                {state_.memory.id, firsts, lanes, views})
        .status();
  }

 private:
  Postgres& db_;
  MemoryState& state_;
  const Lanes lanes_;
  std::vector<std::optional<RunPacker>> packers_;
};

// The items are checked as they are at a start, so that the new tallies cannot hide a loss.
absl::Status CopyMemory(Postgres& db, const MemoryState& old, uint32_t lanes) {
  MemoryState state = old;
  state.tallies.assign(lanes, {});
  Dealer dealer(db, state);
  const ChangeReader reader{.added = [&](auto records) { return dealer.Add(records); }};
  RunScan scan(old, {}, reader);
  ENGRAM_RETURN_IF_ERROR(scan.Start({}));
  uint64_t next = 0;
  for (bool at_end = false; !at_end;) {
    at_end = true;
    ENGRAM_RETURN_IF_ERROR(db.Query(kSelectOldRuns, {old.memory.id, next}, [&](Postgres::Row row) {
      at_end = false;
      next = row.Number(0) + 1;
      return old.Named(scan.Add(/*lane=*/0, row.Number(0), row.Bytes(1)));
    }));
    ENGRAM_RETURN_IF_ERROR(dealer.Write(at_end));
  }
  ENGRAM_RETURN_IF_ERROR(scan.Finish().status());
  return InsertMemory(db, state);
}

absl::Status CopySchema(Postgres& db, uint32_t lanes) {
  ENGRAM_RETURN_IF_ERROR(TakeOldTables(db));
  std::vector<MemoryState> states;
  ENGRAM_RETURN_IF_ERROR(
      db.Query("SELECT id, name, state, stamp FROM engram.memories", {}, [&](Postgres::Row row) {
        ENGRAM_ASSIGN_OR_RETURN(states.emplace_back(),
                                DecodeFormat1State(row.Number(0), row.Bytes(1), row.Bytes(2)));
        states.back().memory.position.stamp = row.Number(3);
        return absl::OkStatus();
      }));
  ENGRAM_RETURN_IF_ERROR(db.Script(kSetAside));
  ENGRAM_RETURN_IF_ERROR(db.Script(kCreateTables));
  for (const MemoryState& state : states) ENGRAM_RETURN_IF_ERROR(CopyMemory(db, state, lanes));
  return db.Script(
      absl::StrFormat("DROP TABLE engram.old_runs; UPDATE engram.format SET version = %d; COMMIT",
                      kPostgresFormat));
}

absl::Status OldServersAreConnected(Postgres& db) {
  std::vector<std::string> servers;
  ENGRAM_RETURN_IF_ERROR(db.Query(kSelectEntered, {}, [&](Postgres::Row row) {
    servers.emplace_back(row.Bytes(0));
    return absl::OkStatus();
  }));
  return absl::FailedPreconditionError(absl::StrFormat(
      "the database has format 1 and cannot be upgraded while release 1 is connected to it: %s; "
      "stop every replica of release 1, and then start this one again",
      absl::StrJoin(servers, ", ")));
}

// Each connection of release 1 enters before it reads the format, and stays until it closes. So
// none is left once this one is alone, and any that comes later finds format 2 and is refused.
absl::Status Upgrade(Postgres& db, uint32_t lanes) {
  ENGRAM_ASSIGN_OR_RETURN(const bool alone, Enter(db, /*alone=*/true));
  if (!alone) return OldServersAreConnected(db);
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t bytes,
                          db.Number("SELECT pg_total_relation_size('engram.runs')", {}));
  spdlog::info("upgrading the database from format 1 to format {}", kPostgresFormat);
  return UpgradeFailed(
      CopySchema(db, lanes),
      absl::StrFormat("up to %d MiB in the database for a copy and as much for its log",
                      (bytes * 11 / 10 >> 20) + 1));
}

}  // namespace

absl::Status UpgradeIfOld(Postgres& db, uint32_t lanes) {
  for (bool waited = false;; waited = true) {
    ENGRAM_ASSIGN_OR_RETURN(uint64_t format, SchemaFormat(db));
    // With nothing to do, it only makes sure that a server that has just upgraded has let go.
    ENGRAM_ASSIGN_OR_RETURN(
        const uint64_t locked,
        db.Number(format == 1 ? "SELECT 1 WHERE pg_try_advisory_lock(1164863346, 0)"
                              : "SELECT 1 WHERE pg_try_advisory_xact_lock_shared(1164863346, 0)",
                  {}));
    if (locked != 0) {
      if (format != 1) return absl::OkStatus();
      ENGRAM_ASSIGN_OR_RETURN(format, SchemaFormat(db));
      if (format == 1) ENGRAM_RETURN_IF_ERROR(Upgrade(db, lanes));
      // Those that wait for the schema's lock go on to enter, so that lock is the last to go.
      return db.Script(
          "SELECT pg_advisory_unlock(1164863346, 1); SELECT pg_advisory_unlock(1164863346, 0)");
    }
    if (format == 1 && !waited) spdlog::info("waiting for another server to upgrade the database");
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace engram::journal
