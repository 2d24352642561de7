#include "journal/postgres/tables.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/random/random.h"
#include "absl/strings/str_format.h"
#include "engram/status.h"
#include "journal/coding.h"
#include "journal/memory_state.h"
#include "journal/postgres/runs.h"
#include "journal/run_scan.h"

namespace engram::journal {
namespace {

// Commits stay listed for kKeptAge of their memory's age, and are pruned each time that the age
// passes a multiple of kPruneEvery.
constexpr uint64_t kKeptAge = 65536;
constexpr uint64_t kPruneEvery = 16384;

// A row for each of the given lanes, with its last run if it has one. Only the first has the state.
constexpr char kSelectStateAndLastRuns[] = R"(
  SELECT id, name, spec, CASE WHEN coalesce(place, 1) = 1 THEN state END, stamp, wanted, first, items
  FROM engram.memories LEFT JOIN unnest($2) WITH ORDINALITY w (wanted, place) ON true
  LEFT JOIN LATERAL (SELECT first, items FROM engram.runs WHERE memory = $1 AND lane = wanted
                     ORDER BY first DESC LIMIT 1) r ON true
  WHERE id = $1)";

// Every part waits on the compare-and-swap, and does nothing if that fails.
constexpr char kCommit[] = R"(
  WITH won AS (
    UPDATE engram.memories SET state = $4, stamp = $5
    WHERE id = $1 AND state = $2 AND stamp = $3
      AND (SELECT CASE $6 WHEN 1 THEN true ELSE pg_try_advisory_xact_lock_shared($1) END)
    RETURNING id
  ), erased AS (
    DELETE FROM engram.runs WHERE memory = $1 AND first = ANY ($7) AND EXISTS (SELECT FROM won)
  ), put AS (
    INSERT INTO engram.runs SELECT id, unnest($8), unnest($9), unnest($10) FROM won
    ON CONFLICT (memory, first, lane) DO UPDATE SET items = excluded.items
  ), listed AS (
    INSERT INTO engram.commits SELECT id, $11, $12, $13, $14 FROM won
  ), pruned AS (
    DELETE FROM engram.commits
    WHERE $15 > 0 AND memory = $1 AND age < $15 AND EXISTS (SELECT FROM won)
  )
  SELECT count(*) FROM won)";

// Takes the id, the old and the new name, the new `spec`, and whether to replace. Rows are locked
// in one order, so that two renames cannot deadlock. The count makes the delete come first.
constexpr char kRename[] = R"(
  WITH locked AS (
    SELECT id, name FROM engram.memories WHERE name IN ($2, $3) ORDER BY id FOR UPDATE
  ), source AS (
    SELECT id FROM locked WHERE id = $1 AND name = $2
  ), gone AS (
    DELETE FROM engram.memories WHERE $5 = 1 AND name = $3 AND EXISTS (TABLE source) RETURNING id
  ), listed AS (
    INSERT INTO engram.dropped TABLE gone
  )
  UPDATE engram.memories SET name = $3, spec = $4
  WHERE id = (TABLE source) AND (SELECT count(*) FROM gone) >= 0 RETURNING id)";

// Takes the memory, the reader's revision, its next sequence, and a condition on the lanes. It
// gives the state, the commits since, the older runs that those edited, and the newer runs.
constexpr char kRead[] = R"(
  BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
  COPY (SELECT id, name, spec, state, stamp FROM engram.memories WHERE id = %1$d)
    TO STDOUT (FORMAT binary);
  COPY (SELECT changes FROM engram.commits
        WHERE %2$d > 0 AND memory = %1$d AND revision >= %2$d ORDER BY revision)
    TO STDOUT (FORMAT binary);
  COPY (SELECT lane, edited, items
        FROM (SELECT DISTINCT unnest(runs) FROM engram.commits
              WHERE %2$d > 0 AND memory = %1$d AND revision >= %2$d ORDER BY 1) e (edited),
             LATERAL (SELECT lane, items FROM engram.runs
                      WHERE memory = %1$d AND first = edited %4$s OFFSET 0) r
        WHERE edited < %3$d ORDER BY edited)
    TO STDOUT (FORMAT binary);
  COPY (SELECT lane, first, items FROM engram.runs
        WHERE memory = %1$d AND first >= %3$d %4$s ORDER BY first)
    TO STDOUT (FORMAT binary);
  COMMIT)";
