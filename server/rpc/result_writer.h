#ifndef ENGRAM_SERVER_RPC_RESULT_WRITER_H_
#define ENGRAM_SERVER_RPC_RESULT_WRITER_H_

#include <cstddef>
#include <functional>

#include "absl/status/status.h"
#include "engram/v1/engram.pb.h"
#include "memory/query.h"
#include "rpc/requests.h"

namespace engram::rpc {

// Writes outcomes, in the order of their cues, into responses that stay under the size of a reply.
class ResultWriter {
 public:
  // Sends a response that is full, in a stream. A unary call has none, and cuts results instead.
  using Send = std::function<absl::Status(const v1::QueryResponse&)>;

  // `response` is left holding the last or only response.
  ResultWriter(const memory::Snapshot& snapshot, const QueryRequest& request,
               v1::QueryResponse& response, Send send);

  absl::Status Add(const memory::Query& query, std::span<const models::Outcome> outcomes);

  // Whether all further matches will be cut.
  bool full() const { return full_; }

 private:
  absl::Status AddOne(Verdict verdict, const models::Outcome& outcome);
  // Makes room for `size` more bytes, in a new response if need be. A result that is open goes on
  // there. Returns false if the reply is unary and has no room.
  absl::StatusOr<bool> MakeRoom(size_t size, bool open);
  void Restart();
  void Open(bool with_patterns);
  void AddMatch(uint32_t distance);
  void AddStep(const Step& step);
  void MarkTruncated();

  const memory::Snapshot& snapshot_;
  const QueryRequest& request_;
  v1::QueryResponse& response_;
  Send send_;
  bool text_;
  bool packed_;
  size_t pattern_bytes_;  // the most that a result's own patterns take
  size_t reserved_;       // in a unary reply, for each result still to come

  size_t used_ = 0;  // at least the size of the response
  bool full_ = false;
  size_t cue_ = 0;  // the position of the result being written, and what it is
  Verdict verdict_ = Verdict::kNoMatch;
  const models::Output* output_ = nullptr;
  Item item_;
};

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_RPC_RESULT_WRITER_H_
