#include "grpc/service.h"

#include <array>
#include <functional>

#include "engram/status.h"
#include "grpc/backup_handler.h"
#include "grpc/guarded_service.h"
#include "grpc/handlers.h"

namespace engram::rpc {
namespace {

// Counts the verdicts in the responses to one request.
class VerdictTally {
 public:
  explicit VerdictTally(api::Metrics& metrics) : metrics_(metrics) {}

  void Add(const google::protobuf::Message& /*response*/) {}

  void Add(const v1::QueryResponse& response) {
    std::array<uint32_t, api::Metrics::kVerdicts> counts{};
    // A response may begin with more of the result that the last one ended on.
    uint32_t cue = response.first_cue();
    const auto count = [&](int verdict) { counts[verdict] += cue++ >= next_cue_ ? 1 : 0; };
    for (const v1::Result& result : response.results()) count(result.verdict());
    for (const int verdict : response.packed_results().verdicts()) count(verdict);
    next_cue_ = cue;
    for (size_t i = 0; i < counts.size(); ++i) {
      if (counts[i] != 0) metrics_.verdicts[i].Add(counts[i]);
    }
  }

 private:
  api::Metrics& metrics_;
  uint32_t next_cue_ = 0;
};

// Adds the methods of EngramService to a service.
class Methods {
 public:
  Methods(engine::Catalog& catalog, api::Guard& guard, GuardedService& service)
      : catalog_(catalog), guard_(guard), service_(service) {}

  template <typename Request, typename Response>
  void Add(api::Right right, const char* name) {
    const google::protobuf::MethodDescriptor& rpc =
        *Request::descriptor()->file()->service(0)->FindMethodByName(name);
    service_.Add(
        rpc, guard_.Declare(name, right),
        [&rpc, &catalog = catalog_, &metrics = guard_.metrics()](const Turn& turn) {
          VerdictTally tally(metrics);
          Exchange<Response> x{catalog, turn.task, turn.ram, static_cast<Response&>(turn.response)};
          if (rpc.server_streaming()) {
            x.send = [&](const Response& next) {
              tally.Add(next);
              return turn.send(next);
            };
          }
          ENGRAM_RETURN_IF_ERROR(Handle(static_cast<const Request&>(turn.request), x));
          tally.Add(x.response);
          return absl::OkStatus();
        });
  }

 private:
  engine::Catalog& catalog_;
  api::Guard& guard_;
  GuardedService& service_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(engine::Catalog& catalog, api::Guard& guard) {
  auto service = std::make_unique<GuardedService>(guard);
  Methods methods(catalog, guard, *service);
  using enum api::Right;
  methods.Add<v1::CreateMemoryRequest, v1::CreateMemoryResponse>(kWrite, "CreateMemory");
  methods.Add<v1::GetMemoryRequest, v1::GetMemoryResponse>(kRead, "GetMemory");
  methods.Add<v1::ListMemoriesRequest, v1::ListMemoriesResponse>(kRead, "ListMemories");
  methods.Add<v1::DropMemoryRequest, v1::DropMemoryResponse>(kWrite, "DropMemory");
  methods.Add<v1::StoreRequest, v1::StoreResponse>(kWrite, "Store");
  methods.Add<v1::StoreRequest, v1::StoreResponse>(kWrite, "StreamStore");
  methods.Add<v1::RecallRequest, v1::QueryResponse>(kRead, "Recall");
  methods.Add<v1::RecallRequest, v1::QueryResponse>(kRead, "StreamRecall");
  methods.Add<v1::CompleteRequest, v1::QueryResponse>(kRead, "Complete");
  methods.Add<v1::CompleteRequest, v1::QueryResponse>(kRead, "StreamComplete");
  methods.Add<v1::GetItemsRequest, v1::GetItemsResponse>(kRead, "GetItems");
  methods.Add<v1::DeleteItemsRequest, v1::DeleteItemsResponse>(kWrite, "DeleteItems");
  methods.Add<v1::ListItemsRequest, v1::ListItemsResponse>(kRead, "ListItems");
  methods.Add<v1::ExportItemsRequest, v1::ExportItemsResponse>(kRead, "ExportItems");
  methods.Add<v1::StreamWeightsRequest, v1::StreamWeightsResponse>(kRead, "StreamWeights");
  methods.Add<v1::BackupRequest, v1::BackupResponse>(kRead, "Backup");
  methods.Add<v1::GetServerRequest, v1::GetServerResponse>(kRead, "GetServer");
  return service;
}

}  // namespace engram::rpc
