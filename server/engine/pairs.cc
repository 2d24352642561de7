// The Reader's pairs and groups.

#include <algorithm>
#include <bit>
#include <vector>

#include "engine/query.h"
#include "engine/reader.h"
#include "engram/status.h"
#include "search/groups.h"

namespace engram::engine {
namespace {

// The most RAM for the keys that are cues at one time.
constexpr size_t kCueBytes = size_t{2} << 20;

size_t CountItems(std::span<const bits::TableView> tables) {
  size_t count = 0;
  for (const auto& [table, allowed] : tables) {
    for (size_t w = 0; w < WordsFor(table->size()); ++w)
      count += std::popcount(allowed->words()[w]);
  }
  return count;
}

// Hands over the pairs in which the items at `places` are the younger.
absl::Status PairsOf(const ItemSet& items, Query& query, std::span<const bits::Place> places,
                     absl::FunctionRef<absl::Status(const Pair&)> sink,
                     absl::FunctionRef<absl::Status(size_t)> count_done) {
  std::vector<Cue> keys;
  keys.reserve(places.size());
  for (const bits::Place place : places)
    keys.push_back({items.layout().KeyPattern(items[place].row)});
  Pair pair;
  for (size_t at = 0; at < places.size();) {
    ENGRAM_ASSIGN_OR_RETURN(const std::span<const Outcome> outcomes,
                            query.Next(std::span(keys).subspan(at), places.subspan(at)));
    for (const Outcome& outcome : outcomes) {
      const bits::Place younger = places[at++];
      if (outcome.matches.empty()) continue;
      items[younger].details.CopyId(pair.b);
      for (bool more = true; more;) {
        for (const bits::Hit& hit : outcome.matches) {
          MatchView(items, query, hit).CopyTo(pair);
          ENGRAM_RETURN_IF_ERROR(sink(pair));
        }
        ENGRAM_ASSIGN_OR_RETURN(more, query.NextMatches());
      }
    }
    ENGRAM_RETURN_IF_ERROR(count_done(outcomes.size()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Reader::Pairs(const QueryOptions& options,
                           absl::FunctionRef<absl::Status(const Pair&)> sink,
                           ProgressSink progress) const {
  ENGRAM_ASSIGN_OR_RETURN(Query query,
                          Query::Prepare(*snapshot_, QueryCall::kPairs, options, task_));
  const ItemSet& items = snapshot_->items();
  const std::span<const bits::TableView> counted = query.stored().tagged;
  const size_t total = CountItems(counted);
  ENGRAM_RETURN_IF_ERROR(progress(0, total));
  Claim ram(task_);
  ENGRAM_RETURN_IF_ERROR(ram.Resize(kCueBytes));
  const size_t cue_bytes = sizeof(Cue) + sizeof(bits::Place) + 8 * items.layout().row_words();
  const size_t most =
      std::min(kCueBytes / cue_bytes,
               bits::CuesBetweenReports(items.layout(), items.size(), query.wanted()));

  size_t done = 0;
  const auto count_done = [&](size_t count) { return progress(done += count, total); };
  std::vector<bits::Place> places;
  absl::Status status;
  items.ForEach(0, [&](bits::Place place) {
    if (!counted[place.table].allowed->contains(place.slot)) return true;
    places.push_back(place);
    if (places.size() < std::min(most, total - done)) return true;
    status = PairsOf(items, query, places, sink, count_done);
    places.clear();
    return status.ok();
  });
  return status;
}

absl::Status Reader::Groups(const QueryOptions& options, GroupSink sink,
                            ProgressSink progress) const {
  ENGRAM_ASSIGN_OR_RETURN(const Query query,
                          Query::Prepare(*snapshot_, QueryCall::kGroups, options, task_));
  const ItemSet& items = snapshot_->items();
  const std::span<const bits::TableView> counted = query.stored().tagged;
  const size_t total = CountItems(counted);
  ENGRAM_RETURN_IF_ERROR(progress(0, total));
  size_t slots = 0;
  for (const bits::TableView& view : counted) slots += view.table->size();
  const size_t step_bytes = task_.budget().step_bytes();
  Claim ram(task_);
  ENGRAM_RETURN_IF_ERROR(ram.Resize(bits::GroupBytes(slots) + step_bytes));

  absl::Status status;
  const auto report = [&](double share) {
    status = progress(static_cast<size_t>(share * static_cast<double>(total)), total);
    return status.ok();
  };
  const std::optional<bits::Groups> groups = bits::FindGroups(
      items.layout(), counted, query.wanted(), {step_bytes, task_.cancelled(), report});
  if (!groups) return status.ok() ? task_.CheckWanted() : status;
  ram.Shrink(bits::BytesOf(groups->members) + bits::BytesOf(groups->sizes));

  ENGRAM_RETURN_IF_ERROR(progress(total, total));
  std::string id;
  const bits::Place* member = groups->members.data();
  for (const uint32_t size : groups->sizes) {
    ENGRAM_RETURN_IF_ERROR(sink.begin(size));
    for (uint32_t i = 0; i < size; ++i) {
      items[*member++].details.CopyId(id);
      ENGRAM_RETURN_IF_ERROR(sink.add(id));
    }
  }
  return absl::OkStatus();
}

}  // namespace engram::engine
