#ifndef ENGRAM_SERVER_LOGGING_H_
#define ENGRAM_SERVER_LOGGING_H_

#include <string>

namespace engram {

// Sends the log, with the errors of gRPC and Protocol Buffers, to standard error, a line an entry.
// `level` is one of spdlog's names.
void StartLogging(const std::string& level, bool json);

}  // namespace engram

#endif  // ENGRAM_SERVER_LOGGING_H_
