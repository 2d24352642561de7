#include "grpc/service.h"

#include "grpc/guarded_service.h"
#include "grpc/handlers.h"

namespace engram::rpc {
namespace {

// Serves each method of EngramService that has these messages by the Handle for them.
template <typename Request, typename Response>
void Serve(const engine::Engine& engine, api::Metrics& metrics, GuardedService& service) {
  const google::protobuf::ServiceDescriptor& api = *Request::descriptor()->file()->service(0);
  for (int i = 0; i < api.method_count(); ++i) {
    const google::protobuf::MethodDescriptor& rpc = *api.method(i);
    if (rpc.input_type() != Request::descriptor()) continue;
    service.Add(rpc, [&](const Turn& turn) {
      Exchange<Response> x{engine, metrics, turn.task, turn.ram,
                           static_cast<Response&>(turn.response)};
      if (rpc.server_streaming()) x.send = turn.send;
      absl::Status status = Handle(static_cast<const Request&>(turn.request), x);
      turn.encoded.swap(x.encoded);
      return status;
    });
  }
}

}  // namespace

std::unique_ptr<grpc::Service> MakeService(const engine::Engine& engine, api::Guard& guard) {
  auto service = std::make_unique<GuardedService>(guard);
  for (const auto serve : {
           Serve<v1::CreateMemoryRequest, v1::CreateMemoryResponse>,
           Serve<v1::GetMemoryRequest, v1::GetMemoryResponse>,
           Serve<v1::ListMemoriesRequest, v1::ListMemoriesResponse>,
           Serve<v1::DropMemoryRequest, v1::DropMemoryResponse>,
           Serve<v1::StoreRequest, v1::StoreResponse>,
           Serve<v1::RecallRequest, v1::QueryResponse>,
           Serve<v1::CompleteRequest, v1::QueryResponse>,
           Serve<v1::PairsRequest, v1::PairsResponse>,
           Serve<v1::GroupsRequest, v1::GroupsResponse>,
           Serve<v1::GetItemsRequest, v1::GetItemsResponse>,
           Serve<v1::DeleteItemsRequest, v1::DeleteItemsResponse>,
           Serve<v1::ListItemsRequest, v1::ListItemsResponse>,
           Serve<v1::ExportItemsRequest, v1::ExportItemsResponse>,
           Serve<v1::StreamWeightsRequest, v1::StreamWeightsResponse>,
           Serve<v1::BackupRequest, v1::BackupResponse>,
           Serve<v1::GetServerRequest, v1::GetServerResponse>,
       }) {
    serve(engine, guard.metrics(), *service);
  }
  return service;
}

}  // namespace engram::rpc
