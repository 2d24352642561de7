#include "search/scanner.h"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <utility>
#include <vector>

#include "search/common/parallel.h"

namespace engram::bits {
namespace {

constexpr double kSliceCost = 0.2;         // adding one slice that is in the nearest cache
constexpr double kFetchedSliceCost = 1.5;  // and fetching it there, which a group of cues shares

// Cues pass over a block together. Over few blocks, small groups keep their own lists in cache.
constexpr size_t kScanGroup = 256;
constexpr size_t kOverlapGroup = 2048;
constexpr size_t kScanGroupPerBlock = 4;
constexpr size_t kScanGroupBytes = size_t{4} << 20;
// Threads that share one cue's scan each rank their own best, which would multiply a long list.
constexpr size_t kLongestSharedRanking = 4096;
// A scan can stop between steps of this many slices at most, which take about a millisecond.
constexpr size_t kStepSlices = size_t{1} << 23;
// With no more allowed items than this for each block, to measure their rows is quicker.
constexpr size_t kFewPerBlock = 2;

// The RAM of one cue's lists of slices, for either kind of scan.
size_t ScanCueBytes(const Layout& layout) {
  return sizeof(ScanCue) + sizeof(uint32_t) * (layout.key_bits + layout.value_bits + 64);
}

// Whether a search has anything left to find in table `t`.
bool IsOpen(CueSearch& search, uint32_t t) {
  search.ranking.Refresh();
  return t <= search.before.table && search.progress[t].covered < search.ranking.BoundFrom({t, 0});
}

}  // namespace

size_t Scanner::BytesFor(const Layout& layout, size_t cues) {
  const size_t scanning = std::min(cues + Threads(), kScanGroup * Threads());
  return std::min(scanning * ScanCueBytes(layout), Threads() * kScanGroupBytes);
}

Scanner::Scanner(SearchJob& job, size_t cues)
    : job_(job),
      by_overlap_(Ranking::GoesByOverlap(job.layout, job.wanted)),
      slice_cost_(kSliceCost + kFetchedSliceCost / static_cast<double>(cues)) {}

double Scanner::BlockCost(const CueSearch& search) const {
  const Ranking& ranking = search.ranking;
  const size_t slices = by_overlap_
                            ? OverlapSlicesPerBlock(ranking.cue_ones(), ranking.least_shared())
                            : SlicesPerBlock(job_.layout, search.cue, ranking.bound());
  return 8 + slice_cost_ * static_cast<double>(slices);
}

double Scanner::Cost(const CueSearch& search, uint32_t t) const {
  return static_cast<double>(BlocksFor(search.SlotsIn(t, *job_.tables[t].table))) *
         BlockCost(search);
}

double Scanner::Cost(const CueSearch& search) const {
  size_t blocks = 0;
  for (uint32_t t = 0; t < job_.tables.size(); ++t) {
    if (search.progress[t].covered >= search.ranking.bound()) continue;
    blocks += BlocksFor(search.SlotsIn(t, *job_.tables[t].table));
  }
  return blocks == 0 ? 0 : static_cast<double>(blocks) * BlockCost(search);
}

size_t Scanner::GroupSize(std::span<CueSearch* const> searches) const {
  size_t blocks = 0;
  for (const TableView& view : job_.tables) blocks += BlocksFor(view.table->size());
  const size_t cue_bytes = ScanCueBytes(job_.layout);
  size_t most = std::min(kScanGroup, kScanGroupBytes / cue_bytes);
  if (by_overlap_) {
    // It takes more sparse cues to read a slice twice, and more of them fit in the same RAM.
    uint32_t ones = 0;
    for (const CueSearch* search : searches) ones = std::max(ones, search->ranking.cue_ones());
    most = std::min<size_t>(kOverlapGroup, most * cue_bytes / OverlapCue::BytesFor(ones));
  }
  return std::min(most, kScanGroupPerBlock * blocks);
}

// The tasks are groups of cues and, if those are too few, parts of tables.
void Scanner::ScanAll(std::span<CueSearch* const> searches) {
  double cost = 0;
  for (const CueSearch* search : searches) cost += Cost(*search);
  const size_t tasks = std::min(Threads(), static_cast<size_t>(cost / kTaskCost) + 1);
  const size_t together = GroupSize(searches);
  size_t groups = (searches.size() + together - 1) / together;
  if (searches.size() >= 32 * tasks) groups = (groups + tasks - 1) / tasks * tasks;
  const size_t top = job_.wanted.top;
  const bool may_share = top <= kLongestSharedRanking || top == Wanted::kAll;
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

// Only the blocks that are old enough for some cue are divided.
Scanner::Part Scanner::PartOf(std::span<CueSearch* const> searches, uint32_t t, size_t part,
                              size_t parts) const {
  const Table& table = *job_.tables[t].table;
  size_t slots = 0;
  for (const CueSearch* search : searches) slots = std::max(slots, search->SlotsIn(t, table));
  const size_t blocks = table.slices() ? table.slices()->BlocksOf(slots) : BlocksFor(slots);
  return {t, blocks * part / parts, blocks * (part + 1) / parts};
}

void Scanner::ScanPart(std::span<CueSearch* const> searches, size_t part, size_t parts) {
  absl::InlinedVector<std::optional<ScanCue>, 1> plans(by_overlap_ ? 0 : searches.size());
  for (uint32_t t = 0; t < job_.tables.size(); ++t) {
    const Part blocks = PartOf(searches, t, part, parts);
    if (blocks.begin == blocks.end) continue;
    if (!job_.tables[t].table->slices()) {
      for (CueSearch* search : searches) {
        if (IsOpen(*search, t)) OfferAll(*search, blocks);
      }
    } else if (by_overlap_ ? !ScanByOverlap(searches, blocks)
                           : !ScanByDistance(searches, {plans.data(), plans.size()}, blocks)) {
      return;
    }
  }
}

bool Scanner::ScanByDistance(std::span<CueSearch* const> searches,
                             std::span<std::optional<ScanCue>> plans, Part part) {
  const uint32_t t = part.t;
  absl::InlinedVector<ScanCue*, 1> cues;
  absl::InlinedVector<CueSearch*, 1> open;
  for (size_t i = 0; i < searches.size(); ++i) {
    CueSearch& search = *searches[i];
    if (!IsOpen(search, t)) continue;
    // The nearest items of a block are its best only if all of them count.
    const size_t top = job_.wanted.before.empty() ? job_.wanted.top : 0;
    if (!plans[i]) plans[i].emplace(job_.layout, search.cue, top);
    plans[i]->SetBound(search.ranking.BoundFrom({t, 0}));
    cues.push_back(&*plans[i]);
    open.push_back(&search);
  }
  if (cues.empty()) return true;
  const auto sink = [&](size_t c, std::span<const uint32_t> slots) {
    OfferRows(*open[c], t, slots);
    cues[c]->SetBound(open[c]->ranking.BoundFrom({t, slots.back() + 1}));
  };
  const TableView& view = job_.tables[t];
  const Slices& slices = *view.table->slices();
  const size_t step = kStepSlices / (cues.size() * slices.map().count) + 1;
  for (size_t b = part.begin; b < part.end; b += step) {
    if ((b != part.begin || cues.size() > 1) && job_.Stopped()) return false;
    if (std::ranges::all_of(cues, [](const ScanCue* cue) { return cue->bound < 0; })) break;
    Scan(slices, view.allowed->words(), b, std::min(part.end, b + step), cues, sink);
  }
  return true;
}

bool Scanner::ScanByOverlap(std::span<CueSearch* const> searches, Part part) {
  const uint32_t t = part.t;
  const TableView& view = job_.tables[t];
  const Slices& slices = *view.table->slices();
  const bool few = view.allowed->HasAtMost(kFewPerBlock * slices.blocks());
  std::vector<OverlapCue> cues;
  cues.reserve(searches.size());
  absl::InlinedVector<CueSearch*, 1> open;
  size_t ones = 0;
  for (CueSearch* search : searches) {
    if (!IsOpen(*search, t)) continue;
    if (few || search->ranking.cue_ones() == 0) {
      if (searches.size() > 1 && job_.Stopped()) return false;
      OfferAll(*search, part);
      continue;
    }
    cues.emplace_back(job_.layout, search->cue, slices, search->SlotsIn(t, *view.table),
                      search->ranking.least_shared());
    open.push_back(search);
    ones += search->ranking.cue_ones();
  }
  if (cues.empty()) return true;
  const auto sink = [&](size_t c, const Overlap& overlap) {
    Ranking& ranking = open[c]->ranking;
    const Rank limit = ranking.limit();
    OfferOverlap(*open[c], t, overlap);
    if (ranking.limit() != limit || ranking.bound() < 0) cues[c].least = ranking.least_shared();
  };
  const size_t step = std::bit_floor(kStepSlices / ones + 1);
  const auto sweep = [&](Visit visit) {
    for (size_t b = part.begin; b < part.end; b += step) {
      if ((b != part.begin || cues.size() > 1) && job_.Stopped()) return false;
      ScanOverlaps(view, b, std::min(part.end, b + step), visit, cues, sink);
    }
    return true;
  };
  if (job_.wanted.top == Wanted::kAll || !slices.sorted()) return sweep(Visit::kAll);
  return sweep(Visit::kLikeWeights) && sweep(Visit::kOtherWeights);
}

// The scan's counts are all there is to know of a whole key with no value, so its row is not read.
void Scanner::OfferOverlap(CueSearch& search, uint32_t t, const Overlap& overlap) {
  if (search.cue.known_key_bits() != job_.layout.key_bits || search.cue.known_value_bits() != 0) {
    return OfferRows(search, t, {&overlap.slot, 1});
  }
  Ranking& ranking = search.ranking;
  ranking.Refresh();
  const auto distance =
      static_cast<int32_t>(ranking.cue_ones()) + overlap.weight - 2 * overlap.shared;
  job_.Offer(search, distance, overlap.shared, {t, overlap.slot});
  if (job_.overfull()) ranking.Close();
}

// Takes the allowed slots that have the numbers of the part's positions.
void Scanner::OfferAll(CueSearch& search, Part part) {
  const uint64_t* allowed = job_.tables[part.t].allowed->words();
  std::array<uint32_t, kBlockItems> slots;
  size_t count = 0;
  for (size_t w = part.begin * kSliceWords; w < part.end * kSliceWords; ++w) {
    for (uint64_t set = allowed[w]; set != 0; set &= set - 1) {
      slots[count++] = w * 64 + std::countr_zero(set);
    }
    if (count + 64 <= slots.size()) continue;
    OfferRows(search, part.t, {slots.data(), std::exchange(count, 0)});
  }
  OfferRows(search, part.t, {slots.data(), count});
}

// Takes at most a block's worth of slots, in order.
void Scanner::OfferRows(CueSearch& search, uint32_t t, std::span<const uint32_t> slots) {
  while (!slots.empty() && Place{t, slots.back()} >= search.before) {
    slots = slots.first(slots.size() - 1);
  }
  search.ranking.Refresh();
  const Table& table = *job_.tables[t].table;
  std::array<int32_t, kBlockItems> distances;
  Distances(job_.layout, search.cue, table.row(0), slots, distances.data());
  for (size_t i = 0; i < slots.size(); ++i) {
    if (distances[i] <= search.progress[t].covered || distances[i] > search.ranking.bound())
      continue;
    const uint32_t shared =
        job_.wanted.has_score() ? CountShared(job_.layout, search.cue, table.row(slots[i])) : 0;
    job_.Offer(search, distances[i], shared, {t, slots[i]});
  }
  if (job_.overfull()) search.ranking.Close();
}

}  // namespace engram::bits
