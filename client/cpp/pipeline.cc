#include "pipeline.h"

#include <google/protobuf/empty.pb.h>

#include <algorithm>

#include "failure.h"
#include "release1.h"

namespace engram::internal {
namespace {

// One request for the server to work on, one to have ready, and one on its way.
constexpr size_t kDepth = 3;
constexpr std::chrono::milliseconds kTimePerRequest(1000);
constexpr std::chrono::milliseconds kTimeToClose(200);

}  // namespace

void Batch::SetRequest(const Message& message) {
  request = message.SerializeAsString();
  new_field = NewField(message);
}

Pipeline::Pipeline(Connection connection, const Method& method, Pace pace)
    : connection_(std::move(connection)),
      method_(method),
      most_(pace.most),
      batch_size_(pace.first) {}

Pipeline::~Pipeline() {
  if (!stream_) return;
  // Everything is answered. This only lets the server count the call as done, not as cancelled.
  stream_->Close();
  google::protobuf::Empty nothing;
  stream_->Receive(nothing, Clock::now() + kTimeToClose).IgnoreError();
}

absl::Status Pipeline::Run(Job& job) {
  absl::StatusOr<Supply> supply = Supply::kEntry;
  absl::Status refusal;  // by the job, of an answer
  uint64_t filled = 0;
  for (;;) {
    if (supply.ok() && *supply == Supply::kIdle && in_flight_.empty()) supply = Supply::kEntry;
    const bool wants_more = refusal.ok() && supply.ok() && *supply == Supply::kEntry;
    const bool has_room =
        in_flight_.empty() || (in_flight_.size() < kDepth && StreamSuits(in_flight_.back()));
    if (wants_more && has_room) {
      Batch batch{.first = filled};
      supply = job.Fill(batch_size_, batch);
      if (batch.count == 0) continue;
      filled += batch.count;
      if (stream_ && StreamSuits(batch)) stream_->Send(batch.request);
      in_flight_.push_back(std::move(batch));
      continue;
    }
    if (in_flight_.empty()) break;

    const absl::Status status = AnswerOldest(job, refusal);
    // A write goes on to collect its acknowledgements, so that their count is exact.
    if (status.ok() && (refusal.ok() || method_.access == Access::kWrite)) {
      in_flight_.pop_front();
      continue;
    }
    const uint64_t first = in_flight_.front().first;
    in_flight_.clear();
    stream_.reset();
    if (method_.access == Access::kRead) return refusal.ok() ? InJob(first, status) : refusal;
    return WithProgress(InJob(first, status), first, MayHaveApplied(status) ? filled - first : 0);
  }
  absl::Status status = refusal.ok() ? supply.status() : refusal;
  if (status.ok() || method_.access == Access::kRead) return status;
  return WithProgress(status, filled, 0);
}

absl::Status Pipeline::AnswerOldest(Job& job, absl::Status& refusal) {
  Batch& oldest = in_flight_.front();
  if (!StreamSuits(oldest)) stream_.reset();
  Clock::duration waited{};
  const auto attempt = [&](Deadline deadline) -> absl::Status {
    if (!stream_) {
      ENGRAM_RETURN_IF_ERROR(OpenStream(deadline));
      job.Restart();
    }
    for (;; deadline = connection_.NextDeadline()) {
      const Clock::time_point start = Clock::now();
      const absl::StatusOr<bool> received = stream_->Receive(job.NextResponse(), deadline);
      waited += Clock::now() - start;
      if (!received.value_or(false)) {
        stream_.reset();
        return received.ok() ? absl::UnavailableError("the server ended the stream early")
                             : received.status();
      }
      refusal.Update(job.Deliver(oldest));
      if (!refusal.ok() || oldest.answered == oldest.count) return absl::OkStatus();
    }
  };
  ENGRAM_RETURN_IF_ERROR(connection_.Retry(method_.access, attempt));
  Adapt(oldest.count, waited);
  return absl::OkStatus();
}

bool Pipeline::StreamSuits(const Batch& batch) const {
  return !stream_ || batch.new_field.empty() || !method_.new_field.empty();
}

absl::Status Pipeline::OpenStream(Deadline deadline) {
  for (const Batch& batch : in_flight_) {
    if (method_.new_field.empty()) method_.new_field = batch.new_field;
  }
  ENGRAM_ASSIGN_OR_RETURN(stream_, connection_.Open(method_, deadline));
  for (const Batch& batch : in_flight_) stream_->Send(batch.request);
  return absl::OkStatus();
}

void Pipeline::Adapt(size_t count, Clock::duration waited) {
  const std::chrono::duration<double> target = std::min(kTimePerRequest, connection_.timeout() / 8);
  const double fits = static_cast<double>(count) * (target / std::max(waited, Clock::duration(1)));
  // A reply that was already waiting says little, so growth is tied to what has been tried.
  const size_t ceiling = std::min(most_, std::max(batch_size_, 4 * count));
  batch_size_ = static_cast<size_t>(std::clamp(fits, 1.0, static_cast<double>(ceiling)));
}

}  // namespace engram::internal
