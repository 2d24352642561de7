// Client::Recall, Client::Complete and CueStream.

#include <algorithm>

#include "checks.h"
#include "engram/client.h"
#include "engram/v1/engram.pb.h"
#include "engram/wire.h"
#include "failure.h"
#include "pipeline.h"
#include "query_request.h"
#include "results.h"
#include "turns.h"
#include "whole_cues.h"

namespace engram {
namespace {

using internal::Access;
using internal::Batch;
using internal::Connection;
using internal::Method;

constexpr internal::Pace kPace{.first = 256, .most = 8192};
// A request ends with the cue that takes it past this. The first pace fits at any width.
constexpr size_t kRequestBytes = size_t{2} << 20;

// Extends a column to `count` patterns with ones of which nothing is known.
void PadTo(size_t count, uint32_t width, v1::PackedPatterns* column) {
  while (column->bits().size() < count * BytesFor(width)) {
    wire::Append(Pattern(width, Bit::kUnknown), column);
  }
}

// Cuts a column that is too long, or pads one that is too short.
void Resize(size_t count, v1::PackedPatterns* column) {
  PadTo(count, column->width(), column);
  const size_t bytes = count * BytesFor(column->width());
  column->mutable_bits()->resize(bytes);
  if (!column->known().empty()) column->mutable_known()->resize(bytes);
}

// The two calls differ in how they pack a cue.
class RecallCall {
 public:
  using Entry = Pattern;
  static constexpr Method kUnary{"Recall", Access::kRead};
  static constexpr Method kStream{"StreamRecall", Access::kRead};

  v1::RecallRequest& request() { return request_; }
  void Clear() { request_.mutable_packed_cues()->Clear(); }
  size_t bytes() const { return request_.packed_cues().bits().size(); }

  absl::Status Add(const Pattern& cue, size_t /*index*/) {
    if (cue.empty()) return Invalid("has no bits");
    ENGRAM_RETURN_IF_ERROR(width_("key", cue));
    wire::Append(cue, request_.mutable_packed_cues());
    return absl::OkStatus();
  }
  void Seal(size_t count) { Resize(count, request_.mutable_packed_cues()); }

 private:
  v1::RecallRequest request_;
  internal::WidthCheck width_;
};

class CompleteCall {
 public:
  using Entry = Cue;
  static constexpr Method kUnary{"Complete", Access::kRead};
  static constexpr Method kStream{"StreamComplete", Access::kRead};

  v1::CompleteRequest& request() { return request_; }
  void Clear() {
    request_.clear_packed_cues();
    request_.clear_packed_value_cues();
  }
  size_t bytes() const {
    return std::max(request_.packed_cues().bits().size(),
                    request_.packed_value_cues().bits().size());
  }

  absl::Status Add(const Cue& cue, size_t index) {
    if (cue.key.empty() && cue.value.empty()) return Invalid("has neither a key nor a value");
    if (!cue.key.empty()) ENGRAM_RETURN_IF_ERROR(keys_("key", cue.key));
    if (!cue.value.empty()) ENGRAM_RETURN_IF_ERROR(values_("value", cue.value));
    if (!cue.key.empty()) Put(cue.key, index, request_.mutable_packed_cues());
    if (!cue.value.empty()) Put(cue.value, index, request_.mutable_packed_value_cues());
    return absl::OkStatus();
  }
  void Seal(size_t count) {
    if (request_.has_packed_cues()) Resize(count, request_.mutable_packed_cues());
    if (request_.has_packed_value_cues()) Resize(count, request_.mutable_packed_value_cues());
  }

 private:
  static void Put(const Pattern& pattern, size_t index, v1::PackedPatterns* column) {
    PadTo(index, pattern.width(), column);
    wire::Append(pattern, column);
  }

  v1::CompleteRequest request_;
  internal::WidthCheck keys_, values_;
};

template <typename Call>
absl::Status Prepare(const Connection& connection, std::string_view memory,
                     const QueryOptions& options, Call& call) {
  call.request().set_form(v1::FORM_PACKED);
  return internal::SetQuestion(connection, memory, options, call.request());
}

template <typename Call>
class QueryJob final : public internal::Job {
 public:
  using Entry = typename Call::Entry;

