#include "search/search.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "search/parallel.h"
#include "search/scan.h"

namespace engram::bits {
namespace {

// Costs are in about nanoseconds, like those of the index.
constexpr double kSliceCost = 0.2;         // adding one slice that is in the nearest cache
constexpr double kFetchedSliceCost = 1.5;  // and fetching it there, which a group of cues shares
constexpr double kTaskCost = 40'000;       // less work than this is not worth another thread
// The share of a scan's cost to bet on the index when it may not be able to finish.
constexpr double kBet = 0.06;

// Cues pass over a block together. Over few blocks, small groups keep their own lists in cache.
constexpr size_t kScanGroup = 256;
constexpr size_t kScanGroupPerBlock = 4;
constexpr size_t kScanGroupBytes = size_t{4} << 20;
// Threads that share one cue's scan each rank their own best, which would multiply a long list.
constexpr size_t kLongestSharedRanking = 4096;

// The RAM of one cue's lists of slices.
size_t ScanCueBytes(const Layout& layout) {
  return sizeof(ScanCue) + sizeof(uint32_t) * (layout.key_bits + layout.value_bits + 64);
}

// How far the search for one cue has come in one table.
struct Progress {
  int32_t covered = -1;  // every item within this distance has been offered
  bool index_failed = false;
};

// The search for one variant of a cue.
struct CueSearch {
  CueSearch(const Layout& layout, const Wanted& wanted, const Cue& pattern, uint32_t variant)
      : cue(layout, pattern), ranking(layout, wanted, cue, variant) {}

  // The same search with an empty ranking, for another thread.
  CueSearch Fork() const {
    CueSearch fork = *this;
    fork.ranking.Forget();
    return fork;
  }

  // How many slots of table `t`, from the first, are old enough to count.
  size_t SlotsIn(uint32_t t, const Table& table) const {
    return t < before.table ? table.size() : t == before.table ? before.slot : 0;
  }

  CueRow cue;
  Ranking ranking;
  Place before{.table = UINT32_MAX};
  absl::InlinedVector<Progress, 6> progress;
};

// Those for all variants of a cue.
using Family = absl::InlinedVector<CueSearch, 1>;

Found Finish(Family& family) {
  Ranking& first = family.front().ranking;
  for (size_t v = 1; v < family.size(); ++v) first.Absorb(std::move(family[v].ranking));
  return std::move(first).Finish();
}

class Searcher {
 public:
  Searcher(const Layout& layout, std::span<const TableView> tables, size_t cues,
           const Wanted& wanted, const SearchLimits& limits)
      : layout_(layout),
        tables_(tables),
        wanted_(wanted),
        limits_(limits),
        slice_cost_(kSliceCost +
                    kFetchedSliceCost / static_cast<double>(cues * wanted.variants.count())) {}

  bool Run(std::span<const Cue> cues, std::span<Found> found) {
    std::mutex mutex;
    std::vector<std::pair<Family, Found*>> unfinished;
    const size_t grain = std::max<size_t>(1, 64 / wanted_.variants.count());
    ParallelFor(found.size(), grain, [&](size_t begin, size_t end) {
      if (found.size() > 1 && Stopped()) return;
      for (size_t i = begin; i < end && hits_ <= limits_.max_hits; ++i) {
        Family family = Begin(cues, i);
        UseIndexes(family);
        double left = 0;
        for (const CueSearch& search : family) left += ScanCost(search);
        if (left > kTaskCost / 64) {
          const std::lock_guard lock(mutex);
          unfinished.emplace_back(std::move(family), &found[i]);
          continue;
        }
        for (size_t v = 0; left > 0 && v < family.size(); ++v) {
          CueSearch* const alone = &family[v];
          ScanPart({&alone, 1}, 0, 1);
        }
        found[i] = Finish(family);
      }
    });
    if (!unfinished.empty()) {
      std::vector<CueSearch*> searches;
      searches.reserve(unfinished.size() * wanted_.variants.count());
      for (auto& [family, result] : unfinished) {
        for (CueSearch& search : family) searches.push_back(&search);
      }
      // A group of cues scans as far as its youngest may look.
      if (!wanted_.before.empty()) std::ranges::sort(searches, {}, &CueSearch::before);
      ScanAll(searches);
      for (auto& [family, result] : unfinished) *result = Finish(family);
    }
    return !stopped_ && hits_ <= limits_.max_hits;
  }

