#include "networks/willshaw/link_synapses.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "networks/kernels/overlaps.h"
#include "networks/kernels/row_sum.h"

namespace engram::networks {
namespace {

using bits::kSliceWords;

// The most starting points that one step tries.
constexpr size_t kSeeds = 16;

// A set of units, padded as a row of Links is.
using Units = absl::InlinedVector<uint64_t, 32>;

Units UnitsOf(std::span<const uint64_t> words) {
  Units units(bits::PaddedWords(words.size() * 64));
  std::ranges::copy(words, units.begin());
  return units;
}

void Activate(const Units& units, CueStep& job) {
  State output = job.output;
  bool changed = false;
  for (size_t w = 0; w < output.words(); ++w) {
    changed |= output.Settle(w, {units[w], ~units[w]}, Tie::kLow);
  }
  job.changed = changed;
}

// The search for a fully linked set of units around one cue.
class CliqueSearch {
 public:
  CliqueSearch(const Links& links, const CueStep& job, const Rule& rule)
      : links_(links), rule_(rule), state_(job.output), cue_(UnitsOf(job.cue->key.ones())) {}

  Units First() const {
    Units core = cue_;
    Prune(core);
    return Grown(core);
  }

  // Lets each unit of the cue that `active` left out push aside the units that it has no link to.
  Units Better(const Units& active) const {
    Units best = active;
    std::pair<int64_t, uint32_t> best_merit = Merit(best);
    Units left_out = cue_;
    for (size_t w = 0; w < cue_.size(); ++w) left_out[w] &= ~active[w];
    size_t tried = 0;
    ForEachOne(left_out, [&](size_t unit) {
      if (tried == kSeeds || !TestBit(links_[unit], unit)) return;
      Units core = cue_;
      for (size_t w = 0; w < core.size(); ++w) core[w] &= active[w] & links_[unit][w];
      core[unit / 64] |= uint64_t{1} << (unit % 64);
      if (Kept(core) < best_merit.first || rule_.cancelled()) return;
      ++tried;
      Units grown = Grown(core);
      if (Merit(grown) <= best_merit) return;
      best = std::move(grown);
      best_merit = Merit(best);
    });
    return best;
  }

 private:
  int64_t Kept(const Units& units) const {
    return -int64_t{bits::CountOnesOutside(cue_, units.data())};
  }

  // How much of the cue a set keeps, and then its size.
  std::pair<int64_t, uint32_t> Merit(const Units& units) const {
    return {Kept(units), bits::CountOnes(units)};
  }

  // The classical rule, less the units clamped at 0, then pruned and trimmed.
  Units Grown(const Units& core) const {
    Units units(core.size());
    if (!bits::IntersectRows(links_.table(), core, units.size(), units.data())) return core;
    for (size_t w = 0; w < state_.words(); ++w) units[w] &= state_.free[w] | cue_[w];
    if (units == core) return units;
    Prune(units);
    Trim(units);
    return units;
  }

  // A set that is larger than any stored pattern holds units by chance. Of those that are not in
  // the cue, the ones with most links go.
  void Trim(Units& units) const {
    const uint32_t size = bits::CountOnes(units);
    if (size <= links_.most_activity()) return;
    std::vector<std::pair<uint32_t, uint32_t>> added;
    ForEachOne(units, [&](uint32_t unit) {
      if (!TestBit(cue_.data(), unit)) added.emplace_back(links_.degree(unit), unit);
    });
    std::ranges::sort(added, std::greater());
    added.resize(std::min<size_t>(added.size(), size - links_.most_activity()));
    for (const auto& [degree, unit] : added) units[unit / 64] ^= uint64_t{1} << (unit % 64);
  }

  // Drops the unit that lacks most links until none lacks any. Of equals it drops the one with most
  // links in the whole matrix, which is the likeliest to be here by chance; then the last.
  void Prune(Units& units) const {
    // What it lacks, its degree and its index, in one number that sorts as they do.
    constexpr int kLacks = 40;
    absl::FixedArray<uint64_t, 64> suspects(bits::CountOnes(units));
    size_t count = 0;
    ForEachOne(units, [&](size_t unit) { suspects[count++] = unit; });
    uint64_t worst = 0;
    for (uint64_t& suspect : suspects) {
      suspect |= uint64_t{bits::CountOnesOutside(units, links_[suspect])} << kLacks |
                 uint64_t{links_.degree(suspect)} << 16;
      worst = std::max(worst, suspect);
    }
    while (worst >> kLacks != 0 && (count < 1024 || !rule_.cancelled())) {
      const uint16_t dropped = worst;
      const uint64_t* linked = links_[dropped];
      units[dropped / 64] &= ~(uint64_t{1} << (dropped % 64));
      worst = 0;
      for (const uint64_t before : std::span(suspects.data(), std::exchange(count, 0))) {
        const uint16_t unit = before;
        const uint64_t suspect = before - (uint64_t{!TestBit(linked, unit)} << kLacks);
        const bool remains = (unit != dropped) & (suspect >> kLacks != 0);
        suspects[count] = suspect;
        count += remains;
        worst = std::max(worst, remains ? suspect : 0);
      }
    }
  }

