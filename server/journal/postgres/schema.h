// The schema as a whole: creating it, and who may use it. docs/storage.md describes the tables.

#ifndef ENGRAM_SERVER_JOURNAL_POSTGRES_SCHEMA_H_
#define ENGRAM_SERVER_JOURNAL_POSTGRES_SCHEMA_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "journal/postgres/postgres.h"

namespace engram::journal {

inline constexpr uint64_t kPostgresFormat = 2;

// Every table but `format`.
inline constexpr char kCreateTables[] = R"(
  CREATE TABLE engram.memories (id bigint PRIMARY KEY, name bytea NOT NULL UNIQUE,
    spec bytea NOT NULL, state bytea NOT NULL, stamp bigint NOT NULL, lanes integer NOT NULL)
    WITH (fillfactor = 50);
  CREATE TABLE engram.runs (memory bigint, first bigint, lane integer, items bytea NOT NULL,
    PRIMARY KEY (memory, first, lane));
  -- ANALYZE would copy samples of the items into pg_statistic, where they outlive their rows.
  ALTER TABLE engram.runs ALTER items SET STORAGE EXTERNAL, ALTER items SET STATISTICS 0;
  CREATE TABLE engram.commits (memory bigint, revision bigint, age bigint NOT NULL,
    changes bytea NOT NULL, runs bigint[] NOT NULL, PRIMARY KEY (memory, revision));
  CREATE TABLE engram.dropped (memory bigint PRIMARY KEY);)";

// 0 if there is no table that tells.
absl::StatusOr<uint64_t> SchemaFormat(Postgres& db);

// Joins the other connections to the journal for as long as this one lasts. With `alone` it keeps
// them all out instead. False if that cannot be done now.
absl::StatusOr<bool> Enter(Postgres& db, bool alone);

// Readies a new connection, before which anything may have happened to the database. It enters, and
// creates the schema if that is missing. FailedPrecondition if the schema is of another
// format or, unless `alone`, holds part of a restore.
absl::Status Admit(Postgres& db, bool alone);

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_POSTGRES_SCHEMA_H_
