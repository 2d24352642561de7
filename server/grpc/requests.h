// Requests as plain values. Each refusal names the field and the position in the batch. `ram` grows
// by what the values take.

#ifndef ENGRAM_SERVER_GRPC_REQUESTS_H_
#define ENGRAM_SERVER_GRPC_REQUESTS_H_

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/ram/task.h"
#include "engram/options.h"
#include "engram/types.h"
#include "engram/v1/engram.pb.h"

namespace engram::rpc {

// A Recall or a Complete.
struct QueryRequest {
  size_t results() const { return cues.size() / std::max(options.variants.value_or(1), 1U); }

  QueryCall call;
  std::vector<Cue> cues;
  QueryOptions options;
  v1::Form form;
};

absl::StatusOr<QueryRequest> ReadQuery(const v1::RecallRequest& request, const MemorySpec& spec,
                                       engine::Claim& ram);
absl::StatusOr<QueryRequest> ReadQuery(const v1::CompleteRequest& request, const MemorySpec& spec,
                                       engine::Claim& ram);

// Checks the shape of a batch of items, and claims the RAM of its reply, which must not have to
// wait once they are stored.
absl::StatusOr<size_t> CountItems(const v1::StoreRequest& request, const MemorySpec& spec,
                                  engine::Claim& ram);
// Needs index < CountItems.
absl::Status ReadItem(const v1::StoreRequest& request, const MemorySpec& spec, size_t index,
                      Item& item);

absl::StatusOr<std::vector<std::string_view>> ReadIds(
    const google::protobuf::RepeatedPtrField<std::string>& ids, engine::Claim& ram);

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_GRPC_REQUESTS_H_
