#include "engine/query.h"

#include <algorithm>
#include <utility>

#include "engram/status.h"
#include "search/parallel.h"

namespace engram::engine {
namespace {

constexpr size_t kCuesPerThread = 4096;
// Most cues have few matches, so a step first claims the RAM for only this many each.
constexpr size_t kUsualHitsPerCue = 256;
// A search notices the hits of a cue only this many at a time.
constexpr size_t kUnnoticedHits = 64;

size_t SelectionBytes(const Snapshot& snapshot) {
  size_t total = 0;
  for (const ItemSet::Part& part : snapshot.items().parts()) total += part.live->bytes();
  return total;
}

}  // namespace

Query::Selection::Selection(std::span<const bits::TableView> from) {
  slots.reserve(from.size());
  for (const auto& [table, allowed] : from) views.push_back({table, &slots.emplace_back(*allowed)});
}

absl::StatusOr<Query> Query::Prepare(const Snapshot& snapshot, QueryCall call, QueryOptions options,
                                     Task& task) {
  ENGRAM_RETURN_IF_ERROR(CheckQuery(snapshot.spec(), call, options));
  Query query(snapshot, {call, std::move(options), std::cref(task.cancelled())}, task);
  if (query.question_.options.tags.empty()) return query;

  ENGRAM_RETURN_IF_ERROR(query.selections_ram_.Grow(SelectionBytes(snapshot)));
  Selection& tagged = query.tagged_.emplace(snapshot.stored().live);
  for (size_t p = 0; p < tagged.slots.size(); ++p) {
    const TagIndex& index = snapshot.items().parts()[p].segment->tags();
    for (const std::string& tag : query.question_.options.tags) index.Keep(tag, tagged.slots[p]);
  }
  return query;
}

Query::Query(const Snapshot& snapshot, networks::Question question, Task& task)
    : snapshot_(snapshot),
      task_(task),
      question_(std::move(question)),
      most_cues_(bits::Threads() * (question_.options.explain ? 2 : kCuesPerThread)),
      most_hits_(task.budget().step_bytes() / bits::kBytesPerHit),
      selections_ram_(task),
      step_ram_(task) {
  const QueryOptions& options = question_.options;
  const std::optional<uint32_t> radius = options.radius ? options.radius : snapshot.spec().radius;
  has_radius_ = radius.has_value();
  if (radius) {
    wanted_.radius = static_cast<int32_t>(std::min<uint32_t>(*radius, wanted_.radius));
    wanted_.top = bits::Wanted::kAll;
  }
  if (options.top) wanted_.top = *options.top;
}

absl::StatusOr<std::span<const Outcome>> Query::Next(std::span<const Cue> cues) {
  paging_.reset();
  for (bool answered = false; !answered;) {
    const size_t count = std::min(most_cues_, cues.size());
    if (count > 1 && BytesFor(count, 0) > task_.budget().step_bytes()) {
      most_cues_ = count / 2;
      continue;
    }
    const size_t max_hits =
        std::min(most_hits_, expects_many_hits_ ? most_hits_ : (count + 16) * kUsualHitsPerCue);
    ENGRAM_ASSIGN_OR_RETURN(answered, Ask(cues.first(count), wanted_, max_hits));
    if (answered || !std::exchange(expects_many_hits_, true)) continue;
    most_cues_ = std::max<size_t>(1, count / 8);
    if (count > 1) continue;

    bits::Wanted page = wanted_;
    page.top = std::min(page.top, most_hits_);
    ENGRAM_RETURN_IF_ERROR(selections_ram_.Resize(2 * SelectionBytes(snapshot_)));
    ENGRAM_ASSIGN_OR_RETURN(answered, Ask(cues.first(1), page, bits::Wanted::kAll));
    paging_.emplace(Paging{cues.data(), wanted_.top, Selection(stored().tagged)});
  }
  return outcomes_;
}

absl::StatusOr<bool> Query::NextMatches() {
  if (!paging_) return false;
  auto& matches = outcomes_[0].matches;
  paging_->left -= matches.size();
  if (matches.size() < most_hits_ || paging_->left == 0) return false;
  for (const bits::Hit& hit : matches) paging_->unseen.slots[hit.place.table].Erase(hit.place.slot);
  decltype(outcomes_[0].matches)().swap(matches);

  Stored unseen = snapshot_.stored();
  unseen.tagged = paging_->unseen.views;
  networks::Question question = question_;
  question.options.explain = false;
  const bits::Wanted page{std::min(paging_->left, most_hits_), wanted_.radius, /*ties=*/false};
  Outcome next;
  const size_t held = step_ram_.bytes();
  ENGRAM_RETURN_IF_ERROR(step_ram_.Grow(page.top * bits::kBytesPerHit));
  if (!snapshot_.model().Ask(unseen, question, page, {question.cancelled}, {paging_->cue, 1},
                             {&next, 1})) {
    return task_.CheckWanted();
  }
  matches = std::move(next.matches);
  matches.shrink_to_fit();
  step_ram_.Shrink(held);
  return true;
}

Stored Query::stored() const {
  Stored stored = snapshot_.stored();
  if (tagged_) stored.tagged = tagged_->views;
  return stored;
}

size_t Query::BytesFor(size_t cues, size_t hits) const {
  return AskBytes(snapshot_.spec(), question_, snapshot_.items().size(), cues) +
         (hits + cues * std::min(wanted_.top - 1, kUnnoticedHits / 2)) * bits::kBytesPerHit;
}

absl::StatusOr<bool> Query::Ask(std::span<const Cue> cues, const bits::Wanted& wanted,
                                size_t max_hits) {
  // Whatever the last step held is given back first, so as not to hold it through a wait.
  outcomes_ = std::vector<Outcome>();
  step_ram_.Shrink(0);
  // Threads that share a cue each keep their own best, which are then merged.
  const size_t most_each = std::min(wanted.top, snapshot_.items().size()) * (bits::Threads() + 1);
  const size_t hits = std::min({cues.size() * most_each, max_hits, most_hits_});
  ENGRAM_RETURN_IF_ERROR(step_ram_.Resize(BytesFor(cues.size(), hits)));
  outcomes_.resize(cues.size());
  const bits::SearchLimits limits{question_.cancelled, max_hits};
  if (!snapshot_.model().Ask(stored(), question_, wanted, limits, cues, outcomes_)) {
    ENGRAM_RETURN_IF_ERROR(task_.CheckWanted());
    return false;
  }
  KeepOnlyOutcomes();
  return true;
}

// The caller may be slow to take the outcomes, and the search's own RAM is free by now.
void Query::KeepOnlyOutcomes() {
  const size_t patterns = 2 * 8 * snapshot_.items().layout().row_words();
  size_t bytes = 0;
  for (Outcome& outcome : outcomes_) {
    if (outcome.matches.size() > kUsualHitsPerCue) outcome.matches.shrink_to_fit();
    bytes += sizeof(outcome) + patterns + outcome.matches.capacity() * sizeof(bits::Hit);
    for (const Step& step : outcome.output.trace) {
      bytes += sizeof(step) + patterns + bits::BytesOf(step.net_inputs);
    }
  }
  step_ram_.Shrink(bytes);
}

Verdict Query::VerdictOf(const Outcome& outcome) const {
  if (outcome.spurious) return Verdict::kSpurious;
  if (outcome.matches.empty()) return Verdict::kNoMatch;
  if (outcome.tied) return Verdict::kAmbiguous;
  return has_radius_ || outcome.matches.front().distance == 0 ? Verdict::kMatch : Verdict::kNearest;
}

}  // namespace engram::engine