// The number of columns tells the kinds of rows apart.
enum RowKind : uint8_t { kCommitRow = 1, kRunRow = 3, kStateRow = 5 };

// Takes the memory, and a shard's lowest and highest hash. It is Lanes::First and Lanes::Last.
constexpr char kShardsLanes[] = R"(
  AND lane BETWEEN (SELECT lanes::bigint * %2$d >> 32 FROM engram.memories WHERE id = %1$d)
               AND (SELECT lanes::bigint * %3$d >> 32 FROM engram.memories WHERE id = %1$d))";

// Returns where to go on from, or NULL at the end. Rows that a rival sweep deletes first count too.
constexpr char kSweepRuns[] = R"(
  WITH batch AS (
    SELECT first FROM engram.runs WHERE memory = $1 AND first >= $2 ORDER BY first LIMIT 256
  ), swept AS (
    DELETE FROM engram.runs WHERE memory = $1 AND first = ANY (ARRAY(TABLE batch))
  )
  SELECT max(first) + 1 FROM batch)";

// Needs id, name, spec, state and stamp as the first columns.
absl::StatusOr<MemoryState> StateOf(Postgres::Row row) {
  absl::StatusOr<MemoryState> state =
      MemoryState::Decode(row.Number(0), row.Bytes(1), row.Bytes(2), row.Bytes(3));
  if (state.ok()) state->memory.position.stamp = row.Number(4);
  return state;
}

absl::StatusOr<std::vector<StoredMemory>> SelectMemories(
    Postgres& db, const char* sql, std::initializer_list<Postgres::Parameter> parameters) {
  std::vector<StoredMemory> memories;
  ENGRAM_RETURN_IF_ERROR(db.Query(sql, parameters, [&](Postgres::Row row) {
    ENGRAM_ASSIGN_OR_RETURN(MemoryState state, StateOf(row));
    memories.push_back(std::move(state.memory));
    return absl::OkStatus();
  }));
  return memories;
}

// The lanes that the revisions add to.
std::vector<uint64_t> LanesAddedTo(std::span<const Revision> revisions, Lanes lanes) {
  std::set<uint64_t> found;
  for (const Revision& revision : revisions) {
    for (const std::string_view record : revision.added) {
      if (found.size() == lanes.count) break;
      found.insert(lanes.Of(record));
    }
  }
  return {found.begin(), found.end()};
}

// The row's `changes`. docs/storage.md has the list.
std::string SealCommit(MemoryId memory, Position from, Position to,
                       std::span<const LaneEdit> plan) {
  std::vector<uint64_t> numbers = {from.stamp, to.revision, to.next_sequence, to.stamp};
  for (size_t lane = 0; lane < plan.size(); ++lane) {
    if (plan[lane].empty()) continue;
    numbers.insert(numbers.end(), {lane, plan[lane].added.size(), plan[lane].edits.size()});
    uint64_t previous = 0;
    for (const ItemEdit& edit : plan[lane].edits) {
      const uint64_t gap = edit.sequence - std::exchange(previous, edit.sequence);
      numbers.push_back(2 * gap + (edit.record ? 1 : 0));
    }
  }
  return Seal(numbers, memory + from.revision);
}

// If the commit starts at `at`, moves that past it and notes what it did in the shard's lanes.
void FollowCommit(const MemoryState& state, Shard shard, std::string_view sealed, Position& at,
                  Missed& missed) {
  const std::optional<std::vector<uint64_t>> numbers =
      Unseal(sealed, state.memory.id + at.revision);
  if (!numbers || numbers->size() < 4 || numbers->front() != at.stamp) return;
  const Lanes lanes = state.lanes();
  for (auto rest = std::span(*numbers).subspan(4); !rest.empty();
       rest = rest.subspan(3 + rest[2])) {
    if (rest.size() < 3 || rest.size() - 3 < rest[2]) return;
    if (rest[0] < lanes.First(shard) || rest[0] > lanes.Last(shard)) continue;
    missed.added += rest[1];
    uint64_t sequence = 0;
    for (const uint64_t edit : rest.subspan(3, rest[2])) {
      (edit % 2 == 1 ? missed.rewritten : missed.removed).push_back(sequence += edit / 2);
    }
  }
  at = {(*numbers)[1], (*numbers)[2], (*numbers)[3]};
}

