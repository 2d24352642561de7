#include "grpc/server.h"

#include <grpc/grpc.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/resource_quota.h>

#include <chrono>
#include <utility>

#include "engram/limits.h"
#include "engram/status.h"
#include "grpc/reflection.h"
#include "grpc/service.h"

namespace engram::rpc {
namespace {

constexpr std::chrono::seconds kGrace{5};
constexpr std::chrono::milliseconds kLastReplies{100};
// For polling, health checks, refusals and replies on their way out.
constexpr size_t kSpareThreads = 512;

std::shared_ptr<grpc::ServerCredentials> Credentials(const std::optional<api::Access::Tls>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      tls->client_authorities.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                      : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls->client_authorities;
  options.pem_key_cert_pairs.push_back({tls->key, tls->certificates});
  return grpc::SslServerCredentials(options);
}

}  // namespace

Server::Server(const engine::Engine& engine, std::unique_ptr<api::Guard> guard)
    : engine_(engine), guard_(std::move(guard)) {}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const engine::Engine& engine,
                                                      api::Metrics& metrics,
                                                      const ServerOptions& options) {
  // Never undone: once a socket has been full, gRPC's own shutdown waits up to ten seconds for a
  // background poller, which is as long as Docker waits before it kills.
  grpc_init();
  grpc::EnableDefaultHealthCheckService(true);
  std::unique_ptr<Server> server(new Server(
      engine, std::make_unique<api::Guard>(options.access, options.limits, engine.ram(), metrics)));
  server->service_ = MakeService(engine, *server->guard_);
  server->reflection_ = MakeReflection(*server->guard_);
  grpc::ServerBuilder builder;
  builder.RegisterService(server->service_.get());
  builder.RegisterService(server->reflection_.get());
  int port = 0;
  builder.AddListeningPort(options.listen.ToString(), Credentials(options.access.tls()), &port);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(
      static_cast<int>(options.limits.max_requests + options.limits.max_streams + kSpareThreads)));
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Above the guard's limit, so that the refusal is ours and says what to do.
  builder.SetMaxReceiveMessageSize(2 * kMaxRequestBytes);
  // With these probes, gRPC lets every stream send megabytes before anyone has asked for them.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  // gRPC would unpack a compressed request whole, however large. Parse does it within the limits.
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  // Clients may ping every ten seconds, and a peer that vanished gives its streams back.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 300'000);
  // Newer versions of gRPC wait for a ping's answer by this, and otherwise for a minute.
  builder.AddChannelArgument("grpc.http2.ping_timeout_ms", 20'000);
  // With the default of two, each call beyond that starts a thread and ends it again.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 64);
  server->server_ = builder.BuildAndStart();
  if (server->server_ == nullptr) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "cannot listen on %s: another server has that port, or the address is not this machine's; "
        "choose another with --listen",
        Quoted(options.listen.ToString())));
  }
  grpc::HealthCheckServiceInterface* const health = server->server_->GetHealthCheckService();
  // A replica that has lost its database still answers stale reads, and a restart would end that.
  health->SetServingStatus("liveness", true);
  engine.Watch([health](bool healthy) {
    for (const char* service : {"", "engram.v1.EngramService"})
      health->SetServingStatus(service, healthy);
  });
  server->address_ = {options.listen.host, static_cast<uint32_t>(port)};
  return server;
}

Server::~Server() {
  if (server_ == nullptr) return;
  engine_.Watch(nullptr);
  server_->GetHealthCheckService()->Shutdown();
  // gRPC alone would spend the whole grace on idle streams and connections.
  guard_->Drain(kGrace);
  engine_.Stop();
  server_->Shutdown(std::chrono::system_clock::now() + kLastReplies);
}

}  // namespace engram::rpc
