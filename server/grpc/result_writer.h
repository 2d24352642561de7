#ifndef ENGRAM_SERVER_GRPC_RESULT_WRITER_H_
#define ENGRAM_SERVER_GRPC_RESULT_WRITER_H_

#include <cstddef>

#include "engine/reader.h"
#include "engram/v1/engram.pb.h"
#include "grpc/handlers.h"
#include "grpc/reply_ram.h"
#include "grpc/requests.h"

namespace engram::rpc {

// Writes results into responses. A stream sends each response that is full, even in the middle of a
// result, and is left holding the last. A unary call has one, so it cuts what does not fit.
class ResultWriter final : public engine::ResultSink {
 public:
  ResultWriter(const engine::Reader& reader, const QueryRequest& request,
               Exchange<v1::QueryResponse>& x);

  absl::Status Begin(const Result& result) override;
  absl::StatusOr<bool> Add(const engine::MatchView& match) override;
  absl::StatusOr<bool> Add(const Step& step) override;
  bool wants_matches() const override { return !full_; }

 private:
  // Makes room for a part of the current result that takes `size` bytes on the wire and `ram` in
  // memory. Returns false, and marks the result as cut, if there is none.
  absl::StatusOr<bool> MakeRoomForPart(size_t size, size_t ram);
  bool FitsUnaryReply(size_t size);
  absl::Status SendAndRestart();
  // Starts the current result in the response, or starts it again in a new one.
  void OpenResult(bool with_patterns);
  void MarkCut();

  const MemorySpec& spec_;
  const QueryRequest& request_;
  Exchange<v1::QueryResponse>& x_;
  ReplyRam ram_;
  api::VerdictCounts verdicts_;
  const bool text_;
  const bool packed_;
  size_t pattern_bytes_;  // the most that a result's own patterns take
  size_t reserved_;       // in a unary reply, for each result still to come

  size_t used_ = 0;    // at least the size of a unary reply
  bool full_ = false;  // it takes no more matches
  size_t begun_ = 0;   // results, the current one included
  const Result* result_ = nullptr;
  bool cut_ = false;  // the current result takes no more parts
  Match match_;
};

}  // namespace engram::rpc

#endif  // ENGRAM_SERVER_GRPC_RESULT_WRITER_H_
