#include "engine/reader.h"

#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "engine/query.h"
#include "engram/limits.h"
#include "engram/status.h"

namespace engram::engine {
namespace {

// Starts fetching the best item of the outcomes to come, which a sink is likely to copy.
void PrefetchAhead(const ItemSet& items, std::span<const Outcome> outcomes) {
  const auto prefetch = [&](size_t ahead, void (Segment::*fetch)(size_t) const) {
    if (ahead >= outcomes.size() || outcomes[ahead].matches.empty()) return;
    const bits::Place place = outcomes[ahead].matches.front().place;
    (items.segment(place).*fetch)(place.slot);
  };
  prefetch(16, &Segment::PrefetchStart);
  prefetch(8, &Segment::PrefetchDetails);
}

// Hands over the matches and the trace of one outcome, for as long as the sink takes them.
absl::Status AddParts(const ItemSet& items, const Outcome& outcome, Query& query,
                      ResultSink& sink) {
  for (bool more = true; more;) {
    for (const bits::Hit& hit : outcome.matches) {
      const absl::StatusOr<bool> taken = sink.Add(MatchView(items, query, hit));
      if (!taken.value_or(false)) return taken.status();
    }
    ENGRAM_ASSIGN_OR_RETURN(more, query.NextMatches());
  }
  for (const Step& step : outcome.output.trace) {
    const absl::StatusOr<bool> taken = sink.Add(step);
    if (!taken.value_or(false)) return taken.status();
  }
  return absl::OkStatus();
}

}  // namespace

void MatchView::CopyCloseness(auto& to) const {
  const bits::Wanted& wanted = query_.wanted();
  to.distance = distance();
  to.score = wanted.has_score() ? std::optional(bits::ScoreOf(hit_.rank)) : std::nullopt;
  to.shift = wanted.variants.shifts == 0 ? std::nullopt
                                         : std::optional(wanted.variants.ShiftOf(hit_.variant));
}

void MatchView::CopyTo(Match& match) const {
  items_[hit_.place].CopyTo(items_.layout(), match.item);
  CopyCloseness(match);
  match.variant.reset();
  if (query_.options().variants) match.variant = query_.wanted().variants.GivenOf(hit_.variant);
}

void MatchView::CopyTo(Pair& pair) const {
  items_[hit_.place].details.CopyId(pair.a);
  CopyCloseness(pair);
}

absl::Status Reader::Ask(QueryCall call, const QueryOptions& options, std::span<const Cue> cues,
                         ResultSink& sink) const {
  ENGRAM_ASSIGN_OR_RETURN(Query query, Query::Prepare(*snapshot_, call, options, task_));
  ENGRAM_RETURN_IF_ERROR(CheckVariants(options, cues.size()));
  for (size_t i = 0; query.wanted().has_score() && i < cues.size(); ++i) {
    if (cues[i].value.empty()) continue;
    return At("value_cues", i,
              Invalid("the measure is %s, which looks only at keys", Name(query.wanted().measure)));
  }
  Result result{.revision = revision()};
  while (!cues.empty()) {
    ENGRAM_ASSIGN_OR_RETURN(std::span<const Outcome> outcomes, query.Next(cues));
    cues = cues.subspan(outcomes.size() * query.wanted().variants.given);
    for (; !outcomes.empty(); outcomes = outcomes.subspan(1)) {
      PrefetchAhead(snapshot_->items(), outcomes);
      const networks::Output& output = outcomes[0].output;
      result.verdict = query.VerdictOf(outcomes[0]);
      result.steps = output.steps;
      result.stop = output.stop;
      if (call == QueryCall::kComplete) {
        result.key = output.key;
        result.value = output.value;
      } else {
        result.output = spec().hetero() ? output.value : output.key;
      }
      ENGRAM_RETURN_IF_ERROR(sink.Begin(result));
      ENGRAM_RETURN_IF_ERROR(AddParts(snapshot_->items(), outcomes[0], query, sink));
    }
    if (!sink.wants_matches()) query.WantOnlyBest();
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<bool>> Reader::Get(std::span<const std::string_view> ids,
                                              ItemSink sink) const {
  Claim ram(task_);
  ENGRAM_RETURN_IF_ERROR(ram.Resize(Snapshot::BytesToFind(ids)));
  ENGRAM_ASSIGN_OR_RETURN(const auto places, snapshot_->Find(ids));
  const ItemSet& items = snapshot_->items();
  std::vector<bool> found;
  Item item;
  for (const std::optional<bits::Place>& place : places) {
    if (place) items[*place].CopyTo(items.layout(), item);
    ENGRAM_ASSIGN_OR_RETURN(const bool taken, place ? sink(item) : true);
    if (!taken) break;
    found.push_back(place.has_value());
  }
  return found;
}

absl::StatusOr<std::string> Reader::List(std::string_view page_token, size_t page_size,
                                         ItemSink sink) const {
  // A token is the memory's id, so that it cannot page through a re-created name, and the sequence
  // number to go on from.
  const std::string prefix = absl::StrFormat("%d.", id_);
  uint64_t from = 0;
  if (absl::string_view rest(page_token.data(), page_token.size());
      !rest.empty() && !(absl::ConsumePrefix(&rest, prefix) && absl::SimpleAtoi(rest, &from))) {
    return InvalidField("page_token", "%s is not from this memory", Quoted(page_token));
  }
  const ItemSet& items = snapshot_->items();
  size_t left = page_size == 0 ? kPageSize : page_size;
  Item item;
  absl::StatusOr<bool> taken = true;
  std::string next_page_token;
  items.ForEach(from, [&](bits::Place place) {
    items[place].CopyTo(items.layout(), item);
    if (left-- != 0 && (taken = sink(item)).value_or(false)) return true;
    next_page_token = prefix + std::to_string(items.sequence(place));
    return false;
  });
  ENGRAM_RETURN_IF_ERROR(taken.status());
  return next_page_token;
}

size_t Reader::weight_columns() const {
  if (spec().model == Model::kExact) return size();
  return spec().hetero() ? spec().value_bits : spec().key_bits;
}

absl::Status Reader::Weights(absl::FunctionRef<absl::Status(double)> sink) const {
  Claim row_ram(task_);
  ENGRAM_RETURN_IF_ERROR(row_ram.Resize(2 * sizeof(double) * kMaxBits));
  for (uint32_t row = 0; row < spec().key_bits; ++row) {
    ENGRAM_RETURN_IF_ERROR(snapshot_->model().Weights(snapshot_->stored(), row, sink));
  }
  return absl::OkStatus();
}

}  // namespace engram::engine