 private:
  Family Begin(std::span<const Cue> cues, size_t index) const {
    const Variants& variants = wanted_.variants;
    const std::span<const Cue> given = cues.subspan(index * variants.given, variants.given);
    Family family;
    family.reserve(variants.count());
    for (uint32_t v = 0; v < variants.count(); ++v) {
      CueSearch& search = v < variants.given
                              ? family.emplace_back(layout_, wanted_, given[v], v)
                              : family.emplace_back(layout_, wanted_, variants.Make(given, v), v);
      search.progress.resize(tables_.size());
      if (!wanted_.before.empty()) search.before = wanted_.before[index];
      if (v != 0) family.front().ranking.Link(search.ranking);
    }
    return family;
  }

  bool Stopped() {
    if (hits_ > limits_.max_hits || (limits_.cancelled && limits_.cancelled())) stopped_ = true;
    return stopped_;
  }

  static size_t Blocks(size_t slots) { return (slots + kBlockItems - 1) / kBlockItems; }
  size_t Blocks(const CueSearch& search, uint32_t t) const {
    return Blocks(search.SlotsIn(t, *tables_[t].table));
  }

  double BlockCost(const CueSearch& search) const {
    return 8 + slice_cost_ *
                   static_cast<double>(SlicesPerBlock(layout_, search.cue, search.ranking.bound()));
  }

  // Of the tables that the indexes have left open.
  double ScanCost(const CueSearch& search) const {
    size_t blocks = 0;
    for (uint32_t t = 0; t < tables_.size(); ++t) {
      if (search.progress[t].covered < search.ranking.bound()) blocks += Blocks(search, t);
    }
    return blocks == 0 ? 0 : static_cast<double>(blocks) * BlockCost(search);
  }

  void Offer(CueSearch& search, int32_t distance, Place place) {
    const Table& table = *tables_[place.table].table;
    uint32_t shared = 0;
    if (wanted_.has_score())
      CountShared(layout_, search.cue, table.row(0), {&place.slot, 1}, &shared);
    Ranking& ranking = search.ranking;
    const size_t before = ranking.size();
    ranking.Offer(distance, shared, place, table.row(place.slot));
    if (ranking.size() != before && ranking.size() % 64 == 0) hits_ += 64;
  }

  // Widens the radius round by round over all tables and variants, so that a near item in one of
  // them bounds the search of the others.
  void UseIndexes(Family& family) {
    absl::InlinedVector<std::optional<CueSubstrings>, 1> substrings(family.size());
    bool advanced = true;
    for (int32_t round = 1; advanced; ++round) {
      advanced = false;
      for (size_t v = 0; v < family.size(); ++v) advanced |= Widen(family[v], substrings[v], round);
    }
  }

  // Returns whether any index took the search further.
  bool Widen(CueSearch& search, std::optional<CueSubstrings>& substrings, int32_t round) {
    const auto widest = static_cast<int32_t>(layout_.key_bits + layout_.value_bits);
    const bool whole_radius = wanted_.top == Wanted::kAll || wanted_.any_will_do;
    bool advanced = false;
    search.ranking.Refresh();
    for (uint32_t t = 0; t < tables_.size() && t <= search.before.table; ++t) {
      const Table& table = *tables_[t].table;
      Progress& progress = search.progress[t];
      const int32_t bound = std::min(search.ranking.bound(), widest);
      if (!table.index() || progress.index_failed || progress.covered >= bound) continue;
      if (!substrings) substrings.emplace(layout_, search.cue);
      const int32_t radius =
          whole_radius ? bound : std::min(bound, round * substrings->usable() - 1);
      double budget = static_cast<double>(Blocks(search, t)) * BlockCost(search);
      if (table.index()->Estimate(*substrings, bound) > budget) {
        budget *= kBet;
        if (table.index()->Estimate(*substrings, radius) > budget) continue;
      }
      progress.index_failed = !UseIndex(search, *substrings, t, radius, budget);
      advanced |= !progress.index_failed;
    }
    return advanced;
  }

