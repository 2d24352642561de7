#ifndef ENGRAM_SERVER_GRPC_GUARDED_SERVICE_H_
#define ENGRAM_SERVER_GRPC_GUARDED_SERVICE_H_

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <grpcpp/impl/service_type.h>

#include <functional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "api/guard.h"
#include "engine/ram/task.h"

namespace engram::rpc {

// One request, and the way to answer it.
struct Turn {
  const google::protobuf::Message& request;
  // The handler leaves its last or only response here.
  google::protobuf::Message& response;
  std::string& encoded;  // more fields of that response, in their wire form
  engine::Task& task;
  // For what must last until that response has been serialized.
  engine::Claim& ram;
  // In a stream, sends a response that is not the last.
  absl::FunctionRef<absl::Status(const google::protobuf::Message&)> send;
};

// A gRPC service that takes each request through the guard to its handler.
class GuardedService final : public grpc::Service {
 public:
  using Handler = std::function<absl::Status(const Turn&)>;

  explicit GuardedService(api::Guard& guard) : guard_(guard) {}

  // The handler's messages have the types that `rpc` gives. If the guard knows no call of its name,
  // it is not served.
  void Add(const google::protobuf::MethodDescriptor& rpc, const Handler& handler);

 private:
  api::Guard& guard_;
};

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_GRPC_GUARDED_SERVICE_H_
