#ifndef ENGRAM_SERVER_GRPC_SERVICE_H_
#define ENGRAM_SERVER_GRPC_SERVICE_H_

#include <grpcpp/impl/service_type.h>

#include <memory>

#include "api/guard.h"
#include "engine/engine.h"

namespace engram::rpc {

// EngramService on `engine`: it takes each request through the guard to its handler.
std::unique_ptr<grpc::Service> MakeService(const engine::Engine& engine, api::Guard& guard);

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_GRPC_SERVICE_H_
