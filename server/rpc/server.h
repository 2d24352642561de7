#ifndef ENGRAM_SERVER_RPC_SERVER_H_
#define ENGRAM_SERVER_RPC_SERVER_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "memory/catalog.h"

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace engram::rpc {

class Guard;

struct ServerOptions {
  std::string listen;  // HOST:PORT, where port 0 takes a free one
};

// Serves a catalog, with health and reflection, until it is destroyed.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(memory::Catalog& catalog,
                                                       const ServerOptions& options);
  // Reports not serving, lets calls finish for a few seconds, and then cancels them.
  ~Server();

  // HOST:PORT, with the port that was bound.
  const std::string& address() const { return address_; }

 private:
  Server();

  std::unique_ptr<Guard> guard_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
  std::string address_;
};

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_RPC_SERVER_H_
