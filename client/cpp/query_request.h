#ifndef ENGRAM_CLIENT_CPP_QUERY_REQUEST_H_
#define ENGRAM_CLIENT_CPP_QUERY_REQUEST_H_

#include <string>
#include <string_view>

#include "checks.h"
#include "connection.h"
#include "engram/status.h"
#include "engram/wire.h"

namespace engram::internal {

// Fills in what the requests of Recall, Complete, Pairs and Groups share.
template <typename Request>
absl::Status SetQuestion(const Connection& connection, std::string_view memory,
                         const QueryOptions& options, Request& request) {
  ENGRAM_RETURN_IF_ERROR(CheckName(memory));
  ENGRAM_RETURN_IF_ERROR(CheckTags(options.tags));
  request.set_memory(std::string(memory));
  wire::Write(options, request.mutable_options());
  if (connection.allow_stale()) request.mutable_options()->set_allow_stale(true);
  return absl::OkStatus();
}

}  // namespace engram::internal

#endif  // ENGRAM_CLIENT_CPP_QUERY_REQUEST_H_