  // `source` must give whole cues of `variants` entries.
  QueryJob(Call& call, const Source<Entry>& source, const Sink<Result>& sink, size_t variants)
      : call_(call), source_(source), sink_(sink), variants_(variants) {}

  absl::StatusOr<Supply> Fill(size_t most, Batch& batch) override {
    call_.Clear();
    most = RoundUpToCues(most);
    const auto add = [&](const Entry& cue, uint64_t position) {
      if (absl::Status status = call_.Add(cue, batch.count); !status.ok()) {
        return At("cues", position, status);
      }
      if (call_.bytes() > kRequestBytes) most = RoundUpToCues(batch.count + 1);
      return absl::OkStatus();
    };
    absl::StatusOr<Supply> supply = internal::Gather(source_, most, cue_, batch, add);
    // A bad entry takes the earlier variants of its cue with it.
    batch.count -= batch.count % variants_;
    call_.Seal(batch.count);
    batch.SetRequest(call_.request());
    return supply;
  }

  internal::Message& NextResponse() override {
    // Clear would free the nested message, and with it strings that the next ids can reuse.
    const auto ids = [&] {
      return response_.mutable_packed_results()->mutable_items()->mutable_ids();
    };
    google::protobuf::RepeatedPtrField<std::string> strings;
    strings.Swap(ids());
    strings.Clear();
    response_.Clear();
    strings.Swap(ids());
    return response_;
  }

  void Restart() override { reader_.Restart(); }

  absl::Status Deliver(Batch& batch) override {
    size_t answered = batch.answered / variants_;
    absl::Status status = reader_.Read(response_, batch.count / variants_, answered, sink_);
    batch.answered = answered * variants_;
    return status;
  }

 private:
  size_t RoundUpToCues(size_t entries) const {
    return (entries + variants_ - 1) / variants_ * variants_;
  }

