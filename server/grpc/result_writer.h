#ifndef ENGRAM_SERVER_GRPC_RESULT_WRITER_H_
#define ENGRAM_SERVER_GRPC_RESULT_WRITER_H_

#include <cstddef>
#include <functional>

#include "absl/status/status.h"
#include "engine/query.h"
#include "engram/v1/engram.pb.h"
#include "grpc/handlers.h"
#include "grpc/reply_ram.h"
#include "grpc/requests.h"

namespace engram::rpc {

// Writes outcomes, in the order of their cues, into responses that stay under the size of a reply.
class ResultWriter {
 public:
  // A stream sends each response that is full, and is left holding the last. A unary call cuts
  // results instead.
  ResultWriter(const engine::Snapshot& snapshot, const QueryRequest& request,
               Exchange<v1::QueryResponse>& x);

  // Takes what `query` has just answered, and draws any further matches from it.
  absl::Status Add(engine::Query& query, std::span<const engine::Outcome> outcomes);

  // Whether all further matches will be cut.
  bool full() const { return full_; }

 private:
  absl::Status AddResult(engine::Query& query, const engine::Outcome& outcome);
  // Returns false if the reply is unary and has no room for all of them.
  absl::StatusOr<bool> AddMatches(std::span<const bits::Hit> hits);
  // Makes room for a part that takes `size` bytes on the wire and `ram` in memory, in a new
  // response if need be. A result that is open goes on there. Returns false if the reply is unary
  // and has no room.
  absl::StatusOr<bool> MakeRoom(size_t size, size_t ram, bool open);
  bool FitsUnaryReply(size_t size);
  void Restart();
  void Open(bool with_patterns);
  void AddMatch(uint32_t distance);
  void AddStep(const Step& step);
  void MarkTruncated();

  const engine::Snapshot& snapshot_;
  const QueryRequest& request_;
  v1::QueryResponse& response_;
  const std::function<absl::Status(const v1::QueryResponse&)>& send_;
  ReplyRam ram_;
  bool text_;
  bool packed_;
  size_t pattern_bytes_;  // the most that a result's own patterns take
  size_t reserved_;       // in a unary reply, for each result still to come

  size_t used_ = 0;  // at least the size of a unary reply
  bool full_ = false;
  size_t cue_ = 0;  // the position of the result being written, and what it is
  Verdict verdict_ = Verdict::kNoMatch;
  const networks::Output* output_ = nullptr;
  Item item_;
};

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_GRPC_RESULT_WRITER_H_
