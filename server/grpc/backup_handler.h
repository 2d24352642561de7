#ifndef ENGRAM_SERVER_GRPC_BACKUP_HANDLER_H_
#define ENGRAM_SERVER_GRPC_BACKUP_HANDLER_H_

#include "grpc/handlers.h"

namespace engram::rpc {

absl::Status Handle(const v1::BackupRequest& request, Exchange<v1::BackupResponse>& x);

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_GRPC_BACKUP_HANDLER_H_
