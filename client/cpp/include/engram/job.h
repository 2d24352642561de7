// A job is a call with any number of cues, items or ids. The client splits it into requests.

#ifndef ENGRAM_JOB_H_
#define ENGRAM_JOB_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace engram {

// What a source did when it was asked for its next entry.
enum class Supply : uint8_t {
  kEntry,  // it gave one
  kIdle,   // it has none yet: finish those given so far, then ask again, and it may block
  kEnd,    // it has no more
};

// Gives a job its entries one at a time, by overwriting `next`. An error ends the job with that
// error, once the entries before it are finished.
template <typename Entry>
using Source = std::function<absl::StatusOr<Supply>(Entry& next)>;

// Takes a job's answers one at a time, in input order. It may move from `answer`. An error ends the
// job with that error.
template <typename Answer>
using Sink = std::function<absl::Status(Answer& answer)>;

// Why a job failed, and how far it got. The numbers count from the start of the whole job.
struct JobFailure {
  // The entry that was refused, if the error is about one.
  std::optional<uint64_t> position;
  // Writes only: the first `acknowledged` entries are durable. The next `in_doubt` were sent and
  // got no reply, so they may or may not be. No later one is.
  uint64_t acknowledged = 0;
  uint64_t in_doubt = 0;
  // The field or the option that was refused, such as "top" or "items". It may be empty.
  std::string field;
  // Why the server is unavailable, if that is known: "overloaded", "stopping", "database",
  // "not_serving", "unreachable" or, if something answered but not as this client can, "handshake".
  std::string kind;
};

// Reads that from an error that a Client returned.
JobFailure FailureOf(const absl::Status& status);

}  // namespace engram

#endif  // ENGRAM_JOB_H_