  bool UseIndex(CueSearch& search, const CueSubstrings& substrings, uint32_t t, int32_t radius,
                double budget) {
    thread_local std::vector<uint32_t> slots;
    thread_local std::vector<int32_t> distances;
    thread_local std::vector<std::pair<int32_t, uint32_t>> near;
    const absl::Cleanup release = [] {
      ReleaseIfLarge(slots);
      ReleaseIfLarge(distances);
      ReleaseIfLarge(near);
    };
    const TableView& view = tables_[t];
    if (!view.table->index()->Search(substrings, radius, budget, slots)) return false;
    const int32_t covered = std::exchange(search.progress[t].covered, radius);
    if (t == search.before.table) {
      std::erase_if(slots, [&](uint32_t slot) { return slot >= search.before.slot; });
    }
    if (slots.empty()) return true;
    distances.resize(slots.size());
    Distances(layout_, search.cue, view.table->row(0), slots, distances.data());
    near.clear();
    for (size_t i = 0; i < slots.size(); ++i) {
      if (distances[i] <= search.ranking.bound() && view.allowed->contains(slots[i])) {
        near.emplace_back(distances[i], slots[i]);
      }
    }
    std::sort(near.begin(), near.end());
    near.erase(std::unique(near.begin(), near.end()), near.end());
    // Items past the radius are offered by a later round or by the scan, but bound the search now.
    if (near.size() >= wanted_.top && !wanted_.has_score()) {
      search.ranking.Tighten(RankOfDistance(near[wanted_.top - 1].first, UINT32_MAX));
    }
    for (const auto& [distance, slot] : near) {
      if (distance > covered && distance <= radius) Offer(search, distance, {t, slot});
    }
    return true;
  }

  // Splits the scan into tasks: by groups of cues and, if those are too few, by parts of tables.
  void ScanAll(std::span<CueSearch* const> searches) {
    double cost = 0;
    for (const CueSearch* search : searches) cost += ScanCost(*search);
    const size_t tasks = std::min(Threads(), static_cast<size_t>(cost / kTaskCost) + 1);
    size_t blocks = 0;
    for (const TableView& view : tables_) blocks += Blocks(view.table->size());
    const size_t together = std::min(
        {kScanGroup, kScanGroupPerBlock * blocks, kScanGroupBytes / ScanCueBytes(layout_)});
    size_t groups = (searches.size() + together - 1) / together;
    if (searches.size() >= 32 * tasks) groups = (groups + tasks - 1) / tasks * tasks;
    const bool may_share = wanted_.top <= kLongestSharedRanking || wanted_.top == Wanted::kAll;
    const size_t parts = may_share ? (tasks + groups - 1) / groups : 1;
    std::mutex mutex;
    ParallelFor(groups * parts, 1, [&](size_t task, size_t /*end*/) {
      const size_t begin = searches.size() * (task / parts) / groups;
      const size_t end = searches.size() * (task / parts + 1) / groups;
      const std::span<CueSearch* const> group = searches.subspan(begin, end - begin);
      if (parts == 1) return ScanPart(group, 0, 1);
      std::vector<CueSearch> forks;
      std::vector<CueSearch*> pointers;
      forks.reserve(group.size());
      pointers.reserve(group.size());
      std::unique_lock lock(mutex);
      for (const CueSearch* search : group) {
        forks.push_back(search->Fork());
        pointers.push_back(&forks.back());
      }
      lock.unlock();
      ScanPart(pointers, task % parts, parts);
      lock.lock();
      for (size_t i = 0; i < group.size(); ++i) group[i]->ranking.Merge(forks[i].ranking);
    });
  }

