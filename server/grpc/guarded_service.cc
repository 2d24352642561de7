#include "grpc/guarded_service.h"

#include <google/protobuf/arena.h>

#include <memory>
#include <string>
#include <utility>

#include "engram/status.h"
#include "engram/strict.h"
#include "engram/wire.h"
#include "grpc/wire_call.h"

namespace engram::rpc {
namespace {

using google::protobuf::Message;

const Message& Prototype(const google::protobuf::Descriptor* type) {
  return *google::protobuf::MessageFactory::generated_factory()->GetPrototype(type);
}

class GuardedMethod final : public grpc::internal::MethodHandler {
 public:
  GuardedMethod(api::Guard& guard, const google::protobuf::MethodDescriptor& rpc,
                std::string_view prefix, const api::Method& method, GuardedService::Handler handler)
      : guard_(guard),
        method_(method),
        handler_(std::move(handler)),
        path_(absl::StrFormat("/%s/%s%s", rpc.service()->full_name(), prefix, rpc.name())),
        request_(Prototype(rpc.input_type())),
        response_(Prototype(rpc.output_type())),
        many_requests_(rpc.client_streaming()),
        many_responses_(rpc.server_streaming()) {}

  const char* path() const { return path_.c_str(); }

  void RunHandler(const HandlerParameter& parameter) override {
    WireCall wire(parameter);
    const absl::Status status = Converse(wire);
    wire.Finish(status, nullptr);
  }

 private:
  absl::Status Converse(WireCall& wire) const {
    api::Call call(guard_, method_, wire, many_responses_);
    ENGRAM_RETURN_IF_ERROR(call.Admit());
    do {
      Bytes request;
      ENGRAM_RETURN_IF_ERROR(call.Receive([&] { request = wire.Receive(); }));
      if (!request) return many_requests_ ? absl::OkStatus() : Invalid("the call has no request");

      engine::Claim last_ram(call.task());
      Bytes last;
      ENGRAM_RETURN_IF_ERROR(call.Run(SizeOf(request), [&] {
        ENGRAM_ASSIGN_OR_RETURN(last, Answer(std::move(request), call, wire));
        last_ram.Adopt(SizeOf(last));
        return many_responses_ ? call.Send([&] { return wire.Send(last); }) : absl::OkStatus();
      }));
      if (!many_responses_) return call.Send([&] { return wire.Finish(absl::OkStatus(), last); });
    } while (many_requests_);
    return absl::OkStatus();
  }

  // Gives the last response. All else is freed by then, so that a slow or idle caller holds little.
  absl::StatusOr<Bytes> Answer(Bytes bytes, api::Call& call, WireCall& wire) const {
    engine::Claim ram(call.task());
    alignas(8) char first_block[1024];
    google::protobuf::ArenaOptions options;
    options.initial_block = first_block;
    options.initial_block_size = sizeof(first_block);
    options.max_block_size = size_t{64} << 10;
    google::protobuf::Arena arena(options);
    Message& request = *request_.New(&arena);
    ENGRAM_RETURN_IF_ERROR(Parse(std::move(bytes), request, ram));
    ENGRAM_RETURN_IF_ERROR(wire::CheckKnown(request));

    const std::unique_ptr<Message> response(response_.New());
    const auto send = [&](const Message& next) {
      const Bytes serialized = Serialize(next);
      return call.Send([&] { return wire.Send(serialized); });
    };
    std::string encoded;
    ENGRAM_RETURN_IF_ERROR(handler_({request, *response, encoded, call.task(), ram, send}));
    return Serialize(*response, encoded);
  }

  api::Guard& guard_;
  const api::Method method_;
  const GuardedService::Handler handler_;
  const std::string path_;
  const Message& request_;
  const Message& response_;
  const bool many_requests_;
  const bool many_responses_;
};

}  // namespace

// To gRPC every method is a stream both ways, so that it reads no request until it is asked to.
void GuardedService::Add(const google::protobuf::MethodDescriptor& rpc, const Handler& handler) {
  const std::optional<api::Method> method = guard_.Find(rpc.name());
  if (!method) return;
  for (const std::string_view prefix : {std::string_view(), kStrictPrefix}) {
    auto* const guarded = new GuardedMethod(guard_, rpc, prefix, *method, handler);
    AddMethod(new grpc::internal::RpcServiceMethod(
        guarded->path(), grpc::internal::RpcMethod::BIDI_STREAMING, guarded));
  }
}

}  // namespace engram::rpc
