#include "rpc/service.h"

#include <functional>

#include "engram/status.h"
#include "engram/v1/engram.grpc.pb.h"
#include "rpc/guard.h"
#include "rpc/handlers.h"

namespace engram::rpc {
namespace {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types
#define ENGRAM_UNARY(name, Response)                                                \
  grpc::Status name(grpc::ServerContext* context, const v1::name##Request* request, \
                    v1::Response* response) override {                              \
    return Unary(#name, *context, *request, *response);                             \
  }
#define ENGRAM_STREAM_OUT(name)                                                     \
  grpc::Status name(grpc::ServerContext* context, const v1::name##Request* request, \
                    grpc::ServerWriter<v1::name##Response>* writer) override {      \
    v1::name##Response response;                                                    \
    return Streamed(#name, *context, *request, response, *writer);                  \
  }
#define ENGRAM_STREAM_BOTH(name, Response)                                                     \
  grpc::Status Stream##name(grpc::ServerContext* context,                                      \
                            grpc::ServerReaderWriter<v1::Response, v1::name##Request>* stream) \
      override {                                                                               \
    return Conversation("Stream" #name, *context, *stream);                                    \
  }
// NOLINTEND(bugprone-macro-parentheses)

class Service final : public v1::EngramService::Service {
 public:
  Service(memory::Catalog& catalog, Guard& guard) : catalog_(catalog), guard_(guard) {}

  ENGRAM_UNARY(CreateMemory, CreateMemoryResponse)
  ENGRAM_UNARY(GetMemory, GetMemoryResponse)
  ENGRAM_UNARY(ListMemories, ListMemoriesResponse)
  ENGRAM_UNARY(DropMemory, DropMemoryResponse)
  ENGRAM_UNARY(Store, StoreResponse)
  ENGRAM_UNARY(Recall, QueryResponse)
  ENGRAM_UNARY(Complete, QueryResponse)
  ENGRAM_UNARY(GetItems, GetItemsResponse)
  ENGRAM_UNARY(DeleteItems, DeleteItemsResponse)
  ENGRAM_UNARY(ListItems, ListItemsResponse)
  ENGRAM_UNARY(GetServer, GetServerResponse)
  ENGRAM_STREAM_OUT(ExportItems)
  ENGRAM_STREAM_OUT(StreamWeights)
  ENGRAM_STREAM_BOTH(Store, StoreResponse)
  ENGRAM_STREAM_BOTH(Recall, QueryResponse)
  ENGRAM_STREAM_BOTH(Complete, QueryResponse)

 private:
  template <typename Request, typename Response>
  grpc::Status Unary(std::string_view method, grpc::ServerContext& context, const Request& request,
                     Response& response) {
    Cancellation cancelled(context);
    Exchange<Response> exchange{catalog_, std::ref(cancelled), response};
    return guard_.Run(method, request.ByteSizeLong(), [&] { return Handle(request, exchange); });
  }

  template <typename Request, typename Response, typename Writer>
  grpc::Status Streamed(std::string_view method, grpc::ServerContext& context,
                        const Request& request, Response& response, Writer& writer) {
    Cancellation cancelled(context);
    const auto send = [&writer](const Response& next) {
      return writer.Write(next) ? absl::OkStatus() : absl::CancelledError("the caller has gone");
    };
    Exchange<Response> exchange{catalog_, std::ref(cancelled), response, send};
    return guard_.Run(method, request.ByteSizeLong(), [&] {
      ENGRAM_RETURN_IF_ERROR(Handle(request, exchange));
      return send(response);
    });
  }

  template <typename Request, typename Response>
  grpc::Status Conversation(std::string_view method, grpc::ServerContext& context,
                            grpc::ServerReaderWriter<Response, Request>& stream) {
    Request request;
    Response response;
    grpc::Status status;
    while (status.ok() && stream.Read(&request)) {
      status = Streamed(method, context, request, response, stream);
    }
    return status;
  }

  memory::Catalog& catalog_;
  Guard& guard_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(memory::Catalog& catalog, Guard& guard) {
  return std::make_unique<Service>(catalog, guard);
}

}  // namespace engram::rpc
