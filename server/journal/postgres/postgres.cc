#include "journal/postgres/postgres.h"

#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "engram/status.h"
#include "journal/last_number.h"
#include "journal/postgres/url.h"

namespace engram::journal {
namespace {

constexpr Oid kBytea = 17;
constexpr Oid kBigint = 20;
constexpr Oid kByteaArray = 1001;
constexpr Oid kBigintArray = 1016;

constexpr size_t kMaxStatementBytes = 1'000'000'000;  // PostgreSQL hangs up at 1 GiB
constexpr size_t kSlowestBytesPerMillisecond = 10'000;
constexpr size_t kCopyHeaderBytes = 19;

// Whatever the database's defaults: a commit waits for the disk and the synchronous standbys; a
// lock is given up before the client's patience; a vanished client is noticed; and plans, made once
// and perhaps for empty tables, use the primary keys.
constexpr char kSettings[] = R"(
  SELECT set_config('synchronous_commit', CASE current_setting('synchronous_commit')
                    WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false);
  SET default_transaction_isolation = 'read committed'; SET client_min_messages = warning;
  SET lock_timeout = '2s'; SET statement_timeout = 0;
  SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 5;
  SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off;
  SET jit = off; SET max_parallel_workers_per_gather = 0)";

void AppendBigEndian(uint64_t value, int bytes, std::string& out) {
  while (bytes-- > 0) out += static_cast<char>(value >> (8 * bytes));
}

// Removes up to `bytes` from the front of `in`.
std::string_view Take(std::string_view& in, size_t bytes) {
  const std::string_view front = in.substr(0, bytes);
  in.remove_prefix(front.size());
  return front;
}

uint64_t BigEndian(std::string_view bytes) {
  uint64_t value = 0;
  for (const uint8_t byte : bytes) value = value << 8 | byte;
  return value;
}

size_t Size(uint64_t /*number*/) { return sizeof(uint64_t); }
size_t Size(std::string_view bytes) { return bytes.size(); }

// Each appends a parameter's binary form, and returns its type.

Oid Encode(uint64_t number, std::string& out) {
  AppendBigEndian(number, 8, out);
  return kBigint;
}

Oid Encode(std::string_view bytes, std::string& out) {
  out += bytes;
  return kBytea;
}

template <typename Element>
Oid Encode(std::span<const Element> elements, std::string& out) {
  constexpr bool kNumbers = std::is_same_v<Element, uint64_t>;
  // One dimension, no NULL, the elements' type, their count and the first index.
  const std::array<uint64_t, 5> header = {1, 0, kNumbers ? kBigint : kBytea, elements.size(), 1};
  size_t bytes = 4 * header.size();
  for (const Element& element : elements) bytes += 4 + Size(element);
  out.reserve(bytes);
  for (const uint64_t field : header) AppendBigEndian(field, 4, out);
  for (const Element& element : elements) {
    AppendBigEndian(Size(element), 4, out);
    Encode(element, out);
  }
  return kNumbers ? kBigintArray : kByteaArray;
}

std::string OneLine(const char* message) {
  std::string line =
      absl::StrReplaceAll(absl::StripAsciiWhitespace(message), {{"\n", " "}, {"\t", " "}});
  absl::RemoveExtraAsciiWhitespace(&line);
  std::replace_if(
      line.begin(), line.end(), [](char c) { return !absl::ascii_isprint(c); }, '?');
  return line;
}

std::string_view Field(const PGresult* result, int code) {
  const char* field = PQresultErrorField(result, code);
  return field == nullptr ? "" : field;
}

absl::Status Failure(const PGresult* result) {
  const char* primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const std::string message = "the database failed: " +
                              OneLine(primary != nullptr ? primary : PQresultErrorMessage(result));
  const std::string_view state = Field(result, PG_DIAG_SQLSTATE);
  // Short of disk or RAM, or past a limit. Only an ERROR, unlike a PANIC, is sure to roll back.
  if ((state.starts_with("53") || state.starts_with("54")) &&
      Field(result, PG_DIAG_SEVERITY_NONLOCALIZED) == "ERROR") {
    return absl::ResourceExhaustedError(message);
  }
  if (state == "XX001" || state == "XX002") return absl::DataLossError(message);
  return DatabaseUnavailable(message);
}

absl::Status VisitRows(const PGresult* result, Postgres::Visit visit) {
  std::vector<std::string_view> columns(PQnfields(result));
  for (int row = 0; row < PQntuples(result); ++row) {
    for (int i = 0; i < PQnfields(result); ++i) {
      columns[i] = std::string_view(PQgetvalue(result, row, i), PQgetlength(result, row, i));
    }
    ENGRAM_RETURN_IF_ERROR(visit(Postgres::Row(columns)));
  }
  return absl::OkStatus();
}

constexpr auto kIgnore = [](Postgres::Row /*row*/) { return absl::OkStatus(); };

}  // namespace

