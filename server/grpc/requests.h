// Requests as plain values. Each refusal names the field and the position in the batch. `ram` grows
// by what the values take.

#ifndef ENGRAM_SERVER_GRPC_REQUESTS_H_
#define ENGRAM_SERVER_GRPC_REQUESTS_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/items/item_list.h"
#include "engine/ram/task.h"
#include "engram/types.h"
#include "engram/v1/engram.pb.h"
#include "networks/common/network.h"

namespace engram::rpc {

// A Recall or a Complete.
struct QueryRequest {
  networks::Call call;
  std::vector<Cue> cues;
  QueryOptions options;
  v1::Form form;
};

absl::StatusOr<QueryRequest> ReadQuery(const v1::RecallRequest& request, const MemorySpec& spec,
                                       engine::Claim& ram);
absl::StatusOr<QueryRequest> ReadQuery(const v1::CompleteRequest& request, const MemorySpec& spec,
                                       engine::Claim& ram);

// It also claims the RAM of the reply, which must not have to wait once the items are stored.
absl::StatusOr<engine::ItemList> ReadItems(const v1::StoreRequest& request, const MemorySpec& spec,
                                           engine::Claim& ram);

absl::StatusOr<std::vector<std::string_view>> ReadIds(
    const google::protobuf::RepeatedPtrField<std::string>& ids, engine::Claim& ram);

// `form`, or `usual` if it is not specified.
absl::StatusOr<v1::Form> ReadForm(v1::Form form, v1::Form usual = v1::FORM_TEXT);

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_GRPC_REQUESTS_H_
