#include "search/index/substring_index.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "absl/cleanup/cleanup.h"
#include "search/common/parallel.h"
#include "search/index/bucket_filter.h"

namespace engram::bits {
namespace {

constexpr int kSubstringBits = 16;

// Costs in about nanoseconds, as measured. Only the choice between two exact methods rests on them.
constexpr double kSearchCost = 60;
constexpr double kBucketCost = 9;
constexpr double kEntryCost = 0.2;

size_t SubstringCount(const Layout& layout) {
  return std::min<size_t>(layout.key_bits / kSubstringBits, kMaxSubstrings);
}

// Deals a key into substrings, `stride` apart in `out`. Neighbouring bits of real keys are
// correlated, so the key is folded into 16 lines and a substring is a diagonal across them.
void Deal(const Layout& layout, const uint64_t* key, uint16_t* out, size_t stride) {
  const size_t count = SubstringCount(layout);
  const size_t pitch = layout.key_bits / kSubstringBits;
  const uint64_t mask = WordMask(count, 0);
  std::array<uint64_t, kSubstringBits> lines;
  for (size_t j = 0, turn = 0; j < lines.size(); ++j, turn = turn + 1 == count ? 0 : turn + 1) {
    const size_t word = j * pitch / 64;
    const size_t shift = j * pitch % 64;
    uint64_t line = key[word] >> shift;
    if (shift + count > 64) line |= key[word + 1] << (64 - shift);
    line &= mask;
    lines[j] = (line >> turn | line << (count - 1 - turn) << 1) & mask;
  }
  // Transposes four 16 x 16 bit matrices side by side.
#pragma GCC unroll 4
  for (size_t shift = 8; shift != 0; shift /= 2) {
    const uint64_t low = ~uint64_t{0} / ((uint64_t{1} << shift) + 1);
#pragma GCC unroll 16
    for (size_t j = 0; j < lines.size(); ++j) {
      if ((j & shift) != 0) continue;
      const uint64_t moved = (lines[j] >> shift ^ lines[j + shift]) & low;
      lines[j] ^= moved << shift;
      lines[j + shift] ^= moved;
    }
  }
  for (size_t i = 0; i < count; ++i) out[i * stride] = lines[i % 16] >> (i / 16 * 16);
}

// kWithin[n][k] is the number of n-bit strings with fewer than k ones.
constexpr auto kWithin = [] {
  std::array<std::array<uint32_t, kSubstringBits + 2>, kSubstringBits + 1> within{};
  for (size_t n = 0; n < within.size(); ++n) {
    for (size_t k = 1; k < within[n].size(); ++k) {
      within[n][k] = n == 0 ? 1 : within[n - 1][k] + within[n - 1][k - 1];
    }
  }
  return within;
}();

double Within(int bits, int32_t fewer_than) {
  return kWithin[bits][std::min(fewer_than, kSubstringBits + 1)];
}

// Lists the buckets of one table that are near a cue's substring.
struct BucketLister {
  const uint32_t* starts;
  uint32_t first;    // the table's first bucket
  uint32_t unknown;  // the bits of a bucket's number that may be anything
  BucketProbe probe;
  BucketProbe* next;

  void Add(uint32_t bucket, int32_t limit) {
    uint32_t filling = 0;
    do {
      *next = probe;
      next->begin = first + (bucket | filling);
      next->limit = limit;
      __builtin_prefetch(starts + next++->begin);
      filling = (filling - unknown) & unknown;
    } while (filling != 0);
  }

  // Adds `bucket`, and those that differ from it in up to `flips` of the bits in `free`.
  void AddAround(uint32_t bucket, uint32_t free, int32_t flips, int32_t limit) {
    Add(bucket, limit);
    while (flips > 0 && free != 0) {
      const uint32_t bit = free & -free;
      free ^= bit;
      if (flips == 1) {
        Add(bucket ^ bit, limit - 1);
      } else {
        AddAround(bucket ^ bit, free, flips - 1, limit - 1);
      }
    }
  }
};

}  // namespace

CueSubstrings::CueSubstrings(const Layout& layout, const CueRow& cue) {
  const size_t count = SubstringCount(layout);
  Deal(layout, cue.ones(), ones_.data(), 1);
  if (cue.known_key_bits() == layout.key_bits) {
    known_.fill(0xffff);
    usable_set_ = WordMask(count, 0);
    usable_ = count;
    return;
  }
  // Each unknown bit doubles the buckets to read, so the worst substrings get no allowance.
  Deal(layout, cue.known(), known_.data(), 1);
  const auto unknown = [&](size_t i) -> uint32_t {
    return kSubstringBits - std::popcount(known_[i]);
  };
  fewest_unknown_ = kSubstringBits;
  for (size_t i = 0; i < count; ++i) fewest_unknown_ = std::min(fewest_unknown_, unknown(i));
  for (size_t i = 0; i < count; ++i) {
    if (unknown(i) <= fewest_unknown_ + 2) usable_set_ |= uint64_t{1} << i;
  }
  usable_ = std::popcount(usable_set_);
}

bool SubstringIndex::Suits(const Layout& layout, size_t count) {
  return !layout.unknown && SubstringCount(layout) != 0 && count >= 4096;
}

size_t SubstringIndex::BytesPerItem(const Layout& layout) {
  return Suits(layout, kMaxItems) ? SubstringCount(layout) * 6 : 0;
}

SubstringIndex::SubstringIndex(const Layout& layout, const uint64_t* rows, size_t count)
    : count_(count),
      tables_(SubstringCount(layout)),
      bucket_bits_(std::min(kSubstringBits, static_cast<int>(std::bit_width(count)) - 2)),
      candidate_cost_(8 + 0.5 * static_cast<double>(layout.row_words())),
      starts_((tables_ << bucket_bits_) + 1),
      entries_(tables_ * count + kFilterOverread) {
  const size_t stride = count | 32;  // keeps the columns from sharing cache sets
  Buffer<uint16_t> substrings(tables_ * stride);
  ParallelFor(count, 8192, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      Deal(layout, rows + i * layout.row_words(), &substrings[i], stride);
    }
  });
  ParallelFor(tables_, 65536 / count, [&](size_t begin, size_t end) {
    for (size_t t = begin; t < end; ++t) {
      FillTable(t, &substrings[t * stride], &substrings[(t + 1) % tables_ * stride]);
    }
  });
  starts_.back() = tables_ * count;
  std::fill(entries_.end() - kFilterOverread, entries_.end(), 0);
}

