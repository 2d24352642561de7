#ifndef ENGRAM_SERVER_GRPC_SERVER_H_
#define ENGRAM_SERVER_GRPC_SERVER_H_

#include <chrono>
#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "api/guard.h"
#include "api/metrics.h"
#include "engine/engine.h"

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace engram::rpc {

struct ServerOptions {
  Address listen;  // port 0 takes a free one
  api::Access access;
  api::Limits limits;
};

// Serves an engine, with health and reflection, until it is destroyed.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(const engine::Engine& engine,
                                                       api::Metrics& metrics,
                                                       const ServerOptions& options);
  // Reports not serving, lets calls finish for a few seconds, and then cancels them.
  ~Server();

  // With the port that was bound.
  const Address& address() const { return address_; }

 private:
  Server(const engine::Engine& engine, std::unique_ptr<api::Guard> guard);

  const engine::Engine& engine_;
  std::unique_ptr<api::Guard> guard_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Service> reflection_;
  std::unique_ptr<grpc::Server> server_;
  Address address_;
};

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_GRPC_SERVER_H_
