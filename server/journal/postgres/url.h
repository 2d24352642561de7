#ifndef ENGRAM_SERVER_JOURNAL_POSTGRES_URL_H_
#define ENGRAM_SERVER_JOURNAL_POSTGRES_URL_H_

#include <string>

#include "absl/status/status.h"

namespace engram::journal {

// Refuses a malformed URL without quoting it. That includes one in which libpq would take part of a
// password for a host, a port or a database, and so quote it in an error. Also refuses a protection
// that this version of libpq would silently do without, whether the URL, a PG variable or a service
// file asks for it. It connects to nothing.
absl::Status CheckPostgresUrl(const std::string& url);

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_POSTGRES_URL_H_
