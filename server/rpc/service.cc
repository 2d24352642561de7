#include "rpc/service.h"

#include <array>
#include <functional>

#include "engram/status.h"
#include "engram/v1/engram.grpc.pb.h"
#include "rpc/backup_handler.h"
#include "rpc/guard.h"
#include "rpc/handlers.h"

namespace engram::rpc {
namespace {

// Counts the verdicts in the responses to one request.
class VerdictTally {
 public:
  explicit VerdictTally(metrics::Metrics& metrics) : metrics_(metrics) {}

  void Add(const google::protobuf::Message& /*response*/) {}

  void Add(const v1::QueryResponse& response) {
    std::array<uint32_t, metrics::Metrics::kVerdicts> counts{};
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
  metrics::Metrics& metrics_;
  uint32_t next_cue_ = 0;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types
#define ENGRAM_UNARY(right, name, Response)                                         \
  const Method name##_ = guard_.Declare(#name, Right::right);                       \
  grpc::Status name(grpc::ServerContext* context, const v1::name##Request* request, \
                    v1::Response* response) override {                              \
    return Unary(name##_, *context, *request, *response);                           \
  }
#define ENGRAM_STREAM_OUT(right, name)                                              \
  const Method name##_ = guard_.Declare(#name, Right::right);                       \
  grpc::Status name(grpc::ServerContext* context, const v1::name##Request* request, \
                    grpc::ServerWriter<v1::name##Response>* writer) override {      \
    return Download(name##_, *context, *request, *writer);                          \
  }
#define ENGRAM_STREAM_BOTH(right, name, Response)                                              \
  const Method Stream##name##_ = guard_.Declare("Stream" #name, Right::right);                 \
  grpc::Status Stream##name(grpc::ServerContext* context,                                      \
                            grpc::ServerReaderWriter<v1::Response, v1::name##Request>* stream) \
      override {                                                                               \
    return Conversation(Stream##name##_, *context, *stream);                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

class Service final : public v1::EngramService::Service {
 public:
  Service(memory::Catalog& catalog, Guard& guard) : catalog_(catalog), guard_(guard) {}

 private:
  template <typename Request, typename Response>
  grpc::Status Unary(const Method& method, grpc::ServerContext& context, const Request& request,
                     Response& response) {
    Call call(guard_, method, context);
    if (grpc::Status status = call.Admit(); !status.ok()) return status;
    Cancellation cancelled(context);
    Exchange<Response> exchange{catalog_, std::ref(cancelled), response};
    return call.Run(request.ByteSizeLong(), [&] {
      ENGRAM_RETURN_IF_ERROR(Handle(request, exchange));
      VerdictTally(guard_.metrics()).Add(response);
      return absl::OkStatus();
    });
  }

  template <typename Request, typename Response>
  grpc::Status Download(const Method& method, grpc::ServerContext& context, const Request& request,
                        grpc::ServerWriter<Response>& writer) {
    Call call(guard_, method, context);
    if (grpc::Status status = call.AdmitStream(); !status.ok()) return status;
    Response response;
    return Streamed(call, context, request, response, writer);
  }

  template <typename Request, typename Response>
  grpc::Status Conversation(const Method& method, grpc::ServerContext& context,
                            grpc::ServerReaderWriter<Response, Request>& stream) {
    Call call(guard_, method, context);
    grpc::Status status = call.AdmitStream();
    Request request;
    Response response;
    while (status.ok() && call.Receive([&] { return stream.Read(&request); })) {
      status = Streamed(call, context, request, response, stream);
    }
    return status;
  }

  template <typename Request, typename Response, typename Writer>
  grpc::Status Streamed(Call& call, grpc::ServerContext& context, const Request& request,
                        Response& response, Writer& writer) {
    Cancellation cancelled(context);
    VerdictTally tally(guard_.metrics());
    const auto send = [&](const Response& next) {
      tally.Add(next);
      return call.Send([&] { return writer.Write(next); });
    };
    Exchange<Response> exchange{catalog_, std::ref(cancelled), response, std::ref(send)};
    return call.Run(request.ByteSizeLong(), [&] {
      ENGRAM_RETURN_IF_ERROR(Handle(request, exchange));
      return send(response);
    });
  }

  memory::Catalog& catalog_;
  Guard& guard_;

  ENGRAM_UNARY(kWrite, CreateMemory, CreateMemoryResponse)
  ENGRAM_UNARY(kRead, GetMemory, GetMemoryResponse)
  ENGRAM_UNARY(kRead, ListMemories, ListMemoriesResponse)
  ENGRAM_UNARY(kWrite, DropMemory, DropMemoryResponse)
  ENGRAM_UNARY(kWrite, Store, StoreResponse)
  ENGRAM_UNARY(kRead, Recall, QueryResponse)
  ENGRAM_UNARY(kRead, Complete, QueryResponse)
  ENGRAM_UNARY(kRead, GetItems, GetItemsResponse)
  ENGRAM_UNARY(kWrite, DeleteItems, DeleteItemsResponse)
  ENGRAM_UNARY(kRead, ListItems, ListItemsResponse)
  ENGRAM_UNARY(kRead, GetServer, GetServerResponse)
  ENGRAM_STREAM_OUT(kRead, ExportItems)
  ENGRAM_STREAM_OUT(kRead, StreamWeights)
  ENGRAM_STREAM_OUT(kRead, Backup)
  ENGRAM_STREAM_BOTH(kWrite, Store, StoreResponse)
  ENGRAM_STREAM_BOTH(kRead, Recall, QueryResponse)
  ENGRAM_STREAM_BOTH(kRead, Complete, QueryResponse)
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(memory::Catalog& catalog, Guard& guard) {
  return std::make_unique<Service>(catalog, guard);
}

}  // namespace engram::rpc
