// The handlers of Pairs and Groups.

#include <chrono>
#include <utility>

#include "engram/status.h"
#include "engram/wire.h"
#include "grpc/handlers.h"
#include "grpc/reply_ram.h"

namespace engram::rpc {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kProgressInterval{100};

// Sends a response whenever it is full, and whenever there has been none for a while.
template <typename Response>
class LongStream {
 public:
  LongStream(const engine::Reader& reader, Exchange<Response>& x) : x_(x), ram_(x.ram) {
    x.response.set_revision(reader.revision());
  }

  // Makes room for an entry with that many ids, of that many bytes in all.
  absl::Status MakeRoom(size_t ids, size_t id_bytes) {
    const size_t bytes = 2 * id_bytes + (ids + 1) * ReplyRam::kObjectBytes;
    if (ram_.IsFullFor(bytes)) ENGRAM_RETURN_IF_ERROR(Send());
    return ram_.Add(bytes);
  }

  // As an engine::ProgressSink.
  absl::Status operator()(size_t done, size_t total) {
    x_.response.set_done(done);
    x_.response.set_total(total);
    return Clock::now() < last_sent_ + kProgressInterval ? absl::OkStatus() : Send();
  }

 private:
  absl::Status Send() {
    ENGRAM_RETURN_IF_ERROR(x_.send(x_.response));
    Response next;
    next.set_revision(x_.response.revision());
    next.set_done(x_.response.done());
    next.set_total(x_.response.total());
    x_.response.Swap(&next);
    ram_.Restart();
    last_sent_ = Clock::now();
    return absl::OkStatus();
  }

  Exchange<Response>& x_;
  ReplyRam ram_;
  Clock::time_point last_sent_ = Clock::now();
};

}  // namespace

absl::Status Handle(const v1::PairsRequest& request, Exchange<v1::PairsResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const QueryOptions options, wire::Read(request.options()));
  ENGRAM_ASSIGN_OR_RETURN(const engine::Reader reader,
                          x.engine.Read(request.memory(), options.allow_stale, x.task));
  LongStream stream(reader, x);
  const auto add = [&](const Pair& pair) {
    ENGRAM_RETURN_IF_ERROR(stream.MakeRoom(2, pair.a.size() + pair.b.size()));
    wire::Append(pair, &x.response);
    return absl::OkStatus();
  };
  return reader.Pairs(options, add, std::ref(stream));
}

absl::Status Handle(const v1::GroupsRequest& request, Exchange<v1::GroupsResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const QueryOptions options, wire::Read(request.options()));
  ENGRAM_ASSIGN_OR_RETURN(const engine::Reader reader,
                          x.engine.Read(request.memory(), options.allow_stale, x.task));
  LongStream stream(reader, x);
  // A size goes into the response that takes the group's first id.
  size_t unsent_size = 0;
  const auto begin = [&](size_t size) {
    unsent_size = size;
    return absl::OkStatus();
  };
  const auto add = [&](const std::string& id) {
    ENGRAM_RETURN_IF_ERROR(stream.MakeRoom(1, id.size()));
    if (unsent_size != 0) x.response.add_sizes(std::exchange(unsent_size, 0));
    x.response.add_ids(id);
    return absl::OkStatus();
  };
  return reader.Groups(options, {begin, add}, std::ref(stream));
}

}  // namespace engram::rpc
