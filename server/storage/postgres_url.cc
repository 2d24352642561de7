#include "storage/postgres_url.h"

#include <libpq-fe.h>

#include <memory>
#include <string_view>

namespace engram::storage {
namespace {

bool IsWellFormed(const std::string& url) {
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://")) return false;
  const std::string_view rest = std::string_view{url}.substr(url.find("//") + 2);
  const size_t at = rest.rfind('@');
  if (at != std::string_view::npos && rest.find_first_of("@/?") != at) return false;

  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), /*errmsg=*/nullptr), PQconninfoFree);
  if (options == nullptr) return false;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    const std::string_view key = option->keyword;
    const std::string_view value = option->val == nullptr ? "" : option->val;
    if (key == "port" && value.find_first_not_of("0123456789,") != std::string_view::npos) {
      return false;
    }
    // A parameter that lost its '?'.
    if ((key == "host" || key == "user" || key == "dbname") &&
        value.find('=') != std::string_view::npos) {
      return false;
    }
  }
  return true;
}

}  // namespace

absl::Status CheckPostgresUrl(const std::string& url) {
  if (IsWellFormed(url)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "the database's URL is not postgresql://USER:PASSWORD@HOST:PORT,.../DATABASE?NAME=VALUE; "
      "percent-encode any of @ / ? & = % within a part, as in %40");
}

}  // namespace engram::storage