// A counting sort, from the back, so that the ends of the buckets become their starts.
void SubstringIndex::FillTable(size_t table, const uint16_t* substrings, const uint16_t* next) {
  const uint32_t mask = (1U << bucket_bits_) - 1;
  uint32_t* starts = &starts_[table << bucket_bits_];
  uint32_t* entries = entries_.data();
  std::fill_n(starts, mask + 1, 0);
  starts[0] = table * count_;
  for (size_t i = 0; i < count_; ++i) ++starts[substrings[i] & mask];
  std::partial_sum(starts, starts + mask + 1, starts);
  for (size_t i = count_; i-- > 0;) {
    entries[--starts[substrings[i] & mask]] = i << kFilterBits | (next[i] & kFilterMask);
  }
}

double SubstringIndex::Estimate(const CueSubstrings& cue, int32_t radius) const {
  const int unknown = std::min(static_cast<int>(cue.fewest_unknown_), bucket_bits_);
  const int32_t share = (radius + 1) / cue.usable();
  const int32_t larger = (radius + 1) % cue.usable();
  const double buckets = (larger * Within(bucket_bits_ - unknown, share + 1) +
                          (cue.usable() - larger) * Within(bucket_bits_ - unknown, share)) *
                         (1 << unknown);
  const double entries = static_cast<double>(count_) / (1 << bucket_bits_);
  const double passing = Within(kFilterBits, share + 1) / (1 << kFilterBits);
  return kSearchCost + buckets * (kBucketCost + entries * (kEntryCost + passing * candidate_cost_));
}

bool SubstringIndex::Search(const CueSubstrings& cue, int32_t radius, double budget,
                            std::vector<uint32_t>& slots) const {
  const uint32_t mask = (1U << bucket_bits_) - 1;
  const int32_t share = (radius + 1) / cue.usable();
  int32_t larger = (radius + 1) % cue.usable();
  std::array<int32_t, kMaxSubstrings> allowances;
  size_t buckets = 0;
  for (size_t t = 0; t < tables_; ++t) {
    allowances[t] = (cue.usable_set_ >> t & 1) == 0 ? 0 : share + (larger-- > 0 ? 1 : 0);
    const int unknown = cue.known_[t] == 0xffff ? 0 : std::popcount(~cue.known_[t] & mask);
    buckets += static_cast<size_t>(Within(bucket_bits_ - unknown, allowances[t])) << unknown;
  }
  budget -= static_cast<double>(buckets) * kBucketCost;
  if (budget < 0) return false;

  // Three passes, each prefetching for the next, keep many cache misses in flight.
  thread_local Buffer<BucketProbe> scratch;
  const absl::Cleanup release = [] { ReleaseIfLarge(scratch); };
  if (scratch.size() < buckets) scratch.resize(buckets);
  const std::span<BucketProbe> probes(scratch.data(), buckets);
  BucketLister lister{.starts = starts_.data(), .next = probes.data()};
  for (size_t t = 0; t < tables_; ++t) {
    if (allowances[t] == 0) continue;
    const size_t after = t + 1 == tables_ ? 0 : t + 1;
    lister.first = t << bucket_bits_;
    lister.unknown = ~cue.known_[t] & mask;
    lister.probe.ones = cue.ones_[after];
    lister.probe.known = cue.known_[after] & kFilterMask;
    lister.AddAround(cue.ones_[t] & mask, cue.known_[t] & mask, allowances[t] - 1,
                     allowances[t] + allowances[after] - 1);
  }

  size_t entries = 0;
  for (BucketProbe& probe : probes) {
    probe.end = starts_[probe.begin + 1];
    probe.begin = starts_[probe.begin];
    entries += probe.end - probe.begin;
    __builtin_prefetch(&entries_[probe.begin]);
    __builtin_prefetch(&entries_[probe.begin + 15]);
  }
  budget -= static_cast<double>(entries) * kEntryCost;
  if (budget < 0) return false;

  const auto most = static_cast<size_t>(budget / candidate_cost_);
  return FilterBuckets(entries_.data(), probes, kFilterBits, most, slots);
}

}  // namespace engram::bits
