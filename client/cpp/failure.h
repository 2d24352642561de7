// Errors that say where in a job they arose. FailureOf reads them.

#ifndef ENGRAM_CLIENT_CPP_FAILURE_H_
#define ENGRAM_CLIENT_CPP_FAILURE_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"

namespace engram::internal {

// A server's refusal of the request whose first entry is `first` in the job, with the positions
// that it names counted from the start of the job.
absl::Status InJob(uint64_t first, absl::Status status);

absl::Status WithProgress(const absl::Status& status, uint64_t acknowledged, uint64_t in_doubt);

// For a reply that breaks the API's rules.
absl::Status Malformed();

}  // namespace engram::internal

#endif  // ENGRAM_CLIENT_CPP_FAILURE_H_
