#include "journal/postgres/url.h"

#include <libpq-fe.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "engram/status.h"

namespace engram::journal {
namespace {

using Options = std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)>;

// A variable that asks for a protection, and the first version of libpq that reads it.
struct Protection {
  const char* variable;
  int version;
};
constexpr std::array<Protection, 3> kProtections = {
    {{"PGREQUIREAUTH", 16}, {"PGSSLCERTMODE", 16}, {"PGSSLNEGOTIATION", 17}}};

int LibpqVersion() { return PQlibVersion() / 10'000; }

// Null if libpq refuses the URL. Its reason is dropped, since that may quote a password.
Options Parse(const std::string& url) {
  return {PQconninfoParse(url.c_str(), /*errmsg=*/nullptr), PQconninfoFree};
}

// The options that a connection would use: the URL's, then a service file's, then the variables'.
// libpq merges them only for a connection, so this starts one with an option that it must refuse.
Options Effective(const std::string& url) {
  const std::array<const char*, 3> keys = {"dbname", "target_session_attrs", nullptr};
  const std::array<const char*, 3> values = {url.c_str(), "do not connect", nullptr};
  const std::unique_ptr<PGconn, void (*)(PGconn*)> refused(
      PQconnectStartParams(keys.data(), values.data(), /*expand_dbname=*/1), PQfinish);
  return {PQconninfo(refused.get()), PQconninfoFree};
}

// Empty if the option is not set.
std::string_view Value(const Options& options, std::string_view keyword) {
  for (const PQconninfoOption* option = options.get();
       option != nullptr && option->keyword != nullptr; ++option) {
    if (option->keyword == keyword && option->val != nullptr) return option->val;
  }
  return "";
}

// Whether it is a URL in which the user and the password end where libpq would end them.
bool HasSoundStart(std::string_view url) {
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://")) return false;
  const std::string_view rest = url.substr(url.find("//") + 2);
  const size_t at = rest.rfind('@');
  return at == std::string_view::npos || rest.find_first_of("@/?") == at;
}

bool HasSoundParts(const Options& options) {
  if (options == nullptr) return false;
  // A parameter that lost its '?'.
  for (const char* part : {"host", "user", "dbname"}) {
    if (Value(options, part).find('=') != std::string_view::npos) return false;
  }
  return Value(options, "port").find_first_not_of("0123456789,") == std::string_view::npos;
}

absl::Status CheckParameterNames(const std::string& url) {
  const size_t query = url.find('?');
  if (query == std::string::npos) return absl::OkStatus();
  const auto accepts = [](absl::string_view parameter) {
    return Parse(absl::StrCat("postgresql://?", parameter)) != nullptr;
  };
  int position = 0;
  bool after_password = false;
  for (const absl::string_view parameter : absl::StrSplit(url.substr(query + 1), '&')) {
    ++position;
    const std::string name(parameter.substr(0, parameter.find('=')));
    if (name != parameter && !accepts(parameter) && !accepts(name + "=")) {
      if (!after_password) {
        return Invalid("the database's URL has the parameter %s, which libpq %d does not know",
                       Quoted(name), LibpqVersion());
      }
      // It may be the rest of a password that has an '&'.
      return Invalid(
          "libpq %d does not know parameter number %d of the database's URL; if that is part of "
          "the password, write its & as %%26 and its = as %%3D",
          LibpqVersion(), position);
    }
    after_password |= absl::EndsWith(name, "password");
  }
  return absl::OkStatus();
}

absl::Status CheckProtections(const std::string& url) {
  // An older libpq takes "system" for a missing file, and then connects unverified or in clear.
  if (LibpqVersion() < 16 && Value(Effective(url), "sslrootcert") == "system") {
    return Invalid(
        "libpq %d does not know sslrootcert=system, and would not verify the database; in the URL, "
        "the service file or PGSSLROOTCERT and PGSSLMODE, give "
        "sslrootcert=/etc/ssl/certs/ca-certificates.crt and sslmode=verify-full",
        LibpqVersion());
  }
  for (const Protection& protection : kProtections) {
    const char* const value = std::getenv(protection.variable);
    if (value != nullptr && *value != '\0' && LibpqVersion() < protection.version) {
      return Invalid("libpq %d does not know %s, and would connect without that check; unset it",
                     LibpqVersion(), protection.variable);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckPostgresUrl(const std::string& url) {
  if (HasSoundStart(url)) {
    if (HasSoundParts(Parse(url))) return CheckProtections(url);
    ENGRAM_RETURN_IF_ERROR(CheckParameterNames(url));
  }
  return absl::InvalidArgumentError(
      "the database's URL is not postgresql://USER:PASSWORD@HOST:PORT,.../DATABASE?NAME=VALUE; "
      "percent-encode any of @ / ? & = % within a part, as in %40");
}

}  // namespace engram::journal
