#include "journal/postgres/tables.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "absl/random/random.h"
#include "absl/strings/str_format.h"
#include "engram/status.h"
#include "journal/coding.h"
#include "journal/memory_state.h"
#include "journal/postgres/runs.h"
#include "journal/restore_marker.h"
#include "journal/run_scan.h"

namespace engram::journal {
namespace {

constexpr uint64_t kFormat = 1;

// A replica that is being refused enters for a moment at each try, which must not stop a restore.
constexpr int kTriesAlone = 30;
constexpr std::chrono::milliseconds kPauseAlone(17);

// A memory's age counts its revisions and removals. Commits stay listed for kKeptAge of it, and are
// pruned each time that it passes a multiple of kPruneEvery.
constexpr uint64_t kKeptAge = 65536;
constexpr uint64_t kPruneEvery = 16384;

// Locks with two keys are apart from the turns, which have one. The first is "Engr".
constexpr char kCreateSchema[] = R"(
  SELECT pg_advisory_xact_lock(1164863346, 0);
  DO $$ BEGIN
    IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'engram' AND tablename = 'format') THEN
      RETURN;
    END IF;
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'engram') THEN
      CREATE SCHEMA engram;
    END IF;
    CREATE TABLE engram.format (version bigint PRIMARY KEY);
    INSERT INTO engram.format VALUES (1);
    CREATE TABLE engram.memories (id bigint PRIMARY KEY, name bytea NOT NULL UNIQUE,
      state bytea NOT NULL, stamp bigint NOT NULL) WITH (fillfactor = 50);
    CREATE TABLE engram.runs (memory bigint, first bigint, items bytea NOT NULL,
      PRIMARY KEY (memory, first));
    ALTER TABLE engram.runs ALTER items SET STORAGE EXTERNAL;
    CREATE TABLE engram.commits (memory bigint, revision bigint, age bigint NOT NULL,
      changes bytea NOT NULL, PRIMARY KEY (memory, revision));
    CREATE TABLE engram.dropped (memory bigint PRIMARY KEY);
  END $$)";

constexpr char kSelectStateAndLastRun[] = R"(
  SELECT id, name, state, stamp, first, items FROM engram.memories LEFT JOIN
    (SELECT first, items FROM engram.runs WHERE memory = $1 ORDER BY first DESC LIMIT 1) r ON true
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
    INSERT INTO engram.runs SELECT id, unnest($8), unnest($9) FROM won
    ON CONFLICT (memory, first) DO UPDATE SET items = excluded.items
  ), listed AS (
    INSERT INTO engram.commits SELECT id, $10, $11, $12 FROM won
  ), pruned AS (
    DELETE FROM engram.commits
    WHERE $13 > 0 AND memory = $1 AND age < $13 AND EXISTS (SELECT FROM won)
  )
  SELECT count(*) FROM won)";

// Takes the memory, the reader's revision and its next sequence. A row's last column is its kind.
constexpr char kRead[] = R"(
  BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
  COPY (SELECT id, name, state, stamp, 0::bigint FROM engram.memories WHERE id = %1$d)
    TO STDOUT (FORMAT binary);
  COPY (SELECT revision, changes, NULL, NULL, 1::bigint FROM engram.commits
        WHERE %2$d > 0 AND memory = %1$d AND revision >= %2$d ORDER BY revision)
    TO STDOUT (FORMAT binary);
  COPY (SELECT first, items, NULL, NULL, 2::bigint FROM engram.runs
        WHERE memory = %1$d AND first >= (SELECT coalesce(max(first), 0) FROM engram.runs
                                          WHERE memory = %1$d AND first <= %3$d) ORDER BY first)
    TO STDOUT (FORMAT binary);
  COMMIT)";
enum RowKind : uint8_t { kStateRow, kCommitRow, kRunRow };

// Returns where to go on from, or NULL at the end. Rows that a rival sweep deletes first count too.
constexpr char kSweepRuns[] = R"(
  WITH batch AS (
    SELECT first FROM engram.runs WHERE memory = $1 AND first >= $2 ORDER BY first LIMIT 256
  ), swept AS (
    DELETE FROM engram.runs WHERE memory = $1 AND first = ANY (ARRAY(TABLE batch))
  )
  SELECT max(first) + 1 FROM batch)";

