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

ResultWriter::ResultWriter(const engine::Snapshot& snapshot, const QueryRequest& request,
                           Exchange<v1::QueryResponse>& x)
    : snapshot_(snapshot),
      request_(request),
      response_(x.response),
      send_(x.send),
      ram_(x.ram),
      text_(request.form == v1::FORM_TEXT),
      packed_(request.form == v1::FORM_PACKED) {
  const MemorySpec& spec = snapshot.spec();
  const bool has_key = request.call == networks::Call::kComplete || !spec.hetero();
  pattern_bytes_ = wire::SizeBound(Pattern(has_key ? spec.key_bits : 0), text_) +
                   wire::SizeBound(Pattern(spec.value_bits), text_);
  // Matches must not crowd out the outputs of later cues, unless those alone would fill the reply.
  const bool all_fit =
      (kBareResultBytes + pattern_bytes_) * request.cues.size() < kMaxReplyBytes / 2;
  reserved_ = kBareResultBytes + (all_fit ? pattern_bytes_ : 0);
  Restart();
}

// Clearing the response would keep the room of each part at the largest that it has been. Only the
// ids, which are small and many, are worth that.
void ResultWriter::Restart() {
  v1::QueryResponse sent;
  sent.Swap(&response_);
  if (packed_) response_.mutable_packed_results();
  if (sent.packed_results().has_items()) {
    auto* const ids = sent.mutable_packed_results()->mutable_items()->mutable_ids();
    ids->Clear();
    ids->Swap(response_.mutable_packed_results()->mutable_items()->mutable_ids());
  }
  response_.set_revision(snapshot_.revision());
  response_.set_no_radius(sent.no_radius());
  response_.set_first_cue(cue_);
  ram_.Restart();
}

absl::Status ResultWriter::Add(engine::Query& query, std::span<const engine::Outcome> outcomes) {
  response_.set_no_radius(!query.has_radius());
  const auto prefetch = [&](size_t i, void (engine::Segment::*fetch)(size_t) const) {
    if (i >= outcomes.size() || outcomes[i].matches.empty()) return;
    const bits::Place place = outcomes[i].matches.front().place;
    (snapshot_.items().segment(place).*fetch)(place.slot);
  };
  for (size_t i = 0; i < outcomes.size(); ++i, ++cue_) {
    prefetch(i + 16, &engine::Segment::PrefetchStart);
    prefetch(i + 8, &engine::Segment::PrefetchDetails);
    ENGRAM_RETURN_IF_ERROR(AddResult(query, outcomes[i]));
  }
  return absl::OkStatus();
}

absl::Status ResultWriter::AddResult(engine::Query& query, const engine::Outcome& outcome) {
  verdict_ = query.VerdictOf(outcome);
  output_ = &outcome.output;
  const bool has_output = !output_->key.empty() || !output_->value.empty();
  const size_t size = kBareResultBytes + (has_output ? pattern_bytes_ : 0);
  const size_t objects = packed_ ? 0 : 5 * ReplyRam::kObjectBytes;
  ENGRAM_ASSIGN_OR_RETURN(bool fits, MakeRoom(size, 2 * size + objects, /*open=*/false));
  Open(fits && has_output);
  if (!fits) {
    // A result that is cut still has its verdict.
    used_ += kBareResultBytes;
    ENGRAM_RETURN_IF_ERROR(ram_.Add(objects));
  }
  fits |= !has_output;

  for (bool more = fits; more;) {
    ENGRAM_ASSIGN_OR_RETURN(fits, AddMatches(outcome.matches));
    ENGRAM_ASSIGN_OR_RETURN(more, fits ? query.NextMatches() : false);
  }
  for (size_t i = 0; fits && i < output_->trace.size(); ++i) {
    const Step& step = output_->trace[i];
    const size_t bytes = 32 + step.net_inputs.size() * 8 + wire::SizeBound(step.state, text_);
    ENGRAM_ASSIGN_OR_RETURN(fits,
                            MakeRoom(bytes, 2 * bytes + 4 * ReplyRam::kObjectBytes, /*open=*/true));
    if (fits) AddStep(step);
  }
  if (!fits) MarkTruncated();
  return absl::OkStatus();
}

