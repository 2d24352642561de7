#include "target.h"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "engram/status.h"

namespace engram::internal {
namespace {

// Adds each numeric HOST:PORT that the address stands for.
void Resolve(const Address& address, std::set<std::string>& v4, std::set<std::string>& v6) {
  const std::string host(absl::StripSuffix(absl::StripPrefix(address.host, "["), "]"));
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  for (; found != nullptr; found = found->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) != 0) {
      continue;
    }
    if (found->ai_family == AF_INET) {
      v4.insert(absl::StrFormat("%s:%d", text.data(), address.port));
    } else {
      v6.insert(absl::StrFormat("[%s]:%d", text.data(), address.port));
    }
  }
}

}  // namespace

absl::StatusOr<Target> Target::Parse(const std::string& server) {
  Target target;
  for (const absl::string_view part : absl::StrSplit(server, ',')) {
    const std::string text(absl::StripAsciiWhitespace(part));
    const std::optional<Address> address = Address::Parse(text);
    if (!address || address->port == 0) {
      return Invalid("server: %s is not HOST:PORT, such as 127.0.0.1:7411", Quoted(text));
    }
    target.addresses_.push_back(*address);
  }
  return target;
}

bool Target::local() const {
  return std::all_of(addresses_.begin(), addresses_.end(), [](const Address& address) {
    // A connection to the wildcard address stays on this machine too.
    return address.IsLoopback() || address.host == "0.0.0.0" || address.host == "[::]";
  });
}

absl::StatusOr<std::string> Target::Uri() const {
  if (!is_list()) return "dns:///" + authority();
  std::set<std::string> v4;
  std::set<std::string> v6;
  for (const Address& address : addresses_) Resolve(address, v4, v6);
  if (v4.empty() && v6.empty()) {
    return absl::UnavailableError("cannot reach any server: their names were not found");
  }
  if (v6.empty()) return "ipv4:" + absl::StrJoin(v4, ",");
  // A list has one family.
  for (const std::string& address : v4) {
    v6.insert(absl::StrFormat("[::ffff:%s", absl::StrReplaceAll(address, {{":", "]:"}})));
  }
  return "ipv6:" + absl::StrJoin(v6, ",");
}

}  // namespace engram::internal