  Call& call_;
  const Source<Entry>& source_;
  const Sink<Result>& sink_;
  const size_t variants_;
  Entry cue_;
  v1::QueryResponse response_;
  internal::ResultReader reader_;
};

template <typename Call>
absl::Status Ask(internal::Pipeline& pipeline, std::string_view memory,
                 const Source<typename Call::Entry>& cues, const Sink<Result>& results,
                 const QueryOptions& options) {
  Call call;
  ENGRAM_RETURN_IF_ERROR(Prepare(pipeline.connection(), memory, options, call));
  const uint32_t variants = internal::EntriesPerCue(options);
  Source<typename Call::Entry> whole_cues;
  if (variants > 1) whole_cues = internal::WholeCues(cues, variants);
  QueryJob<Call> job(call, whole_cues ? whole_cues : cues, results, variants);
  return pipeline.Run(job);
}

template <typename Call>
absl::Status AskAll(const Connection& connection, std::string_view memory,
                    const Source<typename Call::Entry>& cues, const Sink<Result>& results,
                    const QueryOptions& options) {
  ENGRAM_ASSIGN_OR_RETURN(const size_t turns, internal::TurnsPerCue(connection, memory, options));
  internal::Pipeline pipeline(connection, Call::kStream,
                              {std::max<size_t>(kPace.first / turns, 1), kPace.most});
  return Ask<Call>(pipeline, memory, cues, results, options);
}

template <typename Call>
absl::StatusOr<std::vector<Result>> AskSpan(const Connection& connection, std::string_view memory,
                                            std::span<const typename Call::Entry> cues,
                                            const QueryOptions& options) {
  const uint32_t variants = internal::EntriesPerCue(options);
  ENGRAM_RETURN_IF_ERROR(CheckVariants({.variants = variants}, cues.size()));
  std::vector<Result> results;
  if (cues.empty()) return results;
  results.reserve(cues.size() / variants);
  ENGRAM_RETURN_IF_ERROR(AskAll<Call>(connection, memory, internal::SourceOf(cues),
                                      internal::SinkInto(results), options));
  return results;
}

template <typename Call>
absl::StatusOr<Result> AskOverStream(internal::Pipeline& pipeline, std::string_view memory,
                                     std::span<const typename Call::Entry> cue,
                                     const QueryOptions& options) {
  if (cue.empty() || cue.size() != options.variants.value_or(1)) {
    return InvalidField("variants", "is %d, but the cue has %d", options.variants.value_or(1),
                        cue.size());
  }
  std::vector<Result> results;
  ENGRAM_RETURN_IF_ERROR(
      Ask<Call>(pipeline, memory, internal::SourceOf(cue), internal::SinkInto(results), options));
  return std::move(results.front());
}

template <typename Call>
absl::StatusOr<Result> AskOne(const Connection& connection, std::string_view memory,
                              const typename Call::Entry& cue, const QueryOptions& options) {
  Call call;
  ENGRAM_RETURN_IF_ERROR(Prepare(connection, memory, options, call));
  ENGRAM_RETURN_IF_ERROR(At("cues", 0, call.Add(cue, 0)));
  v1::QueryResponse response;
  ENGRAM_RETURN_IF_ERROR(
      internal::InJob(0, connection.Call(Call::kUnary, call.request(), response)));
  if (!response.packed_results().truncated().empty()) {
    internal::Pipeline pipeline(connection, Call::kStream, kPace);
    return AskOverStream<Call>(pipeline, memory, {&cue, 1}, options);
  }
  std::vector<Result> results;
  size_t answered = 0;
  ENGRAM_RETURN_IF_ERROR(
      internal::ResultReader().Read(response, 1, answered, internal::SinkInto(results)));
  if (results.empty()) return internal::Malformed();
  return std::move(results.front());
}

}  // namespace

absl::StatusOr<Result> Client::Recall(std::string_view memory, const Pattern& cue,
                                      const QueryOptions& options) const {
  return AskOne<RecallCall>(*connection_, memory, cue, options);
}

absl::StatusOr<std::vector<Result>> Client::Recall(std::string_view memory,
                                                   std::span<const Pattern> cues,
                                                   const QueryOptions& options) const {
  return AskSpan<RecallCall>(*connection_, memory, cues, options);
}

absl::Status Client::Recall(std::string_view memory, const Source<Pattern>& cues,
                            const Sink<Result>& results, const QueryOptions& options) const {
  return AskAll<RecallCall>(*connection_, memory, cues, results, options);
}

absl::StatusOr<Result> Client::Complete(std::string_view memory, const Cue& cue,
                                        const QueryOptions& options) const {
  return AskOne<CompleteCall>(*connection_, memory, cue, options);
}

absl::StatusOr<std::vector<Result>> Client::Complete(std::string_view memory,
                                                     std::span<const Cue> cues,
                                                     const QueryOptions& options) const {
  return AskSpan<CompleteCall>(*connection_, memory, cues, options);
}

absl::Status Client::Complete(std::string_view memory, const Source<Cue>& cues,
                              const Sink<Result>& results, const QueryOptions& options) const {
  return AskAll<CompleteCall>(*connection_, memory, cues, results, options);
}

struct CueStream::State {
  State(const Connection& connection, std::string_view memory_name, QueryOptions query_options)
      : memory(memory_name),
        options(std::move(query_options)),
        recall(connection, RecallCall::kStream, kPace),
        complete(connection, CompleteCall::kStream, kPace) {}

  std::string memory;
  QueryOptions options;
  internal::Pipeline recall, complete;
};

CueStream Client::OpenStream(std::string_view memory, const QueryOptions& options) const {
  return CueStream(std::make_unique<CueStream::State>(*connection_, memory, options));
}

CueStream::CueStream(std::unique_ptr<State> state) : state_(std::move(state)) {}
CueStream::CueStream(CueStream&&) noexcept = default;
CueStream& CueStream::operator=(CueStream&&) noexcept = default;
CueStream::~CueStream() = default;

absl::StatusOr<Result> CueStream::Recall(const Pattern& cue) { return Recall(std::span(&cue, 1)); }

absl::StatusOr<Result> CueStream::Complete(const Cue& cue) { return Complete(std::span(&cue, 1)); }

absl::StatusOr<Result> CueStream::Recall(std::span<const Pattern> variants) {
  return AskOverStream<RecallCall>(state_->recall, state_->memory, variants, state_->options);
}

absl::StatusOr<Result> CueStream::Complete(std::span<const Cue> variants) {
  return AskOverStream<CompleteCall>(state_->complete, state_->memory, variants, state_->options);
}

}  // namespace engram
