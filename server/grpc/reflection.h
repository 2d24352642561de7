#ifndef ENGRAM_SERVER_GRPC_REFLECTION_H_
#define ENGRAM_SERVER_GRPC_REFLECTION_H_

#include <grpcpp/impl/service_type.h>

#include <memory>

#include "api/guard.h"

namespace engram::rpc {

// The reflection services v1 and v1alpha, behind the guard. gRPC 1.51's own serves only v1alpha,
// and cannot describe the health service that it lists.
std::unique_ptr<grpc::Service> MakeReflection(api::Guard& guard);

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_GRPC_REFLECTION_H_
