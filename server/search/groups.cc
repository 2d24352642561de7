// A group of n items can have n * n / 2 pairs, but n - 1 of them are enough to join it. So
// identical keys are joined without a search, and a search asks for only a few matches. A cue that
// gets that many is asked again later, with the items of its own group left out. Where the indexes
// allow, their buckets are joined instead, which is much quicker than a search for each item.

#include "search/groups.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/hash/hash.h"
#include "search/common/parallel.h"
#include "search/search.h"

namespace engram::bits {
namespace {

// The position of an item among the slots of all tables, so that the older has the lower.
using Number = uint32_t;
constexpr Number kNone = UINT32_MAX;

constexpr size_t kFirstMatches = 32;
constexpr size_t kCuesWorthNarrowing = 256;
// With a greater radius for each substring, a join reads so many buckets that a scan is quicker.
constexpr int32_t kJoinedAllowance = 3;

// A union-find forest, in which the root of each set is its oldest item.
class Sets {
 public:
  explicit Sets(size_t count) : parents_(count), next_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
    std::iota(next_.begin(), next_.end(), 0);
  }

  Number Root(Number item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }

  void Join(Number a, Number b) {
    a = Root(a);
    b = Root(b);
    if (a == b) return;
    parents_[std::max(a, b)] = std::min(a, b);
    std::swap(next_[a], next_[b]);
  }

  // Another item of its set. They form a ring.
  Number Next(Number item) const { return next_[item]; }

 private:
  Buffer<Number> parents_;
  Buffer<Number> next_;
};

std::vector<Number> FirstNumbers(std::span<const TableView> tables) {
  std::vector<Number> firsts{0};
  for (const TableView& view : tables) firsts.push_back(firsts.back() + view.table->size());
  return firsts;
}

class Grouper {
 public:
  Grouper(const Layout& layout, std::span<const TableView> tables, const Wanted& wanted,
          const GroupLimits& limits)
      : layout_(layout),
        wanted_(wanted),
        limits_(limits),
        firsts_(FirstNumbers(tables)),
        sets_(firsts_.back()) {
    targets_.reserve(tables.size());
    for (const auto& [table, allowed] : tables) {
      views_.push_back({table, &targets_.emplace_back(*allowed)});
    }
    wanted_.top = kFirstMatches;
    wanted_.ties = false;
    wanted_.blank_cue_matches = false;
    wanted_.any_will_do = true;
  }

  std::optional<Groups> Run() {
    Buffer<Number> cues = JoinIdentical();
    total_ = static_cast<double>(cues.size());
    const uint32_t joined = JoinableTables();
    const auto rest = std::ranges::lower_bound(cues, firsts_[joined]);
    Buffer<Number> crowded;
    if (!JoinIndexes(joined, rest - cues.begin()) || !Ask({rest, cues.end()}, views_, crowded)) {
      return std::nullopt;
    }
    while (!crowded.empty()) {
      cues = std::exchange(crowded, {});
      if (BytesToAsk(1) * 2 <= limits_.step_bytes) wanted_.top *= 2;
      if (!AskAgain(cues, crowded)) return std::nullopt;
    }
    return List();
  }

 private:
  Number NumberOf(Place place) const { return firsts_[place.table] + place.slot; }
  Place PlaceOf(Number item) const {
    const uint32_t table = std::ranges::upper_bound(firsts_, item) - firsts_.begin() - 1;
    return {table, item - firsts_[table]};
  }
  Row RowOf(Place place) const { return views_[place.table].table->row(place.slot); }

  // A key's 1s, and the mask of its known bits if it has one.
  std::pair<std::string_view, std::string_view> KeyOf(Row row) const {
    const size_t bytes = 8 * layout_.key_words();
    return {{reinterpret_cast<const char*>(row), bytes},
            {reinterpret_cast<const char*>(layout_.known(row)), layout_.unknown ? bytes : 0}};
  }

