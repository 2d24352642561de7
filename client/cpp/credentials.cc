#include "credentials.h"

#include <grpcpp/security/credentials.h>

#include "engram/security.h"

namespace engram::internal {
namespace {

// gRPC would take an empty file of authorities to mean the system's.
absl::StatusOr<std::string> ReadPem(const std::string& path, const char* kind) {
  if (path.empty()) return std::string();
  ENGRAM_ASSIGN_OR_RETURN(std::string pem, ReadCredentialFile(path));
  if (!absl::StrContains(pem, absl::StrFormat("%s-----", kind))) {
    return Invalid("%s holds no PEM %s", Quoted(path), absl::AsciiStrToLower(kind));
  }
  // OpenSSL would ask the terminal for a password.
  if (absl::StrContains(pem, "ENCRYPTED")) return Invalid("%s is encrypted", Quoted(path));
  return pem;
}

}  // namespace

absl::StatusOr<std::string> LoadToken(const ClientOptions& options, bool local) {
  if (options.token.empty() && options.token_file.empty()) return std::string();
  if (!local && !options.tls && !options.allow_cleartext_token) {
    return Invalid(
        "the token would cross the network to %s in clear text; use TLS, or allow_cleartext_token "
        "on a network that you trust",
        Quoted(options.server));
  }
  if (options.token.empty()) return ReadTokenFile(options.token_file);
  if (!options.token_file.empty()) return Invalid("give token or token_file, not both");
  ENGRAM_RETURN_IF_ERROR(CheckToken(options.token));
  return options.token;
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> LoadCredentials(
    const std::optional<TlsOptions>& tls) {
  if (!tls) return grpc::InsecureChannelCredentials();
  if (tls->cert_file.empty() != tls->key_file.empty()) {
    return Invalid("give both a client certificate and its key, or neither");
  }
  grpc::SslCredentialsOptions pem;
  ENGRAM_ASSIGN_OR_RETURN(pem.pem_root_certs, ReadPem(tls->ca_file, "CERTIFICATE"));
  ENGRAM_ASSIGN_OR_RETURN(pem.pem_cert_chain, ReadPem(tls->cert_file, "CERTIFICATE"));
  ENGRAM_ASSIGN_OR_RETURN(pem.pem_private_key, ReadPem(tls->key_file, "PRIVATE KEY"));
  return grpc::SslCredentials(pem);
}

}  // namespace engram::internal
