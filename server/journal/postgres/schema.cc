#include "journal/postgres/schema.h"

#include <chrono>
#include <thread>

#include "absl/strings/str_format.h"
#include "engram/status.h"
#include "journal/restore_marker.h"

namespace engram::journal {
namespace {

// A replica that is being refused enters for a moment at each try, which must not stop a restore.
constexpr int kTriesAlone = 30;
constexpr std::chrono::milliseconds kPauseAlone(17);

// Locks with two keys are apart from the turns, which have one. The first is "Engr". The second is
// 0 for changing the schema, and 1 for entering.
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
    INSERT INTO engram.format VALUES (%d);
    %s
  END $$)";

absl::StatusOr<uint64_t> StatedFormat(Postgres& db) {
  return db.Number("SELECT max(version)::bigint FROM engram.format", {});
}

absl::Status OpenSchema(Postgres& db) {
  ENGRAM_RETURN_IF_ERROR(db.Script(absl::StrFormat(kCreateSchema, kPostgresFormat, kCreateTables)));
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t format, StatedFormat(db));
  if (format == kPostgresFormat) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "the database's schema \"engram\" has format %d, and this server uses format %d; %s", format,
      kPostgresFormat, format == 1 ? "restart it to upgrade the schema" : "run a newer engramd"));
}

}  // namespace

absl::StatusOr<uint64_t> SchemaFormat(Postgres& db) {
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t tables,
                          db.Number("SELECT count(*) FROM pg_tables"
                                    " WHERE schemaname = 'engram' AND tablename = 'format'",
                                    {}));
  return tables == 0 ? 0 : StatedFormat(db);
}

absl::StatusOr<bool> Enter(Postgres& db, bool alone) {
  for (int tries = alone ? kTriesAlone : 1;;) {
    ENGRAM_ASSIGN_OR_RETURN(
        const uint64_t entered,
        db.Number(alone ? "SELECT 1 WHERE pg_try_advisory_lock(1164863346, 1)"
                        : "SELECT 1 WHERE pg_try_advisory_lock_shared(1164863346, 1)",
                  {}));
    if (entered != 0 || --tries == 0) return entered != 0;
    std::this_thread::sleep_for(kPauseAlone);
  }
}

absl::Status Admit(Postgres& db, bool alone) {
  ENGRAM_ASSIGN_OR_RETURN(const bool entered, Enter(db, alone));
  if (!entered) {
    return alone ? absl::FailedPreconditionError("another engramd uses the database; stop it first")
                 : DatabaseUnavailable("a restore into the database is under way");
  }
  ENGRAM_RETURN_IF_ERROR(OpenSchema(db));
  if (alone) return absl::OkStatus();
  // Now that it has entered, no restore can begin.
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t markers,
                          db.Number("SELECT count(*) FROM engram.memories WHERE name = $1",
                                    {std::string_view{kRestoreMarker}}));
  return markers == 0 ? absl::OkStatus() : PartialRestore();
}

}  // namespace engram::journal
