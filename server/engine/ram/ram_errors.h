// The ways in which a request fails for want of room. They differ in what the caller may conclude.

#ifndef ENGRAM_SERVER_ENGINE_RAM_RAM_ERRORS_H_
#define ENGRAM_SERVER_ENGINE_RAM_RAM_ERRORS_H_

#include "absl/status/status.h"
#include "engram/status.h"

namespace engram::engine {

// Nothing was done and the shortage will pass, so even a write is safe to repeat.
inline absl::Status Shed(const char* reason, const char* kind = error::kOverloaded) {
  return WithDetail(WithDetail(absl::UnavailableError(reason), error::kShed, "1"), error::kKind,
                    kind);
}

inline bool WasShed(const absl::Status& status) { return !Detail(status, error::kShed).empty(); }

// These two are made in advance, since making an error takes RAM too.
inline const absl::Status kOutOfRam = absl::ResourceExhaustedError("the server ran out of RAM");
// Unlike the one above, this does not say that nothing happened.
inline const absl::Status kOutOfRamInDoubt =
    absl::UnavailableError("the server ran out of RAM; the write may have been applied");

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_RAM_RAM_ERRORS_H_
