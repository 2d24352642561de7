// Finds out how many searches one cue costs, so that a job's first request can be sized by it.

#ifndef ENGRAM_CLIENT_CPP_TURNS_H_
#define ENGRAM_CLIENT_CPP_TURNS_H_

#include <cstddef>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engram/client.h"

namespace engram::internal {

// The memories that were last seen to have no shifts, so that jobs on them need not ask again.
// Thread-safe.
class UnshiftedMemories {
 public:
  void Note(const MemorySpec& spec);
  bool Has(std::string_view memory) const;

 private:
  mutable std::mutex mutex_;
  std::set<std::string, std::less<>> names_;
};

// At how many shifts each cue is tried. It may ask the server, and fails only if none answers.
absl::StatusOr<size_t> TurnsPerCue(const Connection& connection, std::string_view memory,
                                   const QueryOptions& options);

}  // namespace engram::internal

#endif  // ENGRAM_CLIENT_CPP_TURNS_H_
