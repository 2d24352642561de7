#include "api/access.h"

#include <openssl/crypto.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>

#include "engram/status.h"

namespace engram::api {
namespace {

// The time taken does not depend on where the two differ.
bool IsToken(absl::string_view given, const std::string& token) {
  return !token.empty() && given.size() == token.size() &&
         CRYPTO_memcmp(given.data(), token.data(), token.size()) == 0;
}

// Reads a file into `pem`, and returns the first object of one kind in it.
template <typename Object>
absl::StatusOr<std::shared_ptr<Object>> ReadPem(
    std::string_view flag, const std::string& path, std::string_view kind, std::string& pem,
    Object* (*parse)(BIO*, Object**, pem_password_cb*, void*), void (*release)(Object*)) {
  absl::StatusOr<std::string> text = ReadCredentialFile(path);
  if (!text.ok()) return At(flag, text.status());
  pem = *std::move(text);
  const std::shared_ptr<BIO> in(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                BIO_free);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  std::shared_ptr<Object> object(parse(in.get(), nullptr, no_password, nullptr), release);
  if (object == nullptr) return Invalid("%s: %s holds no %s", flag, Quoted(path), kind);
  return object;
}

auto ReadCertificate(std::string_view flag, const std::string& path, std::string& pem) {
  return ReadPem(flag, path, "PEM certificate", pem, PEM_read_bio_X509, X509_free);
}

// gRPC would only say that it cannot listen.
absl::StatusOr<Access::Tls> LoadTls(const AccessOptions& options) {
  if (options.tls_cert.empty() || options.tls_key.empty()) {
    return Invalid("TLS needs both --tls-cert and --tls-key");
  }
  Access::Tls tls;
  ENGRAM_ASSIGN_OR_RETURN(auto leaf,
                          ReadCertificate("--tls-cert", options.tls_cert, tls.certificates));
  ENGRAM_ASSIGN_OR_RETURN(auto key, ReadPem("--tls-key", options.tls_key, "unencrypted PEM key",
                                            tls.key, PEM_read_bio_PrivateKey, EVP_PKEY_free));
  if (X509_check_private_key(leaf.get(), key.get()) != 1) {
    return Invalid("--tls-key: %s is not the key of the first certificate in %s",
                   Quoted(options.tls_key), Quoted(options.tls_cert));
  }
  if (!options.tls_client_ca.empty()) {
    ENGRAM_RETURN_IF_ERROR(
        ReadCertificate("--tls-client-ca", options.tls_client_ca, tls.client_authorities).status());
  }
  return tls;
}

absl::StatusOr<std::string> LoadToken(std::string_view flag, const std::string& path) {
  if (path.empty()) return std::string();
  absl::StatusOr<std::string> token = ReadTokenFile(path);
  if (!token.ok()) return At(flag, token.status());
  return token;
}

}  // namespace

absl::StatusOr<Access> Access::Load(const AccessOptions& options, const Address& listen) {
  Access access;
  ENGRAM_ASSIGN_OR_RETURN(access.write_token_, LoadToken("--token-file", options.token_file));
  ENGRAM_ASSIGN_OR_RETURN(access.read_token_,
                          LoadToken("--read-token-file", options.read_token_file));
  if (access.needs_token()) {
    if (access.write_token_ == access.read_token_) {
      return Invalid("--read-token-file: holds the same token as --token-file, so it could write");
    }
    if (options.allow_anonymous) return Invalid("give a token or --allow-anonymous, not both");
  } else if (!listen.IsLoopback() && !options.allow_anonymous) {
    return Invalid(
        "--listen: %s is not a loopback address, so give --token-file, or --allow-anonymous to let "
        "anyone who can connect read and change everything",
        Quoted(listen.ToString()));
  }
  if (!options.tls_cert.empty() || !options.tls_key.empty() || !options.tls_client_ca.empty()) {
    ENGRAM_ASSIGN_OR_RETURN(access.tls_, LoadTls(options));
  }
  return access;
}

absl::Status Access::Check(std::string_view authorization, Right wanted) const {
  if (!needs_token()) return absl::OkStatus();
  absl::string_view given(authorization.data(), authorization.size());
  if (!absl::StartsWithIgnoreCase(given, kTokenScheme)) {
    return absl::UnauthenticatedError(
        "the server needs a token, as the metadata \"authorization: Bearer TOKEN\"");
  }
  given = absl::StripLeadingAsciiWhitespace(given.substr(sizeof(kTokenScheme) - 1));
  const bool writes = IsToken(given, write_token_);
  const bool reads = IsToken(given, read_token_);
  if (writes || (reads && wanted == Right::kRead)) return absl::OkStatus();
  return reads ? absl::PermissionDeniedError("the token is read-only, and this call writes")
               : absl::UnauthenticatedError("the token is not one of this server's");
}

}  // namespace engram::api
