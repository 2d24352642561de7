// What both sides know of addresses, tokens and keys. Not part of the public interface.

#ifndef ENGRAM_SECURITY_H_
#define ENGRAM_SECURITY_H_

#include <arpa/inet.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <system_error>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "engram/status.h"

namespace engram {

inline constexpr char kTokenHeader[] = "authorization";
inline constexpr char kTokenScheme[] = "Bearer ";

inline constexpr size_t kMinTokenBytes = 16;
inline constexpr size_t kMaxTokenBytes = 1024;

struct Address {
  std::string host;  // an IPv6 address is in brackets
  uint32_t port = 0;

  static std::optional<Address> Parse(const std::string& text) {
    const size_t colon = text.rfind(':');
    Address address{text.substr(0, colon)};
    if (colon == std::string::npos || colon == 0 || absl::StrContains(address.host, '/') ||
        !absl::SimpleAtoi(text.substr(colon + 1), &address.port) || address.port > UINT16_MAX) {
      return std::nullopt;
    }
    return address;
  }

  std::string ToString() const { return absl::StrFormat("%s:%d", host, port); }

  // No name but localhost counts, since what another resolves to can change.
  bool IsLoopback() const {
    in_addr number{};
    if (inet_pton(AF_INET, host.c_str(), &number) == 1) return ntohl(number.s_addr) >> 24 == 127;
    return host == "[::1]" || absl::EqualsIgnoreCase(host, "localhost");
  }
};

// Reads a token, a key or certificates. A pipe will do.
inline absl::StatusOr<std::string> ReadCredentialFile(const std::string& path) {
  constexpr size_t kMost = size_t{4} << 20;
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "re"), close);
  std::string text;
  char block[4096];
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(block, std::fread(block, 1, sizeof(block), file.get()));
    if (text.size() > kMost) return Invalid("%s is larger than 4 MiB", Quoted(path));
  }
  if (!file || std::ferror(file.get()) != 0) {
    const std::string reason = std::generic_category().message(errno);
    return Invalid("cannot read %s: %s", Quoted(path), reason);
  }
  return text;
}

// The refusal never quotes the token.
inline absl::Status CheckToken(const std::string& token) {
  if (!std::all_of(token.begin(), token.end(), absl::ascii_isgraph)) {
    return Invalid("a token is one line of ASCII or UTF-8 text: letters, digits and punctuation");
  }
  if (token.size() < kMinTokenBytes || token.size() > kMaxTokenBytes) {
    return Invalid(
        "the token has %d characters, but needs %d to %d, as from `openssl rand -hex 32`",
        token.size(), kMinTokenBytes, kMaxTokenBytes);
  }
  return absl::OkStatus();
}

// Leaves out a byte order mark and the white space around the token.
inline absl::StatusOr<std::string> ReadTokenFile(const std::string& path) {
  ENGRAM_ASSIGN_OR_RETURN(const std::string text, ReadCredentialFile(path));
  std::string token(absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xef\xbb\xbf")));
  ENGRAM_RETURN_IF_ERROR(At(Quoted(path), CheckToken(token)));
  return token;
}

}  // namespace engram

#endif  // ENGRAM_SECURITY_H_
