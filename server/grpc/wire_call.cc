#include "grpc/wire_call.h"

#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream.h>
#include <grpc/byte_buffer_reader.h>
#include <grpcpp/completion_queue.h>
#include <grpcpp/impl/call.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "engram/limits.h"
#include "engram/security.h"
#include "engram/status.h"

namespace engram::rpc {
namespace {

// gRPC replaces the code of a status whose message is very long.
std::string Shortened(const absl::Status& status) {
  return static_cast<std::string>(status.message().substr(0, 1024));
}

// The bytes of a message, in the slices that they arrived in.
class SliceInput final : public google::protobuf::io::ZeroCopyInputStream {
 public:
  explicit SliceInput(grpc_byte_buffer* bytes) { grpc_byte_buffer_reader_init(&reader_, bytes); }
  ~SliceInput() override { grpc_byte_buffer_reader_destroy(&reader_); }

  bool Next(const void** data, int* size) override {
    for (; unread_ == 0; unread_ = GRPC_SLICE_LENGTH(*slice_)) {
      if (grpc_byte_buffer_reader_peek(&reader_, &slice_) == 0) return false;
    }
    *data = GRPC_SLICE_END_PTR(*slice_) - unread_;
    *size = static_cast<int>(std::exchange(unread_, 0));
    return true;
  }
  void BackUp(int count) override { unread_ = count; }
  // Only the two streams below read this one, and they need neither of these.
  bool Skip(int /*count*/) override { return false; }
  int64_t ByteCount() const override { return 0; }

 private:
  grpc_byte_buffer_reader reader_;
  grpc_slice* slice_ = nullptr;
  size_t unread_ = 0;
};

// Feeds a parser a little at a time, for as long as `may_go_on` holds.
class PacedInput final : public google::protobuf::io::ZeroCopyInputStream {
 public:
  PacedInput(ZeroCopyInputStream& source, absl::FunctionRef<bool(size_t read)> may_go_on)
      : source_(source), may_go_on_(may_go_on) {}

  bool Next(const void** data, int* size) override {
    if (!may_go_on_(read_) || !source_.Next(data, size)) return false;
    if (*size > kStep) source_.BackUp(std::exchange(*size, kStep) - kStep);
    read_ += *size;
    return true;
  }
  void BackUp(int count) override {
    source_.BackUp(count);
    read_ -= count;
  }
  // Parsing a whole message never skips.
  bool Skip(int /*count*/) override { return false; }
  int64_t ByteCount() const override { return read_; }

 private:
  static constexpr int kStep = 8 << 10;

