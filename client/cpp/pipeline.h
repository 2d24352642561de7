// Keeps a few of a job's requests in flight on one stream, so that neither side waits for the
// other.

#ifndef ENGRAM_CLIENT_CPP_PIPELINE_H_
#define ENGRAM_CLIENT_CPP_PIPELINE_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "connection.h"
#include "engram/job.h"
#include "engram/status.h"

namespace engram::internal {

// The consecutive entries of a job that one request holds.
struct Batch {
  uint64_t first = 0;
  size_t count = 0;
  size_t answered = 0;
  std::string request;  // serialized
  std::string_view new_field;

  void SetRequest(const Message& message);
};

// What a Pipeline runs: the side of a call that knows its messages.
class Job {
 public:
  virtual ~Job() = default;

  // Makes a request of up to `most` entries, and returns what the source said last. Even with an
  // error, the batch holds the entries before it.
  virtual absl::StatusOr<Supply> Fill(size_t most, Batch& batch) = 0;
  // An empty message to receive the next response in.
  virtual Message& NextResponse() = 0;
  // Hands over the answers in that response, and counts them in `batch.answered`.
  virtual absl::Status Deliver(Batch& batch) = 0;
  // The stream is new, so the responses to the oldest batch start over.
  virtual void Restart() {}
};

// Moves entries from `source` to `add` until there are `most`, which `add` may lower. `entry` is
// scratch space.
template <typename Entry, typename Add>
absl::StatusOr<Supply> Gather(const Source<Entry>& source, const size_t& most, Entry& entry,
                              Batch& batch, Add add) {
  for (; batch.count < most; ++batch.count) {
    absl::StatusOr<Supply> supply = source(entry);
    if (!supply.ok() || *supply != Supply::kEntry) return supply;
    ENGRAM_RETURN_IF_ERROR(add(entry, batch.first + batch.count));
  }
  return Supply::kEntry;
}

template <typename Entry>
Source<Entry> SourceOf(std::span<const Entry> entries) {
  return [entries](Entry& next) mutable -> absl::StatusOr<Supply> {
    if (entries.empty()) return Supply::kEnd;
    next = entries.front();
    entries = entries.subspan(1);
    return Supply::kEntry;
  };
}

template <typename Answer>
Sink<Answer> SinkInto(std::vector<Answer>& answers) {
  return [&answers](Answer& answer) {
    answers.push_back(std::move(answer));
    return absl::OkStatus();
  };
}

// How many entries a request holds at first, and at most. In between, the number follows the
// server's speed, so that a request stays well inside the timeout however much an entry costs.
struct Pace {
  size_t first;
  size_t most;
};

class Pipeline {
 public:
  Pipeline(Connection connection, const Method& method, Pace pace);
  ~Pipeline();

  // Runs a job to its end. The stream stays open for the next one.
  absl::Status Run(Job& job);

  const Connection& connection() const { return connection_; }

 private:
  // Waits for all responses to the oldest batch. If the stream is lost and it is safe, all
  // batches in flight are sent again. The first error of Deliver goes to `refusal`.
  absl::Status AnswerOldest(Job& job, absl::Status& refusal);
  // False if a stream is open to a name at which an old server would misread the batch.
  bool StreamSuits(const Batch& batch) const;
  absl::Status OpenStream(Deadline deadline);
  void Adapt(size_t count, Clock::duration waited);

  const Connection connection_;
  Method method_;
  const size_t most_;
  size_t batch_size_;
  std::deque<Batch> in_flight_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace engram::internal

#endif  // ENGRAM_CLIENT_CPP_PIPELINE_H_