absl::Status Overtaken() { return absl::AbortedError("another write came first"); }

}  // namespace

absl::Status InsertMemory(Postgres& db, const MemoryState& state) {
  const StoredMemory& memory = state.memory;
  ENGRAM_ASSIGN_OR_RETURN(const std::string spec, state.EncodeSpec());
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t created,
                          db.Number("INSERT INTO engram.memories VALUES ($1, $2, $3, $4, $5, $6)"
                                    " ON CONFLICT (name) DO NOTHING RETURNING id",
                                    {memory.id, std::string_view{memory.spec.name},
                                     std::string_view{spec}, std::string_view{state.Encode()},
                                     memory.position.stamp, uint64_t{state.tallies.size()}}));
  return created == 0 ? NameIsTaken(memory.spec.name) : absl::OkStatus();
}

absl::StatusOr<std::vector<StoredMemory>> ListMemories(Postgres& db) {
  return SelectMemories(
      db, "SELECT id, name, spec, state, stamp FROM engram.memories ORDER BY name", {});
}

absl::StatusOr<std::vector<StoredMemory>> FindMemories(Postgres& db,
                                                       std::span<const std::string_view> names) {
  return SelectMemories(
      db, "SELECT id, name, spec, state, stamp FROM engram.memories WHERE name = ANY ($1)",
      {names});
}

absl::StatusOr<StoredMemory> CreateMemory(Postgres& db, const MemorySpec& spec, uint32_t lanes) {
  // Random, because a counter would repeat itself in a database that went back in time.
  const auto id = absl::Uniform<MemoryId>(absl::BitGen(), 1, std::numeric_limits<int64_t>::max());
  const MemoryState state{.memory = {.id = id, .spec = spec}, .tallies = std::vector<Tally>(lanes)};
  ENGRAM_RETURN_IF_ERROR(InsertMemory(db, state));
  return state.memory;
}

absl::Status DropMemory(Postgres& db, MemoryId memory) {
  ENGRAM_ASSIGN_OR_RETURN(
      const uint64_t dropped,
      db.Number("WITH gone AS (DELETE FROM engram.memories WHERE id = $1 RETURNING id)"
                " INSERT INTO engram.dropped SELECT id FROM gone RETURNING memory",
                {memory}));
  return dropped == 0 ? WasDropped() : absl::OkStatus();
}

absl::Status RenameMemory(Postgres& db, std::string_view from, std::string_view to, bool replace) {
  // It goes round again when a rival has just given one of the two names to another memory.
  for (;;) {
    ENGRAM_ASSIGN_OR_RETURN(const std::vector<StoredMemory> found, FindMemories(db, {&from, 1}));
    if (found.empty()) return NoSuchName(from);
    if (from == to) return NameIsTaken(to);
    MemoryState state{.memory = found.front()};
    state.memory.spec.name = to;
    ENGRAM_ASSIGN_OR_RETURN(const std::string spec, state.EncodeSpec());
    const absl::StatusOr<uint64_t> renamed =
        db.Number(kRename, {state.memory.id, from, to, std::string_view{spec}, uint64_t{replace}});
    if (db.met_duplicate()) {
      if (!replace) return NameIsTaken(to);
    } else if (!renamed.ok() || *renamed != 0) {
      return renamed.status();
    }
  }
}

absl::Status SweepDropped(Postgres& db) {
  for (;;) {
    ENGRAM_ASSIGN_OR_RETURN(const MemoryId memory,
                            db.Number("SELECT min(memory) FROM engram.dropped", {}));
    if (memory == 0) return absl::OkStatus();
    uint64_t next = 0;
    do {
      ENGRAM_ASSIGN_OR_RETURN(next, db.Number(kSweepRuns, {memory, next}));
    } while (next != 0);
    ENGRAM_RETURN_IF_ERROR(db.Number("WITH a AS (DELETE FROM engram.commits WHERE memory = $1)"
                                     " DELETE FROM engram.dropped WHERE memory = $1",
                                     {memory})
                               .status());
  }
}