uint64_t Postgres::Row::Number(size_t column) const { return BigEndian(columns_[column]); }

absl::StatusOr<std::unique_ptr<Postgres>> Postgres::Connect(const std::string& url) {
  ENGRAM_RETURN_IF_ERROR(CheckPostgresUrl(url));
  // The URL overrides what stands before it, and not what stands after. Only libpq's blocking form
  // moves on to the next host when one is silent.
  const std::array<const char*, 5> keys = {"fallback_application_name", "connect_timeout", "dbname",
                                           "target_session_attrs", nullptr};
  const std::array<const char*, 5> values = {"engramd", "2", url.c_str(), "read-write", nullptr};
  std::unique_ptr<Postgres> db(new Postgres());
  db->connection_ = PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1);
  if (PQstatus(db->connection_) != CONNECTION_OK || PQsetnonblocking(db->connection_, 1) != 0) {
    return DatabaseUnavailable("cannot reach the database: " +
                               OneLine(PQerrorMessage(db->connection_)));
  }
  // A commit whose wait for a standby is cancelled succeeds, with only a warning.
  const auto on_notice = [](void* self, const PGresult* notice) {
    if (Field(notice, PG_DIAG_SOURCE_FUNCTION).starts_with("SyncRep")) {
      static_cast<Postgres*>(self)->unreplicated_ = true;
    }
  };
  PQsetNoticeReceiver(db->connection_, on_notice, db.get());
  ENGRAM_RETURN_IF_ERROR(db->Script(kSettings));
  // PQbackendPID would give a pooler's invention.
  ENGRAM_ASSIGN_OR_RETURN(db->backend_, db->Number("SELECT pg_backend_pid()::bigint", {}));
  return db;
}

Postgres::~Postgres() { PQfinish(connection_); }

absl::Status Postgres::Script(const std::string& sql) { return Script(sql, kIgnore); }

absl::Status Postgres::Script(const std::string& sql, Visit visit) {
  return Finish(PQsendQuery(connection_, sql.c_str()) != 0, 0, visit);
}

absl::Status Postgres::Query(const char* sql, std::initializer_list<Parameter> parameters,
                             Visit visit) {
  const int count = static_cast<int>(parameters.size());
  std::vector<std::string> encoded(count);
  std::vector<Oid> types(count);
  std::vector<const char*> values(count);
  std::vector<int> sizes(count);
  const std::vector<int> binary(count, 1);
  size_t bytes = 0;
  for (int i = 0; i < count; ++i) {
    types[i] =
        std::visit([&](auto value) { return Encode(value, encoded[i]); }, parameters.begin()[i]);
    values[i] = encoded[i].data();
    sizes[i] = static_cast<int>(encoded[i].size());
    bytes += encoded[i].size();
  }
  if (bytes > kMaxStatementBytes) {
    return absl::ResourceExhaustedError("the write is too large for the database; split the batch");
  }
  if (!prepared_.contains(sql)) {
    const std::string name = "engram" + std::to_string(prepared_.size());
    ENGRAM_RETURN_IF_ERROR(Finish(
        PQsendPrepare(connection_, name.c_str(), sql, count, types.data()) != 0, 0, kIgnore));
    prepared_[sql] = name;
  }
  return Finish(PQsendQueryPrepared(connection_, prepared_[sql].c_str(), count, values.data(),
                                    sizes.data(), binary.data(), /*resultFormat=*/1) != 0,
                bytes, visit);
}