  // A key with no known bit, or with no 1 where there is a score, matches nothing as a cue. Any
  // other matches at least itself.
  bool IsCue(Row row) const {
    if (!layout_.unknown && !wanted_.has_score()) return true;
    const uint64_t* words = layout_.unknown ? layout_.known(row) : row;
    return std::any_of(words, words + layout_.key_words(), std::identity());
  }

  // Of the items that have one key, the oldest stays a target and the youngest becomes the cue, so
  // that between them they are in every pair that any of them is in. Returns the cues in order.
  Buffer<Number> JoinIdentical() {
    Buffer<Number> youngest(std::bit_ceil(size_t{firsts_.back()} * 3 / 2 + 1), kNone);
    const size_t mask = youngest.size() - 1;
    SlotSet is_cue(firsts_.back(), false);
    for (Place place; place.table < views_.size(); ++place.table) {
      for (place.slot = 0; place.slot < views_[place.table].table->size(); ++place.slot) {
        if (!targets_[place.table].contains(place.slot) || !IsCue(RowOf(place))) continue;
        const auto key = KeyOf(RowOf(place));
        size_t cell = absl::HashOf(key) & mask;
        while (youngest[cell] != kNone && KeyOf(RowOf(PlaceOf(youngest[cell]))) != key) {
          cell = (cell + 1) & mask;
        }
        const Number twin = std::exchange(youngest[cell], NumberOf(place));
        is_cue.Insert(NumberOf(place));
        if (twin == kNone) continue;
        sets_.Join(twin, NumberOf(place));
        is_cue.Erase(twin);
        targets_[place.table].Erase(place.slot);
      }
    }
    Buffer<Number>().swap(youngest);
    Buffer<Number> cues;
    cues.reserve(firsts_.back());
    for (Number item = 0; item < firsts_.back(); ++item) {
      if (is_cue.contains(item)) cues.push_back(item);
    }
    return cues;
  }

  // How many tables, from the oldest, have indexes that are worth joining.
  uint32_t JoinableTables() const {
    if (wanted_.has_score() || wanted_.variants.shifts != 0) return 0;
    uint32_t count = 0;
    for (; count < views_.size(); ++count) {
      const std::optional<SubstringIndex>& index = views_[count].table->index();
      if (!index || wanted_.radius >= kJoinedAllowance * static_cast<int32_t>(index->tables()) ||
          !index->JoinsWith(*views_[0].table->index())) {
        break;
      }
    }
    return count;
  }

  // Joins the pairs among the first `count` tables, which hold that many cues.
  bool JoinIndexes(uint32_t count, size_t cues) {
    const size_t joins = size_t{count} * (count + 1) / 2;
    for (uint32_t young = 0; young < count; ++young) {
      const SubstringIndex& index = *views_[young].table->index();
      for (uint32_t old = 0; old <= young; ++old) {
        const auto sink = [&](std::span<const SubstringIndex::Candidate> candidates) {
          JoinNear(young, old, candidates);
        };
        for (size_t t = 0; t < index.tables(); ++t) {
          index.Join(*views_[old].table->index(), t, wanted_.radius, sink);
          if (!Report(static_cast<double>(cues) / static_cast<double>(joins * index.tables())))
            return false;
        }
      }
    }
    return true;
  }

  // Thread-safe.
  void JoinNear(uint32_t table, uint32_t other,
                std::span<const SubstringIndex::Candidate> candidates) {
    std::vector<std::pair<Row, Row>> rows(candidates.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      rows[i] = {RowOf({table, candidates[i].slot}), RowOf({other, candidates[i].other_slot})};
    }
    std::vector<int32_t> distances(rows.size());
    KeyDistances(layout_, rows, distances.data());
    std::unique_lock lock(mutex_, std::defer_lock);
    for (size_t i = 0; i < rows.size(); ++i) {
      const auto [slot, other_slot] = candidates[i];
      if (distances[i] > wanted_.radius || !targets_[table].contains(slot) ||
          !targets_[other].contains(other_slot)) {
        continue;
      }
      if (!lock) lock.lock();
      sets_.Join(NumberOf({table, slot}), NumberOf({other, other_slot}));
    }
  }

