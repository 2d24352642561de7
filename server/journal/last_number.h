#ifndef ENGRAM_SERVER_JOURNAL_LAST_NUMBER_H_
#define ENGRAM_SERVER_JOURNAL_LAST_NUMBER_H_

#include <cstdint>
#include <initializer_list>

#include "absl/status/statusor.h"
#include "engram/status.h"

namespace engram::journal {

// The first column of a query's last row, or 0 if there is none, for either database.
template <typename Database, typename Sql>
absl::StatusOr<uint64_t> LastNumber(
    Database& db, const Sql& sql, std::initializer_list<typename Database::Parameter> parameters) {
  uint64_t number = 0;
  ENGRAM_RETURN_IF_ERROR(db.Query(sql, parameters, [&](typename Database::Row row) {
    number = row.Number(0);
    return absl::OkStatus();
  }));
  return number;
}

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_LAST_NUMBER_H_
