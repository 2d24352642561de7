// Each call of the API: it reads the request, asks the Engine, and writes the response. The request
// has passed wire::CheckKnown.

#ifndef ENGRAM_SERVER_GRPC_HANDLERS_H_
#define ENGRAM_SERVER_GRPC_HANDLERS_H_

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "api/metrics.h"
#include "engine/engine.h"
#include "engram/v1/engram.pb.h"

namespace engram::rpc {

// What a handler works with.
template <typename Response>
struct Exchange {
  const engine::Engine& engine;
  api::Metrics& metrics;
  engine::Task& task;
  engine::Claim& ram;  // for what must last until the response has been serialized
  // The handler leaves its last or only response here.
  Response& response;
  // In a stream, sends a response that is not the last. Empty in a unary call.
  std::function<absl::Status(const Response&)> send;
  // More top-level fields of the last response, in their wire form.
  std::string encoded = {};
};

absl::Status Handle(const v1::CreateMemoryRequest& request, Exchange<v1::CreateMemoryResponse>& x);
absl::Status Handle(const v1::GetMemoryRequest& request, Exchange<v1::GetMemoryResponse>& x);
absl::Status Handle(const v1::ListMemoriesRequest& request, Exchange<v1::ListMemoriesResponse>& x);
absl::Status Handle(const v1::DropMemoryRequest& request, Exchange<v1::DropMemoryResponse>& x);
absl::Status Handle(const v1::StoreRequest& request, Exchange<v1::StoreResponse>& x);
absl::Status Handle(const v1::RecallRequest& request, Exchange<v1::QueryResponse>& x);
absl::Status Handle(const v1::CompleteRequest& request, Exchange<v1::QueryResponse>& x);
absl::Status Handle(const v1::PairsRequest& request, Exchange<v1::PairsResponse>& x);
absl::Status Handle(const v1::GroupsRequest& request, Exchange<v1::GroupsResponse>& x);
absl::Status Handle(const v1::GetItemsRequest& request, Exchange<v1::GetItemsResponse>& x);
absl::Status Handle(const v1::DeleteItemsRequest& request, Exchange<v1::DeleteItemsResponse>& x);
absl::Status Handle(const v1::ListItemsRequest& request, Exchange<v1::ListItemsResponse>& x);
absl::Status Handle(const v1::ExportItemsRequest& request, Exchange<v1::ExportItemsResponse>& x);
absl::Status Handle(const v1::StreamWeightsRequest& request,
                    Exchange<v1::StreamWeightsResponse>& x);
absl::Status Handle(const v1::BackupRequest& request, Exchange<v1::BackupResponse>& x);
absl::Status Handle(const v1::GetServerRequest& request, Exchange<v1::GetServerResponse>& x);

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_GRPC_HANDLERS_H_
