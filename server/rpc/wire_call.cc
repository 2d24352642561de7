#include "rpc/wire_call.h"

#include <google/protobuf/io/zero_copy_stream.h>
#include <grpc/byte_buffer_reader.h>
#include <grpcpp/completion_queue.h>
#include <grpcpp/impl/call.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "engram/limits.h"
#include "engram/security.h"
#include "engram/status.h"
#include "memory/ram_errors.h"

namespace engram::rpc {
namespace {

// gRPC replaces the code of a status whose message is very long.
std::string Shortened(const absl::Status& status) {
  return static_cast<std::string>(status.message().substr(0, 1024));
}

// Feeds a parser a little at a time, for as long as `may_go_on` holds.
class PacedInput final : public google::protobuf::io::ZeroCopyInputStream {
 public:
  PacedInput(grpc_byte_buffer* bytes, absl::FunctionRef<bool()> may_go_on) : may_go_on_(may_go_on) {
    grpc_byte_buffer_reader_init(&reader_, bytes);
  }
  ~PacedInput() override { grpc_byte_buffer_reader_destroy(&reader_); }

  bool Next(const void** data, int* size) override {
    for (grpc_slice* slice = nullptr; next_ == end_; end_ = GRPC_SLICE_END_PTR(*slice)) {
      if (grpc_byte_buffer_reader_peek(&reader_, &slice) == 0) return false;
      next_ = GRPC_SLICE_START_PTR(*slice);
    }
    if (!may_go_on_()) return false;
    *data = next_;
    *size = static_cast<int>(std::min(end_ - next_, kStep));
    BackUp(-*size);
    return true;
  }
  void BackUp(int count) override {
    next_ -= count;
    read_ -= count;
  }
  // Parsing a whole message never skips.
  bool Skip(int /*count*/) override { return false; }
  int64_t ByteCount() const override { return read_; }

 private:
  static constexpr ptrdiff_t kStep = 8 << 10;

  absl::FunctionRef<bool()> may_go_on_;
  grpc_byte_buffer_reader reader_;
  const uint8_t* next_ = nullptr;
  const uint8_t* end_ = nullptr;
  int64_t read_ = 0;
};

}  // namespace

Bytes Serialize(const google::protobuf::Message& message) {
  grpc_slice slice = grpc_slice_malloc(message.ByteSizeLong());
  message.SerializeWithCachedSizesToArray(GRPC_SLICE_START_PTR(slice));
  Bytes bytes(grpc_raw_byte_buffer_create(&slice, 1));
  grpc_slice_unref(slice);
  return bytes;
}

absl::Status Parse(Bytes bytes, google::protobuf::Message& message, memory::Claim& ram) {
  const size_t size = SizeOf(bytes);
  // The text of long strings lies outside the arena, and each of those has an overhead.
  const auto parsed_bytes = [&] { return size + message.GetArena()->SpaceAllocated() * 3 / 2; };
  ram.Adopt(size);
  absl::Status status;
  const auto claim = [&] { return (status = ram.Resize(size + parsed_bytes())).ok(); };
  bool parsed = false;
  {
    PacedInput input(bytes.get(), claim);
    parsed = message.ParseFromZeroCopyStream(&input);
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
    shed_trailer_.key = grpc_slice_from_static_string(kShedTrailer);
    shed_trailer_.value = grpc_slice_from_static_string("1");
    end.trailing_metadata = &shed_trailer_;
    end.trailing_metadata_count = memory::WasShed(status) ? 1 : 0;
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
