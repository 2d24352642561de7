#ifndef ENGRAM_SERVER_API_ACCESS_H_
#define ENGRAM_SERVER_API_ACCESS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "api/calls.h"
#include "engram/security.h"

namespace engram::api {

// The flags of the same names. A path that is empty was not given.
struct AccessOptions {
  std::string token_file;
  std::string read_token_file;
  bool allow_anonymous = false;
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
};

// Who may connect, and what each caller may do.
class Access {
 public:
  // As PEM text.
  struct Tls {
    std::string certificates;
    std::string key;
    std::string client_authorities;  // if any, a client needs a certificate from one
  };

  // Reads and checks the files. Refuses to let in anyone from beyond loopback unless told to.
  static absl::StatusOr<Access> Load(const AccessOptions& options, const Address& listen);

  const std::optional<Tls>& tls() const { return tls_; }
  bool needs_token() const { return !write_token_.empty() || !read_token_.empty(); }

  // Judges the value of a call's authorization header, which is empty if it has none.
  absl::Status Check(std::string_view authorization, Right wanted) const;

 private:
  std::string write_token_;
  std::string read_token_;
  std::optional<Tls> tls_;
};

}  // namespace engram::api

#endif  // ENGRAM_SERVER_API_ACCESS_H_
