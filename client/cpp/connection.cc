#include "connection.h"

#include <google/protobuf/empty.pb.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <thread>

#include "absl/random/random.h"
#include "absl/strings/match.h"
#include "absl/time/time.h"
#include "credentials.h"
#include "engram/security.h"
#include "engram/status.h"
#include "engram/strict.h"
#include "engram/version.h"
#include "failure.h"
#include "release1.h"
#include "target.h"

namespace engram::internal {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kFirstBackoff(10);
constexpr milliseconds kLongestBackoff(1000);
// A server that was never reached and refuses is far more often absent than restarting.
constexpr milliseconds kFirstContactPatience(300);
// The silence before a ping, and the wait for its answer. The server allows a ping every 5 s, and
// an idle client reads its sockets only that often.
constexpr int kKeepaliveMs = 10'000;
// Keeps sums of times from overflowing.
constexpr milliseconds kLongestTimeout = std::chrono::hours(24 * 365);
constexpr char kAnyServer[] = R"({"loadBalancingConfig": [{"round_robin": {}}]})";
constexpr char kHealthyServers[] = R"({"loadBalancingConfig": [{"round_robin": {}}],
                                       "healthCheckConfig": {"serviceName": ""}})";

std::chrono::system_clock::time_point ForGrpc(Deadline deadline) {
  return std::chrono::system_clock::now() +
         std::chrono::duration_cast<std::chrono::microseconds>(deadline - Clock::now());
}

std::string Path(const Method& method) {
  const std::string_view prefix = method.new_field.empty() ? "" : kStrictPrefix;
  std::string path;
  path.reserve(method.service.size() + prefix.size() + method.name.size() + 2);
  path.append("/").append(method.service).append("/").append(prefix).append(method.name);
  return path;
}

Method ForRequest(Method method, const Message& request) {
  method.new_field = NewField(request);
  return method;
}

absl::Status TooOld(const Method& method, const ClientOptions& options) {
  const std::string_view lacking = method.new_field.empty() ? method.name : method.new_field;
  const absl::Status status = absl::UnimplementedError(absl::StrFormat(
      "%s: the server at %s is too old to have this; upgrade the server", lacking, options.server));
  return method.new_field.empty() ? status : WithDetail(status, error::kField, lacking);
}

absl::Status TimedOut(const ClientOptions& options) {
  return absl::DeadlineExceededError(
      absl::StrFormat("no reply from %s within %s", options.server,
                      absl::FormatDuration(absl::FromChrono(options.timeout))));
}

absl::Status FromGrpc(const grpc::Status& status, const grpc::ClientContext& context,
                      const Method& method, const ClientOptions& options) {
  if (status.ok()) return absl::OkStatus();
  if (status.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED) return TimedOut(options);
  if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED) return TooOld(method, options);
  absl::Status failure(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
  const auto& trailers = context.GetServerTrailingMetadata();
  for (const char* key : error::kSentDetails) {
    if (const auto found = trailers.find(key); found != trailers.end()) {
      failure = WithDetail(failure, key, {found->second.data(), found->second.size()});
    }
  }
  return absl::IsUnavailable(failure) ? At(options.server + " is unavailable", failure) : failure;
}

// Whether the error is from before anything was sent.
bool IsFromConnecting(const absl::Status& status) {
  const std::string kind = Detail(status, error::kKind);
  return kind == error::kUnreachable || kind == error::kHandshake;
}

void AddToken(const ClientOptions& options, grpc::ClientContext& context) {
  if (!options.token.empty()) context.AddMetadata(kTokenHeader, kTokenScheme + options.token);
}

// A completion queue that may be destroyed once no operation is pending.
class Queue : public grpc::CompletionQueue {
 public:
  ~Queue() override {
    Shutdown();
    void* tag = nullptr;
    bool ok = false;
    while (Next(&tag, &ok)) {
    }
  }
};

