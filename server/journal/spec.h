// How the journals and the backup store a specification: as the API's message, so that a field that
// is added to the API is stored with no change here.

#ifndef ENGRAM_SERVER_JOURNAL_SPEC_H_
#define ENGRAM_SERVER_JOURNAL_SPEC_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engram/types.h"

namespace engram::journal {

std::string SerializeSpec(const MemorySpec& spec);

// FailedPrecondition if it has a field or a value that this version does not know, and DataLoss if
// it is no such message. The caller must still check the specification.
absl::StatusOr<MemorySpec> ParseSpec(std::string_view bytes);

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_SPEC_H_
