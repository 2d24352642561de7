// One gRPC call, as bytes. gRPC's own C++ handlers read and parse a whole unary request before any
// of our code runs, and cannot end a call with trailers while it waits for a request. Both are
// needed to keep to a RAM limit, so this uses the core API beneath them.

#ifndef ENGRAM_SERVER_GRPC_WIRE_CALL_H_
#define ENGRAM_SERVER_GRPC_WIRE_CALL_H_

#include <google/protobuf/message.h>
#include <grpc/grpc.h>
#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/server_context.h>

#include <array>
#include <cstddef>
#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "api/open_calls.h"
#include "engine/ram/task.h"
#include "engram/status.h"

namespace engram::rpc {

// A message as it travels.
struct DestroyBytes {
  void operator()(grpc_byte_buffer* bytes) const { grpc_byte_buffer_destroy(bytes); }
};
using Bytes = std::unique_ptr<grpc_byte_buffer, DestroyBytes>;

inline size_t SizeOf(const Bytes& bytes) { return grpc_byte_buffer_length(bytes.get()); }

// `encoded` holds more of its fields, in their wire form.
Bytes Serialize(const google::protobuf::Message& message, std::string_view encoded = {});

// Reads `bytes`, which may be compressed, into `message`, which is on an arena. A few bytes can
// stand for a large object, so `ram` grows as the message does, and is left covering it.
absl::Status Parse(Bytes bytes, google::protobuf::Message& message, engine::Claim& ram);

// Only the methods of Caller are for other threads than the call's own.
class WireCall final : public api::Caller {
 public:
  explicit WireCall(const grpc::internal::MethodHandler::HandlerParameter& call);
  // Waits until the call's end has been sent. It needs Finish or Refuse to have been called.
  ~WireCall() override;

  std::string_view authorization() const override;
  bool Gone() const override { return context_.IsCancelled(); }
  void Refuse(const absl::Status& status) override { StartFinish(status, nullptr); }
  void Abort(const absl::Status& status) override;

  // Null if the caller has sent its last request, or has gone.
  Bytes Receive();
  // These wait until the caller has room for the response, and return false if it has gone.
  bool Send(const Bytes& response);
  // `response` may be null. If the call has been finished or refused already, this does nothing.
  bool Finish(const absl::Status& status, const Bytes& response);

 private:
  // Operations to start together. Its address is their tag.
  struct Batch {
    grpc_op& Add(grpc_op_type type) { return operations[count++] = {.op = type}; }

    std::array<grpc_op, 3> operations;
    size_t count = 0;
  };

  void AddResponse(grpc_byte_buffer* response, Batch& batch);
  void StartFinish(const absl::Status& status, grpc_byte_buffer* response);
  void Start(Batch& batch);
  bool Await(Batch& batch);

  grpc::ServerContextBase& context_;
  grpc_call* const call_;
  grpc_completion_queue* const queue_;
  bool sent_headers_ = false;

  // What the call's end needs for as long as it is being sent.
  Batch end_;
  bool ended_ = false;
  grpc_slice message_ = grpc_empty_slice();
  std::array<grpc_metadata, std::size(error::kSentDetails)> trailers_{};
};

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_GRPC_WIRE_CALL_H_