  ZeroCopyInputStream& source_;
  absl::FunctionRef<bool(size_t)> may_go_on_;
  int64_t read_ = 0;
};

}  // namespace

Bytes Serialize(const google::protobuf::Message& message, std::string_view encoded) {
  grpc_slice slice = grpc_slice_malloc(message.ByteSizeLong() + encoded.size());
  uint8_t* const end = message.SerializeWithCachedSizesToArray(GRPC_SLICE_START_PTR(slice));
  std::copy(encoded.begin(), encoded.end(), reinterpret_cast<char*>(end));
  Bytes bytes(grpc_raw_byte_buffer_create(&slice, 1));
  grpc_slice_unref(slice);
  return bytes;
}

absl::Status Parse(Bytes bytes, google::protobuf::Message& message, engine::Claim& ram) {
  const size_t sent = SizeOf(bytes);
  ram.Adopt(sent);
  size_t size = sent;
  // The text of long strings lies outside the arena, and each of those has an overhead.
  const auto parsed_bytes = [&] { return size + message.GetArena()->SpaceAllocated() * 3 / 2; };
  absl::Status status;
  const auto may_go_on = [&](size_t read) {
    size = std::max(size, read);
    status =
        size <= kMaxRequestBytes
            ? ram.Resize(sent + parsed_bytes())
            : Invalid("the request unpacks to more than the limit of %d bytes; split the batch",
                      kMaxRequestBytes);
    return status.ok();
  };

  bool parsed = false;
  {
    SliceInput slices(bytes.get());
    std::optional<google::protobuf::io::GzipInputStream> unpacked;
    google::protobuf::io::ZeroCopyInputStream* source = &slices;
    if (bytes->data.raw.compression != GRPC_COMPRESS_NONE) source = &unpacked.emplace(&slices);
    PacedInput input(*source, may_go_on);
    parsed =
        message.ParseFromZeroCopyStream(&input) && (!unpacked || unpacked->ZlibErrorCode() >= 0);
  }
  ENGRAM_RETURN_IF_ERROR(status);
  if (!parsed) return Invalid("the request cannot be parsed; its string fields must be UTF-8");
  bytes.reset();
  return ram.Resize(parsed_bytes());
}

WireCall::WireCall(const grpc::internal::MethodHandler::HandlerParameter& call)
    : context_(*call.server_context), call_(call.call->call()), queue_(call.call->cq()->cq()) {}

WireCall::~WireCall() {
  if (!ended_) Await(end_);
  grpc_slice_unref(message_);
  for (const grpc_metadata& trailer : trailers_) grpc_slice_unref(trailer.value);
}

std::string_view WireCall::authorization() const {
  const auto& headers = context_.client_metadata();
  const auto found = headers.find(kTokenHeader);
  return found == headers.end() ? "" : std::string_view(found->second.data(), found->second.size());
}

void WireCall::Abort(const absl::Status& status) {
  grpc_call_cancel_with_status(call_, static_cast<grpc_status_code>(status.code()),
                               Shortened(status).c_str(), nullptr);
}

Bytes WireCall::Receive() {
  grpc_byte_buffer* request = nullptr;
  Batch batch;
  batch.Add(GRPC_OP_RECV_MESSAGE).data.recv_message.recv_message = &request;
  Start(batch);
  const bool ok = Await(batch);
  Bytes received(request);
  return ok ? std::move(received) : nullptr;
}

bool WireCall::Send(const Bytes& response) {
  Batch batch;
  AddResponse(response.get(), batch);
  Start(batch);
  return Await(batch);
}

bool WireCall::Finish(const absl::Status& status, const Bytes& response) {
  if (end_.count != 0) return false;
  StartFinish(status, response.get());
  ended_ = true;
  return Await(end_);
}

void WireCall::AddResponse(grpc_byte_buffer* response, Batch& batch) {
  if (!std::exchange(sent_headers_, true)) batch.Add(GRPC_OP_SEND_INITIAL_METADATA);
  if (response != nullptr)
    batch.Add(GRPC_OP_SEND_MESSAGE).data.send_message.send_message = response;
}

void WireCall::StartFinish(const absl::Status& status, grpc_byte_buffer* response) {
  const std::string message = Shortened(status);
  AddResponse(response, end_);
  auto& end = end_.Add(GRPC_OP_SEND_STATUS_FROM_SERVER).data.send_status_from_server;
  end.status = static_cast<grpc_status_code>(status.code());
  if (!status.ok()) {
    message_ = grpc_slice_from_copied_buffer(message.data(), message.size());
    end.status_details = &message_;
    end.trailing_metadata = trailers_.data();
    for (const char* key : error::kSentDetails) {
      const std::string value = Detail(status, key);
      if (value.empty()) continue;
      grpc_metadata& trailer = trailers_[end.trailing_metadata_count++];
      trailer.key = grpc_slice_from_static_string(key);
      trailer.value = grpc_slice_from_copied_buffer(value.data(), value.size());
    }
  }
  Start(end_);
}

// Only a batch that breaks the rules of the API is refused.
void WireCall::Start(Batch& batch) {
  if (grpc_call_start_batch(call_, batch.operations.data(), batch.count, &batch, nullptr) !=
      GRPC_CALL_OK) {
    std::abort();
  }
}

bool WireCall::Await(Batch& batch) {
  return grpc_completion_queue_pluck(queue_, &batch, gpr_inf_future(GPR_CLOCK_REALTIME), nullptr)
             .success != 0;
}

}  // namespace engram::rpc
