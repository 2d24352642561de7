#include "results.h"

#include <numeric>

#include "engram/status.h"
#include "engram/wire.h"
#include "failure.h"

namespace engram::internal {
namespace {

template <typename Column>
size_t Sum(const Column& column) {
  return std::accumulate(column.begin(), column.end(), size_t{0});
}

// Whether the columns agree in length, so that a Cursor stays inside them.
bool IsWellFormed(const v1::PackedResults& packed) {
  const int results = packed.verdicts_size();
  for (const int size : {packed.steps_size(), packed.stops_size(), packed.trace_counts_size()}) {
    if (size != 0 && size != results) return false;
  }
  const size_t outputs = Sum(packed.has_output());
  for (const v1::PackedPatterns* column : {&packed.outputs(), &packed.keys(), &packed.values()}) {
    if (!column->bits().empty() && wire::Count(*column, 0).value_or(0) != outputs) return false;
  }
  const size_t matches = Sum(packed.match_counts());
  return packed.has_output_size() == results && packed.match_counts_size() == results &&
         wire::HasMatches(packed, matches) &&
         static_cast<size_t>(packed.trace_size()) == Sum(packed.trace_counts());
}

bool IsFound(const Result& result, bool no_radius) {
  if (result.verdict != Verdict::kAmbiguous) return result.verdict == Verdict::kMatch;
  if (!no_radius) return true;
  if (result.matches.empty()) return false;
  const Match& best = result.matches.front();
  return best.score ? *best.score == 1 : best.distance == 0;
}

// Walks the results of one well-formed response.
class Cursor {
 public:
  explicit Cursor(const v1::PackedResults& packed) : packed_(packed) {}

  // Overwrites `result` with the next one or, if that continues it, adds to it.
  absl::Status Next(bool continues, Result& result) {
    const int at = result_++;
    const bool has_output = packed_.has_output(at);
    if (!continues) {
      result.verdict = static_cast<Verdict>(packed_.verdicts(at));
      result.steps = packed_.steps().empty() ? 0 : packed_.steps(at);
      const int stop = packed_.stops().empty() ? 0 : packed_.stops(at);
      result.stop = stop == 0 ? std::nullopt : std::optional(static_cast<Stop>(stop));
      result.trace.clear();
    }
    if (!continues || has_output) {
      ENGRAM_RETURN_IF_ERROR(ReadOutput(packed_.outputs(), has_output, result.output));
      ENGRAM_RETURN_IF_ERROR(ReadOutput(packed_.keys(), has_output, result.key));
      ENGRAM_RETURN_IF_ERROR(ReadOutput(packed_.values(), has_output, result.value));
    }
    output_ += has_output;

    const size_t kept = continues ? result.matches.size() : 0;
    result.matches.resize(kept + packed_.match_counts(at));
    for (Match& match : std::span(result.matches).subspan(kept)) {
      ENGRAM_RETURN_IF_ERROR(wire::Read(packed_, match_++, &match));
    }
    const uint32_t steps = packed_.trace_counts().empty() ? 0 : packed_.trace_counts(at);
    for (uint32_t i = 0; i < steps; ++i) {
      ENGRAM_ASSIGN_OR_RETURN(result.trace.emplace_back(), wire::Read(packed_.trace(step_++)));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status ReadOutput(const v1::PackedPatterns& column, bool present, Pattern& out) const {
    if (present && !column.bits().empty()) {
      ENGRAM_ASSIGN_OR_RETURN(out, wire::Read(column, 0, output_));
    } else if (!out.empty()) {
      out = Pattern();
    }
    return absl::OkStatus();
  }

  const v1::PackedResults& packed_;
  int result_ = 0;
  size_t output_ = 0;
  int match_ = 0;
  int step_ = 0;
};

}  // namespace

absl::Status ResultReader::Read(const v1::QueryResponse& response, size_t cues, size_t& answered,
                                const Sink<Result>& sink) {
  const size_t first = response.first_cue();
  const size_t end = first + response.packed_results().verdicts_size();
  if (!IsWellFormed(response.packed_results()) || first > started_ || first + 1 < started_ ||
      end < started_ || end > cues || (!response.more() && end != cues)) {
    return Malformed();
  }
  // A result is known to be whole only once the next has begun, or the request has ended.
  const auto hand_over = [&] {
    if (started_ <= answered) return absl::OkStatus();
    ++answered;
    return sink(result_);
  };
  Cursor cursor(response.packed_results());
  for (size_t cue = first; cue < end; ++cue) {
    const bool continues = cue < started_;
    if (!continues) ENGRAM_RETURN_IF_ERROR(hand_over());
    if (!cursor.Next(continues, result_).ok()) return Malformed();
    result_.revision = response.revision();
    result_.found = IsFound(result_, response.no_radius());
    started_ = cue + 1;
  }
  if (response.more()) return absl::OkStatus();
  absl::Status status = hand_over();
  Restart();
  return status;
}

}  // namespace engram::internal
