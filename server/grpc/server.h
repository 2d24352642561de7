#ifndef ENGRAM_SERVER_GRPC_SERVER_H_
#define ENGRAM_SERVER_GRPC_SERVER_H_

#include <chrono>
#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "api/access.h"
#include "api/metrics.h"
#include "engine/catalog.h"

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace engram::rpc {

class Guard;

// The flags of the same names.
struct Limits {
  size_t max_requests = 256;
  size_t max_streams = 1024;
  std::chrono::milliseconds stall_timeout = std::chrono::minutes(5);
};

struct ServerOptions {
  Address listen;  // port 0 takes a free one
  Access access;
  Limits limits;
};

// Serves a catalog, with health and reflection, until it is destroyed.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(memory::Catalog& catalog,
                                                       metrics::Metrics& metrics,
                                                       const ServerOptions& options);
  // Reports not serving, lets calls finish for a few seconds, and then cancels them.
  ~Server();

  // With the port that was bound.
  const Address& address() const { return address_; }

 private:
  Server(memory::Catalog& catalog, std::unique_ptr<Guard> guard);

  memory::Catalog& catalog_;
  std::unique_ptr<Guard> guard_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Service> reflection_;
  std::unique_ptr<grpc::Server> server_;
  Address address_;
};

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_GRPC_SERVER_H_
