#include "engine/query.h"

#include <algorithm>
#include <utility>

#include "engram/status.h"
#include "search/common/parallel.h"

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
  // With no limit, only a perfect match makes a pair.
  const Criterion criterion(snapshot.spec(), options);
  if ((call == QueryCall::kPairs || call == QueryCall::kGroups) && !criterion.has_limit()) {
    if (criterion.has_score()) {
      options.threshold = 1;
    } else {
      options.radius = 0;
    }
  }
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
      wanted_(bits::Wanted::Of(snapshot.spec(), question_.options)),
      has_limit_(Criterion(snapshot.spec(), question_.options).has_limit()),
      most_cues_(bits::Threads() * (question_.options.explain ? 2 : kCuesPerThread)),
      most_hits_(task.budget().step_bytes() / bits::kBytesPerHit),
      selections_ram_(task),
      step_ram_(task) {}

absl::StatusOr<std::span<const Outcome>> Query::Next(std::span<const Cue> cues,
                                                     std::span<const bits::Place> before) {
  const size_t given = wanted_.variants.given;
  paging_.reset();
  for (bool answered = false; !answered;) {
    const size_t count = std::min(most_cues_, cues.size() / given);
    if (count > 1 && BytesFor(count, 0) > task_.budget().step_bytes()) {
      most_cues_ = count / 2;
      continue;
    }
    const size_t max_hits =
        std::min(most_hits_, expects_many_hits_ ? most_hits_ : (count + 16) * kUsualHitsPerCue);
    bits::Wanted wanted = wanted_;
    wanted.before = before;
    ENGRAM_ASSIGN_OR_RETURN(answered, Ask(cues.first(count * given), wanted, max_hits));
    if (answered || !std::exchange(expects_many_hits_, true)) continue;
    most_cues_ = std::max<size_t>(1, count / 8);
    if (count > 1) continue;

    // Each variant keeps a page of its own until they are merged.
    wanted.top = std::min(wanted.top, std::max<size_t>(1, most_hits_ / wanted.variants.count()));
    ENGRAM_RETURN_IF_ERROR(selections_ram_.Resize(2 * SelectionBytes(snapshot_)));
    ENGRAM_ASSIGN_OR_RETURN(answered, Ask(cues.first(given), wanted, bits::Wanted::kAll));
    paging_.emplace(Paging{cues.first(given), wanted, wanted_.top, Selection(stored().tagged)});
  }
  return outcomes_;
}

absl::StatusOr<bool> Query::NextMatches() {
  if (!paging_) return false;
  auto& matches = outcomes_[0].matches;
  bits::Wanted& page = paging_->page;
  paging_->left -= matches.size();
  if (matches.size() < page.top || paging_->left == 0) return false;
  for (const bits::Hit& hit : matches) paging_->unseen.slots[hit.place.table].Erase(hit.place.slot);
  decltype(outcomes_[0].matches)().swap(matches);

  Stored unseen = snapshot_.stored();
  unseen.tagged = paging_->unseen.views;
  networks::Question question = question_;
  question.options.explain = false;
  page.top = std::min(page.top, paging_->left);
  page.ties = false;
  Outcome next;
  const size_t held = step_ram_.bytes();
  ENGRAM_RETURN_IF_ERROR(step_ram_.Grow(BytesFor(1, page.top * page.variants.count())));
  if (!snapshot_.model().Ask(unseen, question, page, {question.cancelled}, paging_->variants,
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
  cues *= wanted_.variants.count();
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
  const size_t count = cues.size() / wanted.variants.given;
  const size_t hits = std::min({count * wanted.variants.count() * most_each, max_hits, most_hits_});
  ENGRAM_RETURN_IF_ERROR(step_ram_.Resize(BytesFor(count, hits)));
  outcomes_.resize(count);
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
  const bits::Hit& best = outcome.matches.front();
  const bool perfect = wanted_.has_score() ? bits::ScoreOf(best.rank) == 1 : best.distance == 0;
  return has_limit_ || perfect ? Verdict::kMatch : Verdict::kNearest;
}

}  // namespace engram::engine