class GrpcStream final : public Stream {
 public:
  GrpcStream(std::shared_ptr<grpc::Channel> channel, const Method& method, ClientOptions options)
      : method_(method), options_(std::move(options)) {
    // The headers leave with the first request, so starting the call is no operation of its own.
    context_.set_initial_metadata_corked(true);
    AddToken(options_, context_);
    call_ = grpc::GenericStub(std::move(channel)).PrepareCall(&context_, Path(method), &queue_);
    call_->StartCall(nullptr);
  }

  ~GrpcStream() override {
    if (!finished_) context_.TryCancel();
    outbox_.clear();
    closing_ = false;
    Await(reading_, Deadline::max());
    Await(writing_, Deadline::max());
    if (!finished_) Finish();
    Await(finishing_, Deadline::max());
  }

  void Send(std::string_view request) override {
    const grpc::Slice slice(request.data(), request.size());
    outbox_.emplace_back(&slice, 1);
    WriteNext();
  }

  void Close() override {
    closing_ = true;
    WriteNext();
  }

  absl::StatusOr<bool> Receive(Message& response, Deadline deadline) override {
    reading_.pending = true;
    call_->Read(&inbox_, &reading_);
    if (!Await(reading_, deadline)) return TimedOut(options_);
    if (reading_.ok) {
      // The server asks for the next request once it has sent a response, and gRPC sends it only
      // while it is polled. Otherwise the server would idle while the caller works on the response.
      Await(writing_, Deadline());
      grpc::ProtoBufferReader bytes(&inbox_);
      if (!response.MergeFromBoundedZeroCopyStream(&bytes, inbox_.Length())) return Malformed();
      Await(writing_, Deadline());
      return true;
    }
    outbox_.clear();
    Finish();
    if (!Await(finishing_, deadline)) return TimedOut(options_);
    ENGRAM_RETURN_IF_ERROR(FromGrpc(status_, context_, method_, options_));
    return false;
  }

 private:
  struct Operation {
    bool pending = false;
    bool ok = true;
  };

  // gRPC allows one write at a time.
  void WriteNext() {
    if (writing_.pending || !writing_.ok || finished_ || closed_) return;
    if (!outbox_.empty()) {
      writing_.pending = true;
      closed_ = closing_ && outbox_.size() == 1;
      call_->Write(outbox_.front(),
                   closed_ ? grpc::WriteOptions().set_last_message() : grpc::WriteOptions(),
                   &writing_);
      outbox_.pop_front();
    } else if (closing_) {
      writing_.pending = closed_ = true;
      call_->WritesDone(&writing_);
    }
  }

  void Finish() {
    finishing_.pending = finished_ = true;
    call_->Finish(&status_, &finishing_);
  }

  // False if the deadline came first.
  bool Await(const Operation& wanted, Deadline deadline) {
    while (wanted.pending) {
      void* tag = nullptr;
      bool ok = false;
      if (deadline == Deadline::max()) {
        queue_.Next(&tag, &ok);
      } else if (queue_.AsyncNext(&tag, &ok, ForGrpc(deadline)) != Queue::GOT_EVENT) {
        return false;
      }
      *static_cast<Operation*>(tag) = {.pending = false, .ok = ok};
      WriteNext();
    }
    return true;
  }

  const Method method_;
  const ClientOptions options_;
  Queue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
  grpc::ByteBuffer inbox_;
  std::deque<grpc::ByteBuffer> outbox_;
  Operation reading_, writing_, finishing_;
  bool closing_ = false;
  bool closed_ = false;
  bool finished_ = false;
  grpc::Status status_;
};

}  // namespace

struct Connection::Channel {
  // Replicas that have all lost their database still answer stale reads, and can say what is wrong.
  const std::shared_ptr<grpc::Channel>& Best() const {
    return healthy != nullptr && healthy->GetState(false) == GRPC_CHANNEL_READY ? healthy : grpc;
  }

  // Whether some server says that it is serving, or does so very soon.
  bool AwaitHealthy(Deadline deadline) const {
    for (;;) {
      const grpc_connectivity_state state = healthy->GetState(/*try_to_connect=*/true);
      if (state == GRPC_CHANNEL_READY) return true;
      if (state == GRPC_CHANNEL_TRANSIENT_FAILURE) return false;
      if (!healthy->WaitForStateChange(state, ForGrpc(deadline))) return false;
    }
  }

