#include "rpc/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include <chrono>

#include "absl/strings/numbers.h"
#include "engram/limits.h"
#include "engram/status.h"
#include "rpc/service.h"

namespace engram::rpc {
namespace {

constexpr std::chrono::seconds kGrace{5};
constexpr std::chrono::milliseconds kLastReplies{100};

}  // namespace

Server::Server() : guard_(std::make_unique<Guard>()) {}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(memory::Catalog& catalog,
                                                      const ServerOptions& options) {
  const size_t colon = options.listen.rfind(':');
  int port = 0;
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(options.listen.substr(colon + 1), &port) || port < 0 || port > 65535) {
    return Invalid("--listen: %s is not HOST:PORT", Quoted(options.listen));
  }

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  std::unique_ptr<Server> server(new Server());
  server->service_ = MakeService(catalog, *server->guard_);
  grpc::ServerBuilder builder;
  builder.RegisterService(server->service_.get());
  builder.AddListeningPort(options.listen, grpc::InsecureServerCredentials(), &port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Above the guard's limit, so that the refusal is ours and says what to do.
  builder.SetMaxReceiveMessageSize(2 * kMaxRequestBytes);
  // Clients may ping every ten seconds, and a peer that vanished gives its streams back.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 300'000);
  // With the default of two, each call beyond that starts a thread and ends it again.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 64);
  server->server_ = builder.BuildAndStart();
  if (server->server_ == nullptr) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "cannot listen on %s: another server has that port, or the address is not this machine's; "
        "choose another with --listen",
        Quoted(options.listen)));
  }
  server->server_->GetHealthCheckService()->SetServingStatus("engram.v1.EngramService", true);
  server->address_ = absl::StrFormat("%s:%d", options.listen.substr(0, colon), port);
  return server;
}

Server::~Server() {
  if (server_ == nullptr) return;
  server_->GetHealthCheckService()->Shutdown();
  // gRPC alone would spend the whole grace on idle streams and connections.
  guard_->Drain(kGrace);
  server_->Shutdown(std::chrono::system_clock::now() + kLastReplies);
}

}  // namespace engram::rpc