  // Scans one of `parts` equal parts of each table that a cue has left open.
  void ScanPart(std::span<CueSearch* const> searches, size_t part, size_t parts) {
    absl::InlinedVector<std::optional<ScanCue>, 1> plans(searches.size());
    absl::InlinedVector<ScanCue*, 1> cues;
    absl::InlinedVector<CueSearch*, 1> open;
    for (uint32_t t = 0; t < tables_.size(); ++t) {
      const Table& table = *tables_[t].table;
      size_t blocks = 0;
      for (const CueSearch* search : searches) blocks = std::max(blocks, Blocks(*search, t));
      const size_t begin = blocks * part / parts;
      const size_t end = blocks * (part + 1) / parts;
      cues.clear();
      open.clear();
      for (size_t i = 0; i < searches.size() && begin < end; ++i) {
        CueSearch& search = *searches[i];
        search.ranking.Refresh();
        const int32_t bound = search.ranking.BoundFrom({t, 0});
        if (search.progress[t].covered >= bound || t > search.before.table) continue;
        if (!table.slices()) {
          OfferAll(search, t);
          continue;
        }
        // The nearest items of a block are its best only by Hamming, and if all of them count.
        const bool nearest_will_do = !wanted_.has_score() && wanted_.before.empty();
        if (!plans[i]) plans[i].emplace(layout_, search.cue, nearest_will_do ? wanted_.top : 0);
        plans[i]->SetBound(bound);
        cues.push_back(&*plans[i]);
        open.push_back(&search);
      }
      if (cues.empty()) continue;
      const auto sink = [&](size_t c, std::span<const uint32_t> slots) {
        OfferScanned(*open[c], t, slots);
        cues[c]->SetBound(open[c]->ranking.BoundFrom({t, slots.back() + 1}));
      };
      // Steps of about a millisecond, between which the search can stop.
      const size_t step = (size_t{1} << 23) / (cues.size() * table.slices()->map().count) + 1;
      for (size_t b = begin; b < end; b += step) {
        if ((b != begin || cues.size() > 1) && Stopped()) return;
        if (std::ranges::all_of(cues, [](const ScanCue* cue) { return cue->bound < 0; })) break;
        Scan(*table.slices(), tables_[t].allowed->words(), b, std::min(end, b + step), cues, sink);
      }
    }
  }

  void OfferAll(CueSearch& search, uint32_t t) {
    absl::InlinedVector<uint32_t, 32> slots;
    for (uint32_t slot = 0; slot < tables_[t].table->size(); ++slot) {
      if (tables_[t].allowed->contains(slot)) slots.push_back(slot);
    }
    OfferScanned(search, t, slots);
  }

  // Takes at most a block's worth of slots.
  void OfferScanned(CueSearch& search, uint32_t t, std::span<const uint32_t> slots) {
    while (!slots.empty() && Place{t, slots.back()} >= search.before)
      slots = slots.first(slots.size() - 1);
    search.ranking.Refresh();
    std::array<int32_t, kBlockItems> distances;
    Distances(layout_, search.cue, tables_[t].table->row(0), slots, distances.data());
    for (size_t i = 0; i < slots.size(); ++i) {
      if (distances[i] > search.progress[t].covered && distances[i] <= search.ranking.bound()) {
        Offer(search, distances[i], {t, slots[i]});
      }
    }
    if (hits_ > limits_.max_hits) search.ranking.Close();
  }

  const Layout& layout_;
  std::span<const TableView> tables_;
  const Wanted& wanted_;
  const SearchLimits& limits_;
  double slice_cost_;
  std::atomic<size_t> hits_ = 0;
  std::atomic<bool> stopped_ = false;
};

}  // namespace

bool Search(const Layout& layout, std::span<const TableView> tables, std::span<const Cue> cues,
            const Wanted& wanted, std::span<Found> found, const SearchLimits& limits) {
  return Searcher(layout, tables, found.size(), wanted, limits).Run(cues, found);
}

size_t SearchBytes(const Layout& layout, size_t cues) {
  const size_t scanning = std::min(cues + Threads(), kScanGroup * Threads());
  return cues * (3 * sizeof(Family) + sizeof(Found) + 3 * 8 * layout.row_words()) +
         std::min(scanning * ScanCueBytes(layout), Threads() * kScanGroupBytes);
}

}  // namespace engram::bits