  std::shared_ptr<grpc::Channel> grpc;     // to any server; it connects only when needed
  std::shared_ptr<grpc::Channel> healthy;  // to those that are serving; null if there is no choice
  std::atomic<bool> ever_reached = false;
  UnshiftedMemories unshifted;
};

UnshiftedMemories& Connection::unshifted() const { return channel_->unshifted; }

Connection::Connection(ClientOptions options, std::shared_ptr<Channel> channel)
    : options_(std::move(options)), channel_(std::move(channel)) {
  options_.timeout = std::clamp(options_.timeout, milliseconds(0), kLongestTimeout);
  options_.connect_timeout = std::min(options_.connect_timeout, kLongestTimeout);
}

absl::StatusOr<Connection> Connection::Create(const ClientOptions& options) {
  ENGRAM_ASSIGN_OR_RETURN(const Target target, Target::Parse(options.server));
  if (options.timeout.count() <= 0 || options.connect_timeout.count() <= 0) {
    return Invalid("timeout: must be at least 1ms");
  }
  ClientOptions loaded = options;
  ENGRAM_ASSIGN_OR_RETURN(loaded.token, LoadToken(options, target.local()));
  ENGRAM_ASSIGN_OR_RETURN(const auto credentials, LoadCredentials(options.tls));
  grpc::ChannelArguments arguments;
  // A proxy takes one name.
  if (target.local() || target.is_list()) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (target.is_list()) arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, target.authority());
  // A retry policy from DNS could repeat writes.
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, static_cast<int>(kLongestBackoff.count()));
  // By default a name is resolved at most every 30 s, which outlasts a call's timeout.
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  // A server that is frozen or cut off closes no connection, so only a ping finds it out.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveMs);
  // Newer versions of gRPC wait by this one, which has no name in their public headers.
  arguments.SetInt("grpc.http2.ping_timeout_ms", kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);  // no limit
  arguments.SetUserAgentPrefix("engram-cpp/" ENGRAM_VERSION);
  ENGRAM_ASSIGN_OR_RETURN(const std::string uri, target.Uri());
  const auto connect = [&](const char* service_config) {
    grpc::ChannelArguments all = arguments;
    if (service_config != nullptr) all.SetServiceConfigJSON(service_config);
    return grpc::CreateCustomChannel(uri, credentials, all);
  };
  auto channel = std::make_shared<Channel>();
  channel->grpc = connect(target.may_be_many() ? kAnyServer : nullptr);
  if (target.may_be_many()) channel->healthy = connect(kHealthyServers);
  return Connection(std::move(loaded), std::move(channel));
}

Connection Connection::WithTimeout(milliseconds timeout) const {
  ClientOptions options = options_;
  options.timeout = timeout;
  return {std::move(options), channel_};
}

absl::Status Connection::Reach(Deadline deadline) const {
  const Deadline start = Clock::now();
  if (channel_->healthy != nullptr &&
      channel_->AwaitHealthy(std::min(deadline, start + kFirstContactPatience))) {
    channel_->ever_reached = true;
    return absl::OkStatus();
  }
  for (;;) {
    const grpc_connectivity_state state = channel_->grpc->GetState(/*try_to_connect=*/true);
    const bool reached = channel_->ever_reached.load(std::memory_order_relaxed);
    if (state == GRPC_CHANNEL_READY) {
      if (!reached) channel_->ever_reached = true;
      return absl::OkStatus();
    }
    const bool refused = state == GRPC_CHANNEL_TRANSIENT_FAILURE;
    Deadline limit = std::min(deadline, start + options_.connect_timeout);
    if (refused && !reached) limit = std::min(limit, start + kFirstContactPatience);
    if (channel_->grpc->WaitForStateChange(state, ForGrpc(limit)) && Clock::now() < limit) continue;

    std::string reason = "the connection timed out";
    if (refused) {
      // gRPC gives its reason only to a call. The last clause is the system's own.
      google::protobuf::Empty empty;
      const absl::Status probe = CallOnce({"GetServer", Access::kRead}, empty, empty,
                                          Clock::now() + kFirstContactPatience);
      if (probe.ok() || absl::IsUnauthenticated(probe)) return absl::OkStatus();
      reason.assign(probe.message().data(), probe.message().size());
      if (const size_t at = reason.rfind(": "); at != std::string::npos) reason.erase(0, at + 2);
      if (reason.empty())
        reason = "gRPC gave no reason, as with a key that is not its certificate's";
    }
    // Only that text tells a server that is not there from one that hung up on the handshake.
    const bool absent = absl::StrContains(reason, "refused") ||
                        absl::StrContains(reason, "timed out") ||
                        absl::StrContains(reason, "not found");
    return WithDetail(
        absl::UnavailableError(absl::StrFormat("cannot reach %s: %s", options_.server, reason)),
        error::kKind, absent ? error::kUnreachable : error::kHandshake);
  }
}