// ANALYZE copies samples of a column into pg_statistic, where they outlive their rows. Giving the
// column the type that it already has deletes them and rewrites nothing, but resets its storage.
constexpr char kStopSampling[] = R"(
  DO $$ BEGIN
    IF EXISTS (SELECT FROM pg_attribute JOIN pg_class ON oid = attrelid
               WHERE oid = to_regclass('engram.runs') AND attname = 'items'
                 AND attstattarget IS DISTINCT FROM 0 AND pg_has_role(relowner, 'USAGE')) THEN
      SET LOCAL lock_timeout = 50;
      ALTER TABLE engram.runs ALTER items TYPE bytea;
      ALTER TABLE engram.runs ALTER items SET STORAGE EXTERNAL, ALTER items SET STATISTICS 0;
    END IF;
  EXCEPTION WHEN lock_not_available THEN
  END $$)";

// Needs id, name, state and stamp as the first columns.
absl::StatusOr<MemoryState> StateOf(Postgres::Row row) {
  absl::StatusOr<MemoryState> state =
      MemoryState::Decode(row.Number(0), row.Bytes(1), row.Bytes(2));
  if (state.ok()) state->memory.position.stamp = row.Number(3);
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

uint64_t Age(const MemoryState& state) {
  const Position& position = state.memory.position;
  return position.revision + position.next_sequence - state.tally.items;
}

std::string SealCommit(MemoryId memory, Position from, Position to,
                       std::span<const uint64_t> removed) {
  std::vector<uint64_t> numbers = {from.stamp, to.revision, to.next_sequence, to.stamp};
  uint64_t previous = 0;
  for (const uint64_t sequence : removed)
    numbers.push_back(sequence - std::exchange(previous, sequence));
  return Seal(numbers, memory + from.revision);
}

// Moves `at` past the commit and adds its removals, if it starts there.
void FollowCommit(MemoryId memory, std::string_view sealed, Position& at,
                  std::vector<uint64_t>& removed) {
  const std::optional<std::vector<uint64_t>> numbers = Unseal(sealed, memory + at.revision);
  if (!numbers || numbers->size() < 4 || numbers->front() != at.stamp) return;
  at = {(*numbers)[1], (*numbers)[2], (*numbers)[3]};
  uint64_t sequence = 0;
  for (const uint64_t gap : std::span(*numbers).subspan(4)) removed.push_back(sequence += gap);
}

absl::Status Overtaken() { return absl::AbortedError("another write came first"); }

absl::Status Enter(Postgres& db, bool alone) {
  for (int tries = alone ? kTriesAlone : 1;;) {
    ENGRAM_ASSIGN_OR_RETURN(
        const uint64_t entered,
        db.Number(alone ? "SELECT 1::bigint WHERE pg_try_advisory_lock(1164863346, 1)"
                        : "SELECT 1::bigint WHERE pg_try_advisory_lock_shared(1164863346, 1)",
                  {}));
    if (entered != 0) return absl::OkStatus();
    if (--tries == 0) break;
    std::this_thread::sleep_for(kPauseAlone);
  }
  return alone ? absl::FailedPreconditionError("another engramd uses the database; stop it first")
               : DatabaseUnavailable("a restore into the database is under way");
}

absl::Status OpenSchema(Postgres& db) {
  ENGRAM_RETURN_IF_ERROR(db.Script(kCreateSchema));
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t format,
                          db.Number("SELECT max(version)::bigint FROM engram.format", {}));
  if (format == kFormat) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "the database's schema \"engram\" has format %d, and this server reads format %d; run a "
      "newer engramd",
      format, kFormat));
}

}  // namespace

absl::Status Admit(Postgres& db, bool alone) {
  ENGRAM_RETURN_IF_ERROR(Enter(db, alone));
  if (const absl::Status status = OpenSchema(db); !status.ok()) {
    return db.mismatched() ? absl::FailedPreconditionError(status.message()) : status;
  }
  if (alone) return absl::OkStatus();
  // Now that it has entered, no restore can begin.
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t markers,
                          db.Number("SELECT count(*) FROM engram.memories WHERE name = $1",
                                    {std::string_view{kRestoreMarker}}));
  return markers == 0 ? absl::OkStatus() : PartialRestore();
}

absl::StatusOr<std::vector<StoredMemory>> ListMemories(Postgres& db) {
  return SelectMemories(db, "SELECT id, name, state, stamp FROM engram.memories ORDER BY name", {});
}

absl::StatusOr<std::vector<StoredMemory>> FindMemories(Postgres& db,
                                                       std::span<const std::string_view> names) {
  return SelectMemories(
      db, "SELECT id, name, state, stamp FROM engram.memories WHERE name = ANY ($1)", {names});
}