absl::Status CommitRevisions(Postgres& db, MemoryId memory, std::span<const Revision> revisions,
                             bool has_turn, std::optional<Lanes>& lanes) {
  absl::StatusOr<MemoryState> state = WasDropped();
  std::string before;
  PostgresRuns runs(db, memory);
  const std::vector<uint64_t> extended =
      lanes ? LanesAddedTo(revisions, *lanes) : std::vector<uint64_t>();
  ENGRAM_RETURN_IF_ERROR(
      db.Query(kSelectStateAndLastRuns, {memory, extended}, [&](Postgres::Row row) {
        if (!row.Bytes(3).empty() || absl::IsNotFound(state.status())) {
          state = StateOf(row);
          before = row.Bytes(3);
        }
        if (!row.Bytes(6).empty()) {
          runs.KeepLast(row.Number(5), {row.Number(6), std::string(row.Bytes(7))});
        }
        return absl::OkStatus();
      }));
  if (!state.ok() || revisions.empty()) return state.status();
  lanes = state->lanes();
  const Position from = state->memory.position;
  const Position to = revisions.back().to();
  if (revisions.front().from != from) return Overtaken();
  const uint64_t age_before = state->age;

  ENGRAM_ASSIGN_OR_RETURN(const std::vector<LaneEdit> plan, state->Advance(revisions, 0));
  const absl::StatusOr<PostgresRuns::Changes> changes = runs.Edit(plan, state->tallies);
  if (!changes.ok()) {
    if (!absl::IsDataLoss(changes.status())) return changes.status();
    // The runs were read without a lock, so what looks lost may be a rival's doing.
    ENGRAM_ASSIGN_OR_RETURN(
        const uint64_t unchanged,
        db.Number("SELECT count(*) FROM engram.memories WHERE id = $1 AND state = $2",
                  {memory, std::string_view{before}}));
    return unchanged != 0 ? state->Named(changes.status()) : Overtaken();
  }
  const uint64_t age = state->age;
  const bool prune = age > kKeptAge && age / kPruneEvery != age_before / kPruneEvery;
  ENGRAM_ASSIGN_OR_RETURN(
      const uint64_t won,
      db.Number(kCommit, {memory, std::string_view{before}, from.stamp,
                          std::string_view{state->Encode()}, to.stamp, uint64_t{has_turn},
                          changes->erased, changes->firsts, changes->lanes, changes->items,
                          from.revision, age, std::string_view{SealCommit(memory, from, to, plan)},
                          changes->edited, prune ? age - kKeptAge : uint64_t{0}}));
  return won != 0 ? absl::OkStatus() : Overtaken();
}

absl::StatusOr<Position> ReadChanges(Postgres& db, MemoryId memory, Position from,
                                     const ChangeReader& reader) {
  absl::StatusOr<MemoryState> state = WasDropped();
  Position reached = from;
  Missed missed;
  std::optional<RunScan> scan;
  const auto start = [&] {
    ENGRAM_RETURN_IF_ERROR(state.status());
    if (from != Position{} && reached != state->memory.position) {
      return absl::OutOfRangeError(
          absl::StrFormat("the journal knows no way from this revision %d to its revision %d",
                          from.revision, state->memory.position.revision));
    }
    return scan.emplace(*state, from, reader).Start(std::move(missed));
  };
  const auto visit = [&](Postgres::Row row) {
    switch (row.columns()) {
      case kStateRow:
        state = StateOf(row);
        return state.status();
      case kCommitRow:
        if (state.ok()) FollowCommit(*state, reader.shard, row.Bytes(0), reached, missed);
        return absl::OkStatus();
      default:
        if (!scan) ENGRAM_RETURN_IF_ERROR(start());
        return state->Named(scan->Add(row.Number(0), row.Number(1), row.Bytes(2)));
    }
  };
  const Shard shard = reader.shard;
  const std::string lanes =
      shard.count == 1
          ? ""
          : absl::StrFormat(kShardsLanes, memory, shard.lowest_hash(), shard.highest_hash());
  ENGRAM_RETURN_IF_ERROR(
      db.Script(absl::StrFormat(kRead, memory, from.revision, from.next_sequence, lanes), visit));
  if (!scan) ENGRAM_RETURN_IF_ERROR(start());
  return scan->Finish();
}

absl::Status BeginTurn(Postgres& db, MemoryId memory, std::chrono::milliseconds longest) {
  return db.Script(absl::StrFormat(
      "BEGIN; SET LOCAL idle_in_transaction_session_timeout = %d; SELECT pg_advisory_xact_lock(%d)",
      longest.count(), memory));
}

absl::Status EndTurn(Postgres& db) { return db.Script("ROLLBACK"); }

}  // namespace engram::journal
