#include "memory/query.h"

#include <algorithm>
#include <utility>

#include "bits/parallel.h"
#include "engram/status.h"
#include "memory/checks.h"

namespace engram::memory {
namespace {

constexpr size_t kCuesPerThread = 1024;
constexpr size_t kMostHitsAtOnce = size_t{1} << 22;

}  // namespace

absl::StatusOr<Query> Query::Prepare(const Snapshot& snapshot, models::Question question) {
  ENGRAM_RETURN_IF_ERROR(CheckQuestion(question));
  ENGRAM_RETURN_IF_ERROR(snapshot.model().Check(question));
  return Query(snapshot, std::move(question));
}

Query::Query(const Snapshot& snapshot, models::Question question)
    : stored_(snapshot.stored()), model_(&snapshot.model()), question_(std::move(question)) {
  const QueryOptions& options = question_.options;
  const std::optional<uint32_t> radius = options.radius ? options.radius : snapshot.spec().radius;
  has_radius_ = radius.has_value();
  if (radius) {
    wanted_.radius = static_cast<int32_t>(std::min<uint32_t>(*radius, wanted_.radius));
    wanted_.top = bits::Wanted::kAll;
  }
  if (options.top) wanted_.top = *options.top;
  at_once_ = bits::Threads() * (options.explain ? 2 : kCuesPerThread);

  if (options.tags.empty()) return;
  tagged_slots_.reserve(stored_.live.size());
  for (const ItemSet::Part& part : snapshot.items().parts()) {
    bits::SlotSet& slots = tagged_slots_.emplace_back(*part.live);
    for (const std::string& tag : options.tags) part.segment->KeepTagged(tag, slots);
    tagged_.push_back({&part.segment->table(), &slots});
  }
}

absl::StatusOr<std::vector<models::Outcome>> Query::Next(std::span<const Cue> cues) {
  if (!tagged_.empty()) stored_.tagged = tagged_;
  for (;;) {
    const size_t count = std::min(at_once_, cues.size());
    std::vector<models::Outcome> outcomes(count);
    const bits::SearchLimits limits{std::ref(question_.cancelled),
                                    count == 1 ? bits::Wanted::kAll : kMostHitsAtOnce};
    if (model_->Ask(stored_, question_, wanted_, limits, cues.first(count), outcomes)) {
      return outcomes;
    }
    if (question_.cancelled()) return absl::CancelledError("the call was cancelled");
    at_once_ = std::max<size_t>(1, count / 8);
  }
}

Verdict Query::VerdictOf(const models::Outcome& outcome) const {
  if (outcome.spurious) return Verdict::kSpurious;
  if (outcome.matches.empty()) return Verdict::kNoMatch;
  if (outcome.tied) return Verdict::kAmbiguous;
  if (has_radius_ || outcome.matches.front().distance == 0) return Verdict::kMatch;
  return Verdict::kNearest;
}

}  // namespace engram::memory
