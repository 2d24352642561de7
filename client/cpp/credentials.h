#ifndef ENGRAM_CLIENT_CPP_CREDENTIALS_H_
#define ENGRAM_CLIENT_CPP_CREDENTIALS_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "engram/client.h"

namespace grpc {
class ChannelCredentials;
}  // namespace grpc

namespace engram::internal {

// The token to send, or an empty string. Refuses one that others could read on its way to a server
// that is not `local`.
absl::StatusOr<std::string> LoadToken(const ClientOptions& options, bool local);

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> LoadCredentials(
    const std::optional<TlsOptions>& tls);

}  // namespace engram::internal

#endif  // ENGRAM_CLIENT_CPP_CREDENTIALS_H_
