// All that the client knows of gRPC: a channel, unary calls, streams, and the one retry loop.

#ifndef ENGRAM_CLIENT_CPP_CONNECTION_H_
#define ENGRAM_CLIENT_CPP_CONNECTION_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engram/client.h"
#include "turns.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace engram::internal {

using Message = google::protobuf::Message;
using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

// A read is safe to repeat, and a write only if it was shed.
enum class Access : uint8_t { kRead, kWrite };

struct Method {
  std::string_view name;
  Access access;
  std::string_view service = "engram.v1.EngramService";
  // If a request has a NewField, its name. The call then goes to the method's strict name, as
  // engram/strict.h explains. Call and Download set it themselves.
  std::string_view new_field;
};

// A streaming call. It has no thread: it moves while its owner waits in Receive. Destroying it
// cancels the call, unless it has ended.
class Stream {
 public:
  virtual ~Stream() = default;

  // Queues a serialized request. A failure shows in Receive.
  virtual void Send(std::string_view request) = 0;
  // Tells the server that no request follows those queued.
  virtual void Close() = 0;
  // Waits for the next response, and merges it into `response`. False if the server ended the call
  // without an error. After that or an error, the stream is only good for destroying.
  virtual absl::StatusOr<bool> Receive(Message& response, Deadline deadline) = 0;
};

// Thread-safe. Copies share a channel.
class Connection {
 public:
  static absl::StatusOr<Connection> Create(const ClientOptions& options);

  Connection WithTimeout(std::chrono::milliseconds timeout) const;
  std::chrono::milliseconds timeout() const { return options_.timeout; }
  bool allow_stale() const { return options_.allow_stale; }
  UnshiftedMemories& unshifted() const;
  Deadline NextDeadline() const { return Clock::now() + options_.timeout; }

  // Runs `attempt`, and again with backoff while the server is unavailable and that is safe, all
  // under the one deadline that each attempt is given.
  absl::Status Retry(Access access, absl::FunctionRef<absl::Status(Deadline)> attempt) const;

  // A unary call, under Retry.
  absl::Status Call(const Method& method, const Message& request, Message& response) const;

  // A read that streams its responses. `take` is called after each one is put in `response`. The
  // call is repeated only until the first has come.
  absl::Status Download(const Method& method, const Message& request, Message& response,
                        absl::FunctionRef<absl::Status()> take) const;

  absl::StatusOr<std::unique_ptr<Stream>> Open(const Method& method, Deadline deadline) const;

 private:
  struct Channel;
  Connection(ClientOptions options, std::shared_ptr<Channel> channel);

  // Waits until the channel is connected, so that a write that fails here is known not to be sent.
  absl::Status Reach(Deadline deadline) const;
  absl::Status CallOnce(const Method& method, const Message& request, Message& response,
                        Deadline deadline) const;

  ClientOptions options_;
  std::shared_ptr<Channel> channel_;
};

// Whether a write that failed with this status may have been applied all the same.
bool MayHaveApplied(const absl::Status& status);

}  // namespace engram::internal

#endif  // ENGRAM_CLIENT_CPP_CONNECTION_H_