absl::StatusOr<uint64_t> Postgres::Number(const char* sql,
                                          std::initializer_list<Parameter> parameters) {
  return LastNumber(*this, sql, parameters);
}

bool Postgres::idle() const { return PQtransactionStatus(connection_) == PQTRANS_IDLE; }

bool Postgres::HungUp() const {
  // All that the database says unasked is that it is leaving.
  pollfd socket{.fd = PQsocket(connection_), .events = POLLIN};
  return poll(&socket, 1, 0) != 0;
}

absl::Status Postgres::Await(bool writing) {
  pollfd socket{.fd = PQsocket(connection_), .events = POLLIN};
  if (socket.fd < 0) return Lost();
  if (writing) socket.events |= POLLOUT;
  if (poll(&socket, 1, static_cast<int>(patience_.count())) == 0) {
    timed_out_ = true;
    return DatabaseUnavailable("the database did not answer within " +
                               absl::FormatDuration(absl::FromChrono(patience_)));
  }
  return PQconsumeInput(connection_) != 0 ? absl::OkStatus() : Lost();
}

absl::Status Postgres::Flush() {
  for (int left = 0; (left = PQflush(connection_)) != 0;) {
    ENGRAM_RETURN_IF_ERROR(left < 0 ? Lost() : Await(/*writing=*/true));
  }
  return absl::OkStatus();
}

absl::Status Postgres::Finish(bool sent, size_t bytes, Visit visit) {
  if (!sent) return Lost();
  unreplicated_ = false;
  met_duplicate_ = false;
  patience_ = kPatience;
  ENGRAM_RETURN_IF_ERROR(Flush());
  patience_ += std::chrono::milliseconds(bytes / kSlowestBytesPerMillisecond);
  // Rows may come before the commit does, so only the end of the results is success.
  for (absl::Status status;;) {
    while (PQisBusy(connection_) != 0) ENGRAM_RETURN_IF_ERROR(Await(/*writing=*/false));
    const Result result(PQgetResult(connection_), PQclear);
    if (result == nullptr) {
      if (unreplicated_) return DatabaseUnavailable("the database gave up on its standby");
      return status;
    }
    switch (PQresultStatus(result.get())) {
      case PGRES_COMMAND_OK:
        break;
      case PGRES_TUPLES_OK:
        status.Update(VisitRows(result.get(), visit));
        break;
      case PGRES_COPY_OUT:
        ENGRAM_RETURN_IF_ERROR(VisitCopy(visit));
        break;
      default:
        if (const std::string_view state = Field(result.get(), PG_DIAG_SQLSTATE);
            state.starts_with("42") || state == "3F000") {
          mismatched_ = true;
        }
        met_duplicate_ |= Field(result.get(), PG_DIAG_SQLSTATE) == "23505";
        status.Update(Failure(result.get()));
    }
  }
}

// Each message is a row: a count of columns, then each one's length and bytes. A header comes
// before the first, and the last is a count of -1.
absl::Status Postgres::VisitCopy(Visit visit) {
  std::vector<std::string_view> columns;
  for (size_t header = kCopyHeaderBytes;; header = 0) {
    char* buffer = nullptr;
    int size = 0;
    while ((size = PQgetCopyData(connection_, &buffer, /*async=*/1)) == 0) {
      ENGRAM_RETURN_IF_ERROR(Await(/*writing=*/false));
    }
    if (size < 0) return size == -1 ? absl::OkStatus() : Lost();
    const std::unique_ptr<char, void (*)(void*)> owner(buffer, PQfreemem);
    std::string_view in(buffer, size);
    Take(in, header);
    const auto count = static_cast<int16_t>(BigEndian(Take(in, 2)));
    if (count < 0) continue;
    columns.resize(count);
    for (std::string_view& column : columns) {
      column = Take(in, std::max(static_cast<int32_t>(BigEndian(Take(in, 4))), 0));
    }
    ENGRAM_RETURN_IF_ERROR(visit(Row(columns)));
  }
}

absl::Status Postgres::Lost() const {
  return DatabaseUnavailable("lost the database: " + OneLine(PQerrorMessage(connection_)));
}

}  // namespace engram::journal
