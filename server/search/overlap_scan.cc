#include "search/overlap_scan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <numeric>

#include "search/scan/misses.h"

namespace engram::bits {
namespace {

constexpr int32_t kLikeWeight = 1;  // weights that differ by no more than this are alike
constexpr size_t kCachedBytes = size_t{192} << 10;  // of slices that stay in a core's own cache

void ForEachOne(const Layout& layout, const CueRow& cue, const auto& visit) {
  for (size_t w = 0; w < layout.key_words(); ++w) {
    for (uint64_t set = cue.ones()[w]; set != 0; set &= set - 1) {
      visit(w * 64 + std::countr_zero(set));
    }
  }
}

// Opens those of the first `count` blocks in which some key's weight lets it share enough.
void Open(const Slices& slices, const OverlapCue& cue, size_t count, Visit visit,
          Stretch& stretch) {
  const int32_t ones = cue.ones();
  size_t open = 0;
  for (size_t b = 0; b < count; ++b) {
    const auto [least, most] = slices.weights(stretch.first + b);
    const int32_t needed = cue.Needed(least);
    const bool is_like = (least <= ones + kLikeWeight) & (most >= ones - kLikeWeight);
    const bool visited = visit == Visit::kAll || is_like == (visit == Visit::kLikeWeights);
    stretch.allowances[b] = ones - needed;
    stretch.open[open] = b;
    open += visited & (needed <= std::min(ones, most));
  }
  stretch.open_count = open;
}

// Hands over the items of a block that are not out.
void Report(const TableView& view, const OverlapCue& cue, Stretch& stretch, size_t b,
            const auto& sink) {
  const Slices& slices = *view.table->slices();
  const uint64_t* in = stretch.tally(b);
  const uint64_t* digits = in + kSliceWords;
  const int32_t lightest = slices.weights(stretch.first + b).least;
  const int32_t counted_from = cue.ones() - static_cast<int32_t>(stretch.allowances[b]);
  const auto sharing = [&](size_t w, int32_t least) {
    return AtLeast(digits + w, stretch.planes, least - counted_from);
  };
  // What the sink has been given since the count began may have raised the need.
  int32_t needed = cue.Needed(lightest);
  uint32_t words = 0;
  for (size_t w = 0; w < kSliceWords; ++w) words |= (in[w] != 0 ? 1 : 0) << w;
  for (; words != 0; words &= words - 1) {
    const size_t w = std::countr_zero(words);
    for (uint64_t set = needed > counted_from ? in[w] & sharing(w, needed) : in[w]; set != 0;) {
      const size_t item = w * 64 + std::countr_zero(set);
      set &= set - 1;
      const size_t position = (stretch.first + b) * kBlockItems + item;
      if (position >= slices.size()) return;
      const uint32_t slot = slices.SlotAt(position);
      if (slot >= cue.slots || !view.allowed->contains(slot)) continue;
      const Overlap overlap{slot, slices.WeightAt(position),
                            counted_from + NumberAt(digits, stretch.planes, item)};
      if (const int32_t own = cue.Needed(overlap.weight); overlap.shared < own) {
        // Where weights are mixed, many more are as heavy and share too little as well.
        if (!slices.sorted() && set != 0) {
          set &= slices.LighterThan(overlap.weight, position) | sharing(w, own);
        }
        continue;
      }
      sink(overlap);
      if (const int32_t now = cue.Needed(lightest); now > needed) {
        needed = now;
        set &= sharing(w, needed);
      }
    }
  }
}

// Whether the cues are dense, and between them read each slice many times.
bool ShareSlices(const Slices& slices, std::span<const OverlapCue> cues) {
  size_t ones = 0;
  for (const OverlapCue& cue : cues) ones += cue.ones();
  return ones >= 128 * cues.size() && ones >= 8 * slices.key_bits();
}

// Whether a deletion or a filter has taken all items of the chunks that these blocks are in.
bool NoneAllowed(const TableView& view, size_t begin, size_t end) {
  const Slices& slices = *view.table->slices();
  if (slices.sorted()) begin -= begin % BlocksFor(Slices::kChunkItems);
  const uint64_t* words = view.allowed->words();
  return std::all_of(words + begin * kSliceWords,
                     words + slices.BlocksOf(end * kBlockItems) * kSliceWords, std::logical_not());
}

}  // namespace

OverlapCue::OverlapCue(const Layout& layout, const CueRow& cue, const Slices& slices,
                       size_t slot_count, const LeastShared& least_shared)
    : offsets(OnesIn(cue.ones(), layout.key_words())),
      unknown(static_cast<int32_t>(layout.key_bits - cue.known_key_bits())),
      slots(slot_count),
      blocks(slices.BlocksOf(slot_count)),
      least(least_shared) {
  const std::span<const uint8_t> grades = slices.grades();
  std::array<uint32_t, Slices::kGrades + 1> starts{};
  if (!grades.empty()) {
    ForEachOne(layout, cue, [&](size_t bit) { ++starts[grades[bit] + 1]; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
  }
  ForEachOne(layout, cue, [&](size_t bit) {
    offsets[starts[grades.empty() ? 0 : grades[bit]]++] = bit * slices.slice_stride();
  });
}

void ScanOverlaps(const TableView& view, size_t begin, size_t end, Visit visit,
                  std::span<OverlapCue> cues, OverlapSink sink) {
  const Slices& slices = *view.table->slices();
  Stretch stretch;
  stretch.cached = ShareSlices(slices, cues);
  const size_t fitting = std::max<size_t>(1, kCachedBytes / (slices.key_bits() * kSliceWords * 8));
  const size_t length = std::min(Stretch::kMostBlocks, stretch.cached ? fitting : SIZE_MAX);
  for (stretch.first = begin; stretch.first < end; stretch.first += length) {
    const size_t stop = std::min(end, stretch.first + length);
    if (NoneAllowed(view, stretch.first, stop)) continue;
    for (size_t c = 0; c < cues.size(); ++c) {
      const OverlapCue& cue = cues[c];
      if (cue.blocks <= stretch.first) continue;
      Open(slices, cue, std::min<size_t>(stop, cue.blocks) - stretch.first, visit, stretch);
      if (stretch.open_count == 0) continue;
      CountMisses(slices, cue.offsets, stretch);
      for (size_t i = 0; i < stretch.open_count; ++i) {
        Report(view, cue, stretch, stretch.open[i], [&](const Overlap& found) { sink(c, found); });
      }
    }
  }
}

}  // namespace engram::bits
