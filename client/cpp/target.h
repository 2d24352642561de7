#ifndef ENGRAM_CLIENT_CPP_TARGET_H_
#define ENGRAM_CLIENT_CPP_TARGET_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engram/security.h"

namespace engram::internal {

// ClientOptions::server: one address, or several with commas between them.
class Target {
 public:
  static absl::StatusOr<Target> Parse(const std::string& server);

  // Whether every address is on this machine.
  bool local() const;
  bool is_list() const { return addresses_.size() > 1; }
  // Whether it may stand for more than one server.
  bool may_be_many() const { return is_list() || !local(); }
  // What a certificate must name.
  std::string authority() const { return addresses_[0].ToString(); }

  // In gRPC's notation. Its lists are numeric, so this looks up the names in one, and passes over
  // those that it cannot find.
  absl::StatusOr<std::string> Uri() const;

 private:
  std::vector<Address> addresses_;
};

}  // namespace engram::internal

#endif  // ENGRAM_CLIENT_CPP_TARGET_H_
