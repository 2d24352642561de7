#include "models/link_synapses.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "bits/overlaps.h"
#include "bits/row_sum.h"

namespace engram::models {
namespace {

using bits::kSliceWords;

// A set of units, padded as a row of Links is.
using Units = absl::InlinedVector<uint64_t, 32>;

Units UnitsOf(std::span<const uint64_t> words) {
  Units units(bits::PaddedWords(words.size() * 64));
  std::ranges::copy(words, units.begin());
  return units;
}

void Activate(const Units& units, Job& job) {
  for (size_t w = 0; w < job.output.words(); ++w) {
    job.changed |= job.output.Settle(w, {units[w], ~units[w]}, Tie::kLow);
  }
}

// The search for a fully linked set of units around one cue.
class Search {
 public:
  Search(const Links& links, const Job& job, const Rule& rule)
      : links_(links), rule_(rule), state_(job.output), cue_(UnitsOf(job.cue->key.ones())) {}

  Units First() const {
    Units core = cue_;
    Prune(core);
    return Grown(core);
  }

  // Lets each unit of the cue that `active` left out push aside the units that it has no link to.
  Units Better(const Units& active) const {
    Units best = active;
    Units left_out = cue_;
    for (size_t w = 0; w < cue_.size(); ++w) left_out[w] &= ~active[w];
    ForEachOne(left_out, [&](size_t unit) {
      if (!TestBit(links_[unit], unit)) return;
      Units core = cue_;
      for (size_t w = 0; w < core.size(); ++w) core[w] &= active[w] & links_[unit][w];
      core[unit / 64] |= uint64_t{1} << (unit % 64);
      if (Merit(core).first < Merit(best).first || rule_.cancelled()) return;
      Units grown = Grown(core);
      if (Merit(grown) > Merit(best)) best = std::move(grown);
    });
    return best;
  }

 private:
  // How much of the cue a set keeps, and then its size.
  std::pair<int64_t, uint32_t> Merit(const Units& units) const {
    return {-int64_t{bits::CountOnesOutside(cue_, units.data())}, bits::CountOnes(units)};
  }

  // The classical rule, less the units clamped at 0, and then pruned.
  Units Grown(const Units& core) const {
    Units units(core.size());
    if (!bits::IntersectRows(links_.table(), core, units.size(), units.data())) return core;
    for (size_t w = 0; w < state_.words(); ++w) units[w] &= state_.free[w] | cue_[w];
    Prune(units);
    return units;
  }

  // Drops the unit that lacks most links until none lacks any. Of equals it drops the one with most
  // links in the whole matrix, which is the likeliest to be here by chance; then the last.
  void Prune(Units& units) const {
    struct Suspect {
      uint32_t lacks;
      uint32_t degree;
      uint32_t unit;
      auto operator<=>(const Suspect&) const = default;
    };
    absl::InlinedVector<Suspect, 32> suspects;
    ForEachOne(units, [&](uint32_t unit) {
      const uint32_t lacks = bits::CountOnesOutside(units, links_[unit]);
      if (lacks != 0) suspects.push_back({lacks, links_.degree(unit), unit});
    });
    while (!suspects.empty() && (suspects.size() % 1024 != 0 || !rule_.cancelled())) {
      const uint32_t dropped = std::ranges::max_element(suspects)->unit;
      units[dropped / 64] &= ~(uint64_t{1} << (dropped % 64));
      size_t kept = 0;
      for (Suspect suspect : suspects) {
        suspect.lacks -= !TestBit(links_[dropped], suspect.unit);
        suspects[kept] = suspect;
        kept += suspect.lacks != 0 && suspect.unit != dropped;
      }
      suspects.resize(kept);
    }
  }

  const Links& links_;
  const Rule& rule_;
  const State& state_;
  const Units cue_;
};

}  // namespace

void LinkSynapses::Fire(std::span<Job* const> jobs, const Rule& /*rule*/) const {
  const uint32_t wanted = links_.least_activity();
  Units firing(bits::PaddedWords(links_.outputs()));
  bits::Buffer<bits::Planes> planes(firing.size() / kSliceWords);
  bits::RowSum sum;
  for (Job* job : jobs) {
    const State& output = job->output;
    sum.Select({job->input.ones, job->input.words()});
    for (size_t block = 0; block < planes.size(); ++block) {
      sum.Sum(links_.table(), block, planes[block]);
    }
    const auto fire = [&](int32_t threshold) {
      for (size_t block = 0; block < planes.size(); ++block) {
        planes[block].AtLeast(threshold, &firing[block * kSliceWords]);
      }
      for (size_t w = 0; w < output.words(); ++w) {
        firing[w] = (firing[w] & output.free[w]) | (output.ones[w] & ~output.free[w]);
      }
      return bits::CountOnes(firing) >= wanted;
    };
    int32_t threshold = 1;
    for (int32_t high = sum.total(); threshold < high;) {
      const int32_t middle = (threshold + high + 1) / 2;
      if (fire(middle)) {
        threshold = middle;
      } else {
        high = middle - 1;
      }
    }
    fire(threshold);
    // The 1s of the cue's other side take part in the first echo.
    for (size_t w = 0; job->steps == 0 && w < output.words(); ++w) firing[w] |= output.ones[w];
    Activate(firing, *job);
  }
}

void LinkSynapses::Sweep(std::span<Job* const> jobs, const Rule& rule) const {
  for (Job* job : jobs) {
    const Search search(links_, *job, rule);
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

}  // namespace engram::models