  const Links& links_;
  const Rule& rule_;
  const State& state_;
  const Units cue_;
};

// The search for the largest core of the active units from which the classical rule fires as many
// units as a stored pattern has. A wrong 1 in the core would silence most of them.
class CoreSearch {
 public:
  CoreSearch(const Links& links, const Links& reverse, const Rule& rule)
      : links_(links),
        reverse_(reverse),
        rule_(rule),
        wanted_(links.least_activity()),
        planes_(bits::PaddedWords(links.outputs()) / kSliceWords) {}

  // What that core fires, or nothing if there is none.
  Units Fired(const State& input, const State& output) {
    allowed_ = UnitsOf({output.free, output.words()});
    for (size_t w = 0; w < output.words(); ++w) allowed_[w] |= output.ones[w];
    const Units active = UnitsOf({input.ones, input.words()});
    Units best(allowed_.size());
    if (bits::CountOnes(active) == 0) return best;
    if (Units fired = Classical(active); bits::CountOnes(fired) >= wanted_) return fired;

    uint32_t best_size = 0;
    for (const uint32_t seed : RunnersUp(active, kSeeds)) {
      // Keep the part of the core that one more unit is linked to, until enough units fire.
      Units core = active;
      for (uint32_t unit = seed; !rule_.cancelled();) {
        for (size_t w = 0; w < core.size(); ++w) core[w] &= reverse_[unit][w];
        const uint32_t size = bits::CountOnes(core);
        if (size <= best_size) break;
        if (Units fired = Classical(core); bits::CountOnes(fired) >= wanted_) {
          best = std::move(fired);
          best_size = size;
        }
        if (size <= best_size + 1) break;
        const List next = RunnersUp(core, 1);
        if (next.empty()) break;
        unit = next[0];
      }
    }
    return best;
  }

 private:
  using List = absl::InlinedVector<uint32_t, 32>;

  Units Classical(const Units& core) const {
    Units fired(allowed_.size());
    bits::IntersectRows(links_.table(), core, fired.size(), fired.data());
    for (size_t w = 0; w < fired.size(); ++w) fired[w] &= allowed_[w];
    return fired;
  }

  // Up to `count` units that `core` reaches but does not fire: those with the greatest sums and, of
  // equals, with the fewest links in the whole matrix.
  List RunnersUp(const Units& core, size_t count) {
    sum_.Select(core);
    sum_.Sum(links_.table(), 0, planes_);
    List list;
    Units left = allowed_;
    Units level(left.size());
    for (int64_t sum = sum_.total(); sum > 0 && list.size() < count; --sum) {
      for (size_t block = 0; block < planes_.size(); ++block) {
        bits::BlockSigns signs;
        planes_[block].Compare(4 * (sum - 1), signs);
        std::ranges::copy(signs.above, &level[block * kSliceWords]);
      }
      for (size_t w = 0; w < left.size(); ++w) left[w] ^= level[w] &= left[w];
      if (sum == sum_.total()) continue;
      const size_t start = list.size();
      ForEachOne(level, [&](uint32_t unit) { list.push_back(unit); });
      std::ranges::sort(list.begin() + start, list.end(), {},
                        [&](uint32_t unit) { return std::pair(reverse_.degree(unit), unit); });
    }
    list.resize(std::min(count, list.size()));
    return list;
  }

  const Links& links_;
  const Links& reverse_;
  const Rule& rule_;
  const uint32_t wanted_;
  Units allowed_;  // all output units but those clamped at 0
  bits::RowSum sum_;
  bits::Buffer<bits::Planes> planes_;
};

}  // namespace

void LinkSynapses::Fire(std::span<CueStep* const> jobs, const Rule& rule) const {
  CoreSearch search(links_, reverse_, rule);
  for (CueStep* job : jobs) {
    const State& output = job->output;
    Units firing = search.Fired(job->input, output);
    // The 1s of the cue's other side take part in the first echo.
    for (size_t w = 0; job->steps == 0 && w < output.words(); ++w) firing[w] |= output.ones[w];
    Activate(firing, *job);
  }
}

void LinkSynapses::Sweep(std::span<CueStep* const> jobs, const Rule& rule) const {
  for (CueStep* job : jobs) {
    const CliqueSearch search(links_, *job, rule);
    Activate(job->steps == 0 ? search.First()
                             : search.Better(UnitsOf({job->output.ones, job->output.words()})),
             *job);
  }
}

std::vector<double> LinkSynapses::NetInputs(const State& input, double /*diagonal*/) const {
  bits::RowSum sum;
  sum.Select({input.ones, input.words()});
  return sum.Values(links_.table(), links_.outputs(), 0, 0);
}

std::vector<double> LinkSynapses::Weights(uint32_t input) const {
  std::vector<double> row(links_.outputs());
  for (size_t j = 0; j < row.size(); ++j) row[j] = TestBit(links_[input], j);
  return row;
}

}  // namespace engram::networks