absl::StatusOr<bool> ResultWriter::AddMatches(std::span<const bits::Hit> hits) {
  const engine::ItemSet& items = snapshot_.items();
  for (const bits::Hit& hit : hits) {
    if (full_) return false;
    items[hit.place].CopyTo(items.layout(), item_);
    ENGRAM_ASSIGN_OR_RETURN(const bool fits,
                            MakeRoom(wire::SizeBound(item_, text_) + 12,
                                     ReplyRam::BytesFor(item_, request_.form), /*open=*/true));
    full_ |= !fits;
    if (full_) return false;
    AddMatch(hit.distance);
  }
  return true;
}

absl::StatusOr<bool> ResultWriter::MakeRoom(size_t size, size_t ram, bool open) {
  if (!send_ && !FitsUnaryReply(size)) return false;
  if (send_ && ram_.IsFullFor(ram)) {
    response_.set_more(true);
    ENGRAM_RETURN_IF_ERROR(send_(response_));
    Restart();
    if (open) Open(true);
  }
  ENGRAM_RETURN_IF_ERROR(ram_.Add(ram));
  return true;
}

bool ResultWriter::FitsUnaryReply(size_t size) {
  const size_t needed = size + (request_.cues.size() - cue_ - 1) * reserved_;
  if (used_ + needed > kMaxReplyBytes && !full_) {
    // The running count errs high. Measure, and allow for the masks that packed columns may gain.
    const v1::PackedResults& columns = response_.packed_results();
    used_ = response_.ByteSizeLong() + columns.outputs().bits().size() +
            columns.keys().bits().size() + columns.values().bits().size() +
            (snapshot_.spec().unknown ? columns.items().keys().bits().size() : 0);
    full_ = used_ + needed + kMaxReplyBytes / 256 > kMaxReplyBytes;
  }
  if (used_ + needed > kMaxReplyBytes) return false;
  used_ += size;
  return true;
}

void ResultWriter::Open(bool with_patterns) {
  const bool complete = request_.call == networks::Call::kComplete;
  const bool hetero = snapshot_.spec().hetero();
  const Pattern& recalled = hetero ? output_->value : output_->key;
  const auto verdict = static_cast<v1::Verdict>(verdict_);
  const auto stop = static_cast<v1::Stop>(output_->stop.value_or(Stop{}));
  if (packed_) {
    v1::PackedResults& columns = *response_.mutable_packed_results();
    columns.add_verdicts(verdict);
    columns.add_has_output(with_patterns);
    columns.add_match_counts(0);
    if (request_.options.explain) columns.add_trace_counts(0);
    if (complete) {
      columns.add_steps(output_->steps);
      columns.add_stops(stop);
    }
    if (!with_patterns) return;
    if (!complete) return wire::Append(recalled, columns.mutable_outputs());
    wire::Append(output_->key, columns.mutable_keys());
    if (hetero) wire::Append(output_->value, columns.mutable_values());
    return;
  }
  v1::Result& result = *response_.add_results();
  result.set_verdict(verdict);
  result.set_steps(output_->steps);
  result.set_stop(stop);
  if (!with_patterns) return;
  if (!complete) return wire::Write(recalled, text_, result.mutable_output());
  wire::Write(output_->key, text_, result.mutable_key());
  if (hetero) wire::Write(output_->value, text_, result.mutable_value());
}

void ResultWriter::AddMatch(uint32_t distance) {
  if (packed_) {
    v1::PackedResults& columns = *response_.mutable_packed_results();
    IncrementLast(columns.mutable_match_counts());
    wire::Append(item_, columns.mutable_items());
    columns.add_distances(distance);
  } else {
    v1::Match& match = *response_.mutable_results()->rbegin()->add_matches();
    wire::Write(item_, text_, match.mutable_item());
    match.set_distance(distance);
  }
}

void ResultWriter::AddStep(const Step& step) {
  if (packed_) IncrementLast(response_.mutable_packed_results()->mutable_trace_counts());
  wire::Write(step, text_,
              packed_ ? response_.mutable_packed_results()->add_trace()
                      : response_.mutable_results()->rbegin()->add_trace());
}

void ResultWriter::MarkTruncated() {
  if (packed_) {
    response_.mutable_packed_results()->add_truncated(cue_);
  } else {
    response_.mutable_results()->rbegin()->set_truncated(true);
  }
}

}  // namespace engram::rpc
