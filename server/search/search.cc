#include "search/search.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "search/common/parallel.h"
#include "search/scanner.h"

namespace engram::bits {
namespace {

// The share of a scan's cost to bet on the index when it may not be able to finish.
constexpr double kBet = 0.06;
constexpr size_t kHitsPerTask = 4096;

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
        job_{layout, tables, wanted, limits},
        scanner_(job_, cues * wanted.variants.count()) {}

  bool Run(std::span<const Cue> cues, std::span<Found> found) {
    std::mutex mutex;
    std::vector<std::pair<Family, Found*>> unfinished;
    const bool indexed =
        !wanted_.has_score() && std::ranges::any_of(tables_, [](const TableView& view) {
          return view.table->index().has_value();
        });
    const size_t grain = std::max<size_t>(1, 64 / wanted_.variants.count());
    ParallelFor(found.size(), grain, [&](size_t begin, size_t end) {
      if (found.size() > 1 && job_.Stopped()) return;
      for (size_t i = begin; i < end && !job_.overfull(); ++i) {
        Family family = Begin(cues, i);
        if (indexed) UseIndexes(family);
        double left = 0;
        for (const CueSearch& search : family) left += scanner_.Cost(search);
        if (left > Scanner::kTaskCost / 64) {
          const std::lock_guard lock(mutex);
          unfinished.emplace_back(std::move(family), &found[i]);
          continue;
        }
        for (size_t v = 0; left > 0 && v < family.size(); ++v) {
          CueSearch* const alone = &family[v];
          scanner_.ScanPart({&alone, 1}, 0, 1);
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
      scanner_.ScanAll(searches);
    }
    if (job_.stopped || job_.overfull()) return false;
    // Sorting many hits can take longer than finding them.
    ParallelFor(unfinished.size(), unfinished.size() * kHitsPerTask / (job_.hits + 1),
                [&](size_t begin, size_t end) {
                  for (size_t i = begin; i < end; ++i) {
                    *unfinished[i].second = Finish(unfinished[i].first);
                  }
                });
    return true;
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
      double budget = scanner_.Cost(search, t);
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
    if (near.size() >= wanted_.top) {
      search.ranking.Tighten(RankOfDistance(near[wanted_.top - 1].first, UINT32_MAX));
    }
    for (const auto& [distance, slot] : near) {
      if (distance > covered && distance <= radius) job_.Offer(search, distance, 0, {t, slot});
    }
    return true;
  }

  const Layout& layout_;
  std::span<const TableView> tables_;
  const Wanted& wanted_;
  SearchJob job_;
  Scanner scanner_;
};

}  // namespace

bool Search(const Layout& layout, std::span<const TableView> tables, std::span<const Cue> cues,
            const Wanted& wanted, std::span<Found> found, const SearchLimits& limits) {
  return Searcher(layout, tables, found.size(), wanted, limits).Run(cues, found);
}

size_t SearchBytes(const Layout& layout, size_t cues) {
  return cues * (3 * sizeof(Family) + sizeof(Found) + 3 * 8 * layout.row_words()) +
         Scanner::BytesFor(layout, cues);
}

}  // namespace engram::bits
