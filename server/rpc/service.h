#ifndef ENGRAM_SERVER_RPC_SERVICE_H_
#define ENGRAM_SERVER_RPC_SERVICE_H_

#include <grpcpp/impl/service_type.h>

#include <memory>

#include "memory/catalog.h"
#include "rpc/guard.h"

namespace engram::rpc {

// EngramService on `catalog`: it takes each request through the guard to its handler.
std::unique_ptr<grpc::Service> MakeService(memory::Catalog& catalog, Guard& guard);

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_RPC_SERVICE_H_