absl::StatusOr<StoredMemory> CreateMemory(Postgres& db, const MemorySpec& spec) {
  // Random, because a counter would repeat itself in a database that went back in time.
  const auto id = absl::Uniform<MemoryId>(absl::BitGen(), 1, std::numeric_limits<int64_t>::max());
  const MemoryState state{.memory = {.id = id, .spec = spec}};
  ENGRAM_ASSIGN_OR_RETURN(
      const uint64_t created,
      db.Number("INSERT INTO engram.memories VALUES ($1, $2, $3, 0)"
                " ON CONFLICT (name) DO NOTHING RETURNING id",
                {id, std::string_view{spec.name}, std::string_view{state.Encode()}}));
  if (created == 0) return NameIsTaken(spec.name);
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

absl::Status StopSampling(Postgres& db) { return db.Script(kStopSampling); }

absl::Status CommitRevisions(Postgres& db, MemoryId memory, std::span<const Revision> revisions,
                             bool has_turn) {
  absl::StatusOr<MemoryState> state = WasDropped();
  std::optional<Run> last;
  ENGRAM_RETURN_IF_ERROR(db.Query(kSelectStateAndLastRun, {memory}, [&](Postgres::Row row) {
    state = StateOf(row);
    if (!row.Bytes(4).empty()) last = {row.Number(4), std::string(row.Bytes(5))};
    return absl::OkStatus();
  }));
  if (!state.ok() || revisions.empty()) return state.status();
  const Position from = state->memory.position;
  const Position to = revisions.back().to();
  if (revisions.front().from != from) return Overtaken();
  const std::string before = state->Encode();
  const uint64_t age_before = Age(*state);

  ENGRAM_ASSIGN_OR_RETURN(const std::vector<uint64_t> removed, state->Advance(revisions, 0));
  PostgresRuns runs(db, memory, std::move(last), removed);
  if (absl::Status status = EditRuns(runs, revisions, removed, *state).status(); !status.ok()) {
    if (!absl::IsDataLoss(status)) return status;
    // The runs were read without a lock, so what looks lost may be a rival's doing.
    ENGRAM_ASSIGN_OR_RETURN(
        const uint64_t unchanged,
        db.Number("SELECT count(*) FROM engram.memories WHERE id = $1 AND state = $2",
                  {memory, std::string_view{before}}));
    return unchanged != 0 ? status : Overtaken();
  }
  const PostgresRuns::Changes changes = runs.changes();
  const uint64_t age = Age(*state);
  const bool prune = age > kKeptAge && age / kPruneEvery != age_before / kPruneEvery;
  ENGRAM_ASSIGN_OR_RETURN(
      const uint64_t won,
      db.Number(kCommit,
                {memory, std::string_view{before}, from.stamp, std::string_view{state->Encode()},
                 to.stamp, uint64_t{has_turn}, changes.erased, changes.firsts, changes.items,
                 from.revision, age, std::string_view{SealCommit(memory, from, to, removed)},
                 prune ? age - kKeptAge : uint64_t{0}}));
  return won != 0 ? absl::OkStatus() : Overtaken();
}

absl::StatusOr<Position> ReadChanges(Postgres& db, MemoryId memory, Position from,
                                     const ChangeReader& reader) {
  absl::StatusOr<MemoryState> state = WasDropped();
  Position reached = from;
  std::vector<uint64_t> removed;
  std::optional<RunScan> scan;
  const auto start = [&] {
    ENGRAM_RETURN_IF_ERROR(state.status());
    if (from != Position{} && reached != state->memory.position) {
      return absl::OutOfRangeError(
          absl::StrFormat("the journal knows no way from this revision %d to its revision %d",
                          from.revision, state->memory.position.revision));
    }
    std::sort(removed.begin(), removed.end());
    return scan.emplace(*state, from, reader).Start(removed);
  };
  const auto visit = [&](Postgres::Row row) {
    switch (row.Number(4)) {
      case kStateRow:
        state = StateOf(row);
        return state.status();
      case kCommitRow:
        FollowCommit(memory, row.Bytes(1), reached, removed);
        return absl::OkStatus();
      default:
        if (!scan) ENGRAM_RETURN_IF_ERROR(start());
        return state->Named(scan->Add(row.Number(0), row.Bytes(1)));
    }
  };
  ENGRAM_RETURN_IF_ERROR(
      db.Script(absl::StrFormat(kRead, memory, from.revision, from.next_sequence), visit));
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
