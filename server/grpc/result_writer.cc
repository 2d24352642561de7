#include "grpc/result_writer.h"

#include <utility>

#include "engram/limits.h"
#include "engram/status.h"
#include "engram/wire.h"

namespace engram::rpc {
namespace {

constexpr size_t kBareResultBytes = 16;  // a result with no pattern, match or step

template <typename Column>
void IncrementLast(Column* column) {
  ++*column->Mutable(column->size() - 1);
}

}  // namespace

ResultWriter::ResultWriter(const engine::Reader& reader, const QueryRequest& request,
                           Exchange<v1::QueryResponse>& x)
    : spec_(reader.spec()),
      request_(request),
      x_(x),
      ram_(x.ram),
      verdicts_(x.metrics),
      text_(request.form == v1::FORM_TEXT),
      packed_(request.form == v1::FORM_PACKED) {
  const bool has_key = request.call == QueryCall::kComplete || !spec_.hetero();
  pattern_bytes_ = wire::SizeBound(Pattern(has_key ? spec_.key_bits : 0), text_) +
                   wire::SizeBound(Pattern(spec_.value_bits), text_);
  // Matches must not crowd out the outputs of later cues, unless those alone would fill the reply.
  const bool all_fit = (kBareResultBytes + pattern_bytes_) * request.results() < kMaxReplyBytes / 2;
  reserved_ = kBareResultBytes + (all_fit ? pattern_bytes_ : 0);
  x.response.set_revision(reader.revision());
  x.response.set_no_radius(!Criterion(spec_, request.options).has_limit());
}

absl::Status ResultWriter::Begin(const Result& result) {
  result_ = &result;
  ++begun_;
  cut_ = false;
  verdicts_.Add(result.verdict);
  const bool has_patterns = !result.output.empty() || !result.key.empty() || !result.value.empty();
  const size_t size = kBareResultBytes + (has_patterns ? pattern_bytes_ : 0);
  const bool fits = x_.send || FitsUnaryReply(size);
  // Even a result that does not fit has its verdict.
  if (!fits) used_ += kBareResultBytes;
  const size_t ram =
      2 * (fits ? size : kBareResultBytes) + (packed_ ? 0 : 5 * ReplyRam::kObjectBytes);
  if (x_.send && ram_.IsFullFor(ram)) ENGRAM_RETURN_IF_ERROR(SendAndRestart());
  ENGRAM_RETURN_IF_ERROR(ram_.Add(ram));
  OpenResult(fits && has_patterns);
  if (!fits && has_patterns) MarkCut();
  return absl::OkStatus();
}

absl::StatusOr<bool> ResultWriter::Add(const engine::MatchView& match) {
  if (full_) MarkCut();
  if (cut_) return false;
  match.CopyTo(match_);
  ENGRAM_ASSIGN_OR_RETURN(const bool fits,
                          MakeRoomForPart(wire::SizeBound(match_, text_),
                                          ReplyRam::BytesFor(match_.item, request_.form)));
  if (!fits) {
    full_ = true;
    return false;
  }
  if (packed_) {
    IncrementLast(x_.response.mutable_packed_results()->mutable_match_counts());
    wire::Append(match_, x_.response.mutable_packed_results());
  } else {
    wire::Write(match_, text_, x_.response.mutable_results()->rbegin()->add_matches());
  }
  return true;
}

absl::StatusOr<bool> ResultWriter::Add(const Step& step) {
  if (cut_) return false;
  const size_t size = 32 + step.net_inputs.size() * 8 + wire::SizeBound(step.state, text_);
  ENGRAM_ASSIGN_OR_RETURN(const bool fits,
                          MakeRoomForPart(size, 2 * size + 4 * ReplyRam::kObjectBytes));
  if (!fits) return false;
  if (packed_) IncrementLast(x_.response.mutable_packed_results()->mutable_trace_counts());
  wire::Write(step, text_,
              packed_ ? x_.response.mutable_packed_results()->add_trace()
                      : x_.response.mutable_results()->rbegin()->add_trace());
  return true;
}

absl::StatusOr<bool> ResultWriter::MakeRoomForPart(size_t size, size_t ram) {
  if (!x_.send && !FitsUnaryReply(size)) {
    MarkCut();
    return false;
  }
  if (x_.send && ram_.IsFullFor(ram)) {
    ENGRAM_RETURN_IF_ERROR(SendAndRestart());
    OpenResult(/*with_patterns=*/true);
  }
  ENGRAM_RETURN_IF_ERROR(ram_.Add(ram));
  return true;
}

bool ResultWriter::FitsUnaryReply(size_t size) {
  const size_t needed = size + (request_.results() - begun_) * reserved_;
  if (used_ + needed > kMaxReplyBytes && !full_) {
    // The running count errs high. Measure, and allow for the masks that packed columns may gain.
    const v1::PackedResults& columns = x_.response.packed_results();
    used_ = x_.response.ByteSizeLong() + columns.outputs().bits().size() +
            columns.keys().bits().size() + columns.values().bits().size() +
            (spec_.unknown ? columns.items().keys().bits().size() : 0);
    full_ = used_ + needed + kMaxReplyBytes / 256 > kMaxReplyBytes;
  }
  if (used_ + needed > kMaxReplyBytes) return false;
  used_ += size;
  return true;
}

absl::Status ResultWriter::SendAndRestart() {
  v1::QueryResponse& response = x_.response;
  response.set_more(true);
  ENGRAM_RETURN_IF_ERROR(x_.send(response));
  // Clearing the response would keep the room of each part at the largest that it has been. Only
  // the ids, which are small and many, are worth that.
  v1::QueryResponse sent;
  sent.Swap(&response);
  if (sent.packed_results().has_items()) {
    auto* const ids = sent.mutable_packed_results()->mutable_items()->mutable_ids();
    ids->Clear();
    ids->Swap(response.mutable_packed_results()->mutable_items()->mutable_ids());
  }
  response.set_revision(sent.revision());
  response.set_no_radius(sent.no_radius());
  response.set_first_cue(begun_ - 1);
  ram_.Restart();
  return absl::OkStatus();
}

void ResultWriter::OpenResult(bool with_patterns) {
  const Result& result = *result_;
  const bool complete = request_.call == QueryCall::kComplete;
  const auto verdict = static_cast<v1::Verdict>(result.verdict);
  const auto stop = static_cast<v1::Stop>(result.stop.value_or(Stop{}));
  if (packed_) {
    v1::PackedResults& columns = *x_.response.mutable_packed_results();
    columns.add_verdicts(verdict);
    columns.add_has_output(with_patterns);
    columns.add_match_counts(0);
    if (request_.options.explain) columns.add_trace_counts(0);
    if (complete) {
      columns.add_steps(result.steps);
      columns.add_stops(stop);
    }
    if (!with_patterns) return;
    if (!complete) return wire::Append(result.output, columns.mutable_outputs());
    wire::Append(result.key, columns.mutable_keys());
    if (spec_.hetero()) wire::Append(result.value, columns.mutable_values());
    return;
  }
  v1::Result& message = *x_.response.add_results();
  message.set_verdict(verdict);
  message.set_steps(result.steps);
  message.set_stop(stop);
  if (!with_patterns) return;
  if (!complete) return wire::Write(result.output, text_, message.mutable_output());
  wire::Write(result.key, text_, message.mutable_key());
  if (spec_.hetero()) wire::Write(result.value, text_, message.mutable_value());
}

void ResultWriter::MarkCut() {
  if (std::exchange(cut_, true)) return;
  if (packed_) {
    x_.response.mutable_packed_results()->add_truncated(begun_ - 1);
  } else {
    x_.response.mutable_results()->rbegin()->set_truncated(true);
  }
}

}  // namespace engram::rpc
