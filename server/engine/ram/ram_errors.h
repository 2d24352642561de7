// The ways in which a request fails for want of room. They differ in what the caller may conclude.

#ifndef ENGRAM_SERVER_ENGINE_RAM_RAM_ERRORS_H_
#define ENGRAM_SERVER_ENGINE_RAM_RAM_ERRORS_H_

#include "absl/status/status.h"
#include "absl/strings/cord.h"

namespace engram::engine {

inline constexpr char kShedPayload[] = "engram/shed";

// Nothing was done and the shortage will pass, so even a write is safe to repeat.
inline absl::Status Shed(const char* reason) {
  absl::Status status = absl::UnavailableError(reason);
  status.SetPayload(kShedPayload, absl::Cord());
  return status;
}

inline bool WasShed(const absl::Status& status) {
  return status.GetPayload(kShedPayload).has_value();
}

// These two are made in advance, since making an error takes RAM too.
inline const absl::Status kOutOfRam = absl::ResourceExhaustedError("the server ran out of RAM");
// Unlike the one above, this does not say that nothing happened.
inline const absl::Status kOutOfRamInDoubt =
    absl::UnavailableError("the server ran out of RAM; the write may have been applied");

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_RAM_RAM_ERRORS_H_
