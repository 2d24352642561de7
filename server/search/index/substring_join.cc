// The pairs of two indexes, found bucket by bucket. An entry holds all that the filter needs of
// either item, so the buckets are read in order and each only once for all the items of another.

#include <algorithm>
#include <bit>
#include <vector>

#include "search/common/parallel.h"
#include "search/index/bucket_filter.h"
#include "search/index/substring_index.h"

namespace engram::bits {
namespace {

constexpr size_t kBucketsPerTask = 512;
constexpr size_t kCandidatesAtOnce = 1024;
// Past this many times the crowding of random keys, there are clusters whose pairs are too many.
constexpr double kMostCrowding = 8;

// For each number of flipped bits below `allowance`, the ways to flip that many of `bits`.
std::vector<std::vector<uint32_t>> Flips(int bits, int32_t allowance) {
  std::vector<std::vector<uint32_t>> flips(std::min(allowance, bits + 1));
  for (uint32_t flip = 0; flip < 1U << bits; ++flip) {
    const size_t count = std::popcount(flip);
    if (count < flips.size()) flips[count].push_back(flip);
  }
  return flips;
}

}  // namespace

bool SubstringIndex::JoinsWith(const SubstringIndex& other) const {
  if (bucket_bits_ != other.bucket_bits_) return false;
  double neighbours = 0;  // of each entry in its own bucket, summed
  for (size_t b = 0; b + 1 < starts_.size(); ++b) {
    const double size = starts_[b + 1] - starts_[b];
    neighbours += size * size;
  }
  const auto count = static_cast<double>(count_);
  return neighbours / count / static_cast<double>(tables_) <=
         kMostCrowding * (1 + count / (1 << bucket_bits_));
}

void SubstringIndex::Join(const SubstringIndex& other, size_t table, int32_t radius,
                          JoinSink sink) const {
  const auto allowance = [&](size_t t) {
    const auto tables = static_cast<int32_t>(tables_);
    return (radius + 1) / tables + (static_cast<int32_t>(t % tables_) < (radius + 1) % tables);
  };
  const int32_t both = allowance(table) + allowance(table + 1) - 1;
  const std::vector<std::vector<uint32_t>> flips = Flips(bucket_bits_, allowance(table));
  if (flips.empty()) return;
  const bool itself = &other == this;
  const uint32_t* starts = &starts_[table << bucket_bits_];
  const uint32_t* other_starts = &other.starts_[table << bucket_bits_];

  ParallelFor(size_t{1} << bucket_bits_, kBucketsPerTask, [&](size_t begin, size_t end) {
    std::vector<uint32_t> gathered;
    std::vector<BucketProbe> probes(flips.size());
    std::vector<uint32_t> slots;
    std::vector<Candidate> candidates;
    for (size_t bucket = begin; bucket < end; ++bucket) {
      if (starts[bucket] == starts[bucket + 1]) continue;
      // The entries of the buckets near this one, in a run for each number of flips.
      gathered.clear();
      for (size_t count = 0; count < flips.size(); ++count) {
        const uint32_t first = gathered.size();
        for (const uint32_t flip : flips[count]) {
          const size_t near = bucket ^ flip;
          if (itself && near < bucket) continue;
          gathered.insert(gathered.end(), &other.entries_[other_starts[near]],
                          &other.entries_[other_starts[near + 1]]);
        }
        probes[count] = {first, static_cast<uint32_t>(gathered.size()), 0, kFilterMask,
                         both - static_cast<int32_t>(count)};
      }
      gathered.resize(gathered.size() + kFilterOverread);

      for (uint32_t at = starts[bucket]; at < starts[bucket + 1]; ++at) {
        for (BucketProbe& probe : probes) probe.ones = entries_[at];
        if (itself) ++probes[0].begin;
        FilterBuckets(gathered.data(), probes, kFilterBits, SIZE_MAX, slots);
        for (const uint32_t slot : slots) candidates.push_back({entries_[at] >> kFilterBits, slot});
        if (candidates.size() < kCandidatesAtOnce) continue;
        sink(candidates);
        candidates.clear();
      }
    }
    sink(candidates);
  });
}

}  // namespace engram::bits