  // Takes note that this many more cues are done. Returns false to give up.
  bool Report(double cues) {
    done_ += cues;
    if (limits_.cancelled && limits_.cancelled()) return false;
    return limits_.report(std::min(1.0, done_ / std::max(1.0, total_)));
  }

  size_t BytesToAsk(size_t cues) const {
    const size_t patterns = cues * wanted_.variants.count();
    return SearchBytes(layout_, patterns) + patterns * wanted_.top * kBytesPerHit;
  }

  // Joins each of `items` to some of the older targets that it matches, and adds it to `crowded` if
  // there may be more.
  bool Ask(std::span<const Number> items, std::span<const TableView> targets,
           Buffer<Number>& crowded) {
    size_t most = CuesBetweenReports(layout_, firsts_.back(), wanted_);
    while (most > 1 && BytesToAsk(most) > limits_.step_bytes) most /= 2;
    std::vector<Cue> cues;
    std::vector<Place> places;
    for (size_t count = 0; !items.empty(); items = items.subspan(count)) {
      count = std::min(most, items.size());
      cues.resize(count);
      places.resize(count);
      for (size_t i = 0; i < count; ++i) {
        places[i] = PlaceOf(items[i]);
        cues[i].key = layout_.KeyPattern(RowOf(places[i]));
      }
      wanted_.before = places;
      std::vector<Found> found(count);
      if (!Search(layout_, targets, cues, wanted_, found, {limits_.cancelled})) return false;
      const size_t were_crowded = crowded.size();
      for (size_t i = 0; i < count; ++i) {
        for (const Hit& hit : found[i].hits) sets_.Join(items[i], NumberOf(hit.place));
        if (found[i].hits.size() == wanted_.top) crowded.push_back(items[i]);
      }
      if (!Report(static_cast<double>(count - (crowded.size() - were_crowded)))) return false;
    }
    return true;
  }

  // Asks the cues of each set for matches outside it.
  bool AskAgain(Buffer<Number>& cues, Buffer<Number>& crowded) {
    std::sort(cues.begin(), cues.end(), [this](Number a, Number b) {
      return std::pair(sets_.Root(a), a) < std::pair(sets_.Root(b), b);
    });
    Buffer<Number> hidden;
    for (auto begin = cues.begin(); begin != cues.end();) {
      const Number root = sets_.Root(*begin);
      const auto end =
          std::find_if(begin, cues.end(), [&](Number cue) { return sets_.Root(cue) != root; });
      hidden.clear();
      Number member = root;
      do {
        const Place place = PlaceOf(member);
        if (targets_[place.table].contains(place.slot)) hidden.push_back(member);
        targets_[place.table].Erase(place.slot);
        member = sets_.Next(member);
      } while (member != root);
      if (!AskAround({begin, end}, crowded)) return false;
      for (const Number item : hidden) targets_[PlaceOf(item).table].Insert(PlaceOf(item).slot);
      begin = end;
    }
    return true;
  }