absl::Status Connection::Retry(Access access,
                               absl::FunctionRef<absl::Status(Deadline)> attempt) const {
  const Deadline deadline = NextDeadline();
  for (milliseconds backoff = kFirstBackoff;; backoff = std::min(2 * backoff, kLongestBackoff)) {
    absl::Status status = attempt(deadline);
    // Reach has done its own waiting.
    if (!absl::IsUnavailable(status) || IsFromConnecting(status)) return status;
    if (access == Access::kWrite && MayHaveApplied(status)) return status;
    const auto pause = backoff * absl::Uniform(absl::BitGen(), 0.5, 1.0);
    if (Clock::now() + 2 * pause >= deadline) return status;
    std::this_thread::sleep_for(pause);
  }
}

absl::Status Connection::CallOnce(const Method& method, const Message& request, Message& response,
                                  Deadline deadline) const {
  Queue queue;
  grpc::ClientContext context;
  context.set_deadline(ForGrpc(deadline));
  AddToken(options_, context);
  const auto call = grpc::TemplatedGenericStub<Message, Message>(channel_->Best())
                        .PrepareUnaryCall(&context, Path(method), request, &queue);
  call->StartCall();
  grpc::Status status;
  call->Finish(&response, &status, &status);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  return FromGrpc(status, context, method, options_);
}

absl::Status Connection::Call(const Method& method, const Message& request,
                              Message& response) const {
  return Retry(method.access, [&](Deadline deadline) {
    ENGRAM_RETURN_IF_ERROR(Reach(deadline));
    return CallOnce(ForRequest(method, request), request, response, deadline);
  });
}

absl::StatusOr<std::unique_ptr<Stream>> Connection::Open(const Method& method,
                                                         Deadline deadline) const {
  ENGRAM_RETURN_IF_ERROR(Reach(deadline));
  return std::make_unique<GrpcStream>(channel_->Best(), method, options_);
}

absl::Status Connection::Download(const Method& method, const Message& request, Message& response,
                                  absl::FunctionRef<absl::Status()> take) const {
  std::unique_ptr<Stream> stream;
  bool received = false;
  ENGRAM_RETURN_IF_ERROR(Retry(method.access, [&](Deadline deadline) -> absl::Status {
    ENGRAM_ASSIGN_OR_RETURN(stream, Open(ForRequest(method, request), deadline));
    stream->Send(request.SerializeAsString());
    stream->Close();
    ENGRAM_ASSIGN_OR_RETURN(received, stream->Receive(response, deadline));
    return received ? absl::OkStatus() : absl::InternalError("the server sent no reply");
  }));
  while (received) {
    ENGRAM_RETURN_IF_ERROR(take());
    response.Clear();
    ENGRAM_ASSIGN_OR_RETURN(received, stream->Receive(response, NextDeadline()));
  }
  return absl::OkStatus();
}

bool MayHaveApplied(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kAlreadyExists:
    case absl::StatusCode::kPermissionDenied:
    case absl::StatusCode::kResourceExhausted:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kUnimplemented:
    case absl::StatusCode::kUnauthenticated:
      return false;
    default:
      return !IsFromConnecting(status) && Detail(status, error::kShed).empty();
  }
}

}  // namespace engram::internal
