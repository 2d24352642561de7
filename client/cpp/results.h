#ifndef ENGRAM_CLIENT_CPP_RESULTS_H_
#define ENGRAM_CLIENT_CPP_RESULTS_H_

#include <cstddef>

#include "absl/status/status.h"
#include "engram/job.h"
#include "engram/types.h"
#include "engram/v1/engram.pb.h"

namespace engram::internal {

// Turns the packed responses to one request after another into whole results, joining those that
// the server spread over several responses.
class ResultReader {
 public:
  // Takes the next response to a request of `cues` cues. Gives `sink` each result that is now whole
  // and not among the first `answered`, and counts it there.
  absl::Status Read(const v1::QueryResponse& response, size_t cues, size_t& answered,
                    const Sink<Result>& sink);
  // The next response will be the first to its request.
  void Restart() { started_ = 0; }

 private:
  size_t started_ = 0;  // results of this request so far; the last is in `result_`
  Result result_;       // reused, so that a result costs no allocation
};

}  // namespace engram::internal

#endif  // ENGRAM_CLIENT_CPP_RESULTS_H_