  // What to ask of the key of the first of `items`, so as to find all that any of them matches.
  std::optional<Wanted> Reach(std::span<const Number> items, const CueRow& first) const {
    if (layout_.unknown || wanted_.variants.shifts != 0) return std::nullopt;
    const auto first_ones = static_cast<int32_t>(OnesIn(first.ones(), layout_.key_words()));
    int32_t furthest = 0;
    int32_t least_shared = first_ones;
    for (const Number item : items) {
      const Row row = RowOf(PlaceOf(item));
      const auto ones = static_cast<int32_t>(OnesIn(row, layout_.key_words()));
      const auto shared = static_cast<int32_t>(CountShared(layout_, first, row));
      furthest = std::max(furthest, first_ones + ones - 2 * shared);
      if (!wanted_.has_score()) continue;
      // A match shares so many 1s with this key, of which only a few are not the first key's too.
      const int32_t needed = LeastShared::ForScore(wanted_.measure, ones, wanted_.threshold)(0);
      least_shared = std::min(least_shared, needed - (ones - shared));
    }
    Wanted reach{.top = Wanted::kAll, .ties = false};
    if (!wanted_.has_score()) {
      reach.radius = std::min(wanted_.radius, Wanted::kAnyDistance - furthest) + furthest;
      return reach;
    }
    if (least_shared <= 0) return std::nullopt;
    reach.measure = Measure::kContainment;
    reach.threshold = Score(reach.measure, first_ones, 0, least_shared);
    return reach;
  }

  // The cues of a set are often close together, so that few targets are in reach of any of them.
  // One wider search finds those, and the cues are then asked only about them.
  bool AskAround(std::span<const Number> items, Buffer<Number>& crowded) {
    if (items.size() < kCuesWorthNarrowing) return Ask(items, views_, crowded);
    const Cue first{layout_.KeyPattern(RowOf(PlaceOf(items.front())))};
    const std::optional<Wanted> reach = Reach(items, CueRow(layout_, first));
    Found around;
    if (!reach || !Search(layout_, views_, {&first, 1}, *reach, {&around, 1},
                          {limits_.cancelled, limits_.step_bytes / kBytesPerHit})) {
      return Ask(items, views_, crowded);
    }
    if (around.hits.empty()) return Report(static_cast<double>(items.size()));
    std::vector<SlotSet> slots;
    std::vector<TableView> views;
    slots.reserve(views_.size());
    for (const auto& [table, all] : views_)
      views.push_back({table, &slots.emplace_back(table->size(), false)});
    for (const Hit& hit : around.hits) slots[hit.place.table].Insert(hit.place.slot);
    decltype(around.hits)().swap(around.hits);
    return Ask(items, views, crowded);
  }

  // A counting sort by root.
  Groups List() {
    Buffer<uint32_t> positions(firsts_.back(), 0);
    for (Number item = 0; item < firsts_.back(); ++item) ++positions[sets_.Root(item)];
    Groups groups;
    uint32_t members = 0;
    for (uint32_t& position : positions) {
      const uint32_t size = std::exchange(position, members);
      if (size < 2) continue;
      groups.sizes.push_back(size);
      members += size;
    }
    groups.members.resize(members);
    for (Number item = 0; item < firsts_.back(); ++item) {
      if (sets_.Next(item) != item) groups.members[positions[sets_.Root(item)]++] = PlaceOf(item);
    }
    return groups;
  }

  const Layout& layout_;
  Wanted wanted_;
  const GroupLimits& limits_;
  const std::vector<Number> firsts_;  // of each table; then the end
  Sets sets_;
  std::mutex mutex_;  // guards `sets_` while indexes are joined
  std::vector<SlotSet> targets_;
  std::vector<TableView> views_;  // of `targets_`
  double done_ = 0;               // cues
  double total_ = 0;
};

}  // namespace

std::optional<Groups> FindGroups(const Layout& layout, std::span<const TableView> tables,
                                 const Wanted& wanted, const GroupLimits& limits) {
  return Grouper(layout, tables, wanted, limits).Run();
}

size_t CuesBetweenReports(const Layout& layout, size_t slots, const Wanted& wanted) {
  // One thread scans this many bits in about a second, if it has enough cues to share each fetch.
  constexpr size_t kBitsPerThread = size_t{1} << 40;
  const size_t patterns =
      std::clamp<size_t>(kBitsPerThread / (slots * layout.key_bits + 1), 32, 4096);
  return std::max<size_t>(1, Threads() * patterns / wanted.variants.count());
}

}  // namespace engram::bits
