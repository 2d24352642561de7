// The method of chemfp and FPSim2, with all that we know to add: keys are interleaved so that each
// has a lane and no sum crosses lanes, a cue's empty words are skipped, the best weights come
// first, and cues of like weight pass over a tile while it is in the nearest cache.

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <memory>
#include <numeric>
#include <tuple>

#include "bench/peers.h"
#include "search/common/buffer.h"
#include "search/common/parallel.h"

namespace engram::bench {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Words = hn::CappedTag<uint64_t, 8>;
using Vector = hn::Vec<Words>;

constexpr size_t kLanes = hn::MaxLanes(Words());
constexpr size_t kVectors = 4;
constexpr size_t kBundle = kVectors * kLanes;  // keys that are interleaved
constexpr size_t kTileBytes = size_t{24} << 10;
constexpr size_t kCuesTogether = 128;
constexpr size_t kWordsPerSum = 31;  // more could overflow a count of one byte

struct Word {
  uint64_t bits;
  uint64_t low_nibbles;
  uint64_t high_nibbles;  // moved down
  size_t offset;          // in a bundle
};

#if HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL
// With no instruction for it, nibbles are looked up in a table, and each byte keeps its own count.
HWY_INLINE Vector AddShared(Vector sum, Vector keys, const Word& cue) {
  const hn::Repartition<uint8_t, Words> bytes;
  alignas(16) static constexpr uint8_t kOnes[] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
  const auto ones = [&](Vector nibbles, uint64_t mask) {
    return hn::TableLookupBytes(hn::LoadDup128(bytes, kOnes), nibbles & hn::Set(Words(), mask));
  };
  return sum + ones(keys, cue.low_nibbles) + ones(hn::ShiftRight<4>(keys), cue.high_nibbles);
}
HWY_INLINE Vector Total(Vector sum) {
  return hn::SumsOf8(hn::BitCast(hn::Repartition<uint8_t, Words>(), sum));
}
#else
HWY_INLINE Vector AddShared(Vector sum, Vector keys, const Word& cue) {
  return sum + hn::PopulationCount(keys & hn::Set(Words(), cue.bits));
}
HWY_INLINE Vector Total(Vector sum) { return sum; }
#endif

int Weight(const uint64_t* key, size_t words) {
  return std::transform_reduce(key, key + words, 0, std::plus(), std::popcount<uint64_t>);
}

// The negated score, the key's number and its distance, which sort as matches do.
using Hit = std::tuple<double, uint32_t, int>;

// One cue's search.
struct Query {
  Query(const uint64_t* cue, size_t stride, const QueryOptions& options, size_t end_position)
      : measure(options.measure.value_or(Measure::kJaccard)),
        weight(Weight(cue, stride)),
        top(options.top.value_or(SIZE_MAX)),
        end(end_position) {
    constexpr uint64_t kLow = 0x0f0f0f0f0f0f0f0f;
    for (size_t w = 0; w < stride; ++w) {
      if (cue[w] != 0) words.push_back({cue[w], cue[w] & kLow, cue[w] >> 4 & kLow, w * kBundle});
    }
    Require(options.threshold.value_or(0));
  }

  void Require(double score) {
    least = score;
    per_key = measure == Measure::kJaccard ? score / (1 + score) : score / 2;
    if (measure == Measure::kContainment) per_key = 0;
    base = weight * (measure == Measure::kContainment ? score : per_key) - 1e-9;
  }
  int Needed(int key) const {
    return std::max(1, static_cast<int>(std::ceil(base + per_key * key)));
  }

  void Offer(int shared, int key, uint32_t number) {
    const double score = measure == Measure::kJaccard ? 1.0 * shared / (weight + key - shared)
                         : measure == Measure::kDice  ? 2.0 * shared / (weight + key)
                                                      : 1.0 * shared / weight;
    if (score < least) return;
    hits.emplace_back(-score, number, weight + key - 2 * shared);
    if (top == SIZE_MAX) return;
    std::push_heap(hits.begin(), hits.end());
    if (hits.size() > top) {
      std::pop_heap(hits.begin(), hits.end());
      hits.pop_back();
    }
    if (hits.size() == top) Require(-std::get<0>(hits.front()));
  }

  Measure measure;
  int weight;
  size_t top;
  size_t end;  // of the sorted keys that count
  double least = 0;
  double base = 0;
  double per_key = 0;
  std::vector<Word> words;
  std::vector<Hit> hits;
};

// The numbers of the keys, the lightest first.
std::vector<uint32_t> ByWeight(const Keys& keys) {
  std::vector<int> weights(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) weights[i] = Weight(keys.at(i), keys.stride());
  std::vector<uint32_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t i) { return weights[i]; });
  return order;
}

class Arena {
 public:
  explicit Arena(const Keys& keys)
      : keys_(keys),
        stride_(keys.stride()),
        tile_(std::max<size_t>(1, kTileBytes / (8 * stride_ * kBundle)) * kBundle),
        numbers_(ByWeight(keys)),
        words_((keys.size() + kBundle) * stride_, 0) {
    for (size_t i = 0; i < keys.size(); ++i) {
      const uint64_t* key = keys.at(numbers_[i]);
      weights_.push_back(Weight(key, stride_));
      for (size_t w = 0; w < stride_; ++w) {
        words_[(i / kBundle * stride_ + w) * kBundle + i % kBundle] = key[w];
      }
      if (i % tile_ == 0) tiles_.emplace_back(weights_.back(), 0);
      tiles_.back().second = weights_.back();
    }
  }

  // Threads take groups of cues or, if those are too few, share the tiles.
  void Search(const Keys& cues, const QueryOptions& options, Answers* answers) const {
    const std::vector<uint32_t> order = ByWeight(cues);
    const size_t groups = (cues.size() + kCuesTogether - 1) / kCuesTogether;
    const size_t parts = groups < bits::Threads() ? bits::Threads() : 1;
    std::vector<std::vector<Hit>> found(cues.size() * parts);
    bits::ParallelFor(groups * parts, 1, [&](size_t task, size_t /*end*/) {
      const size_t first = task / parts * kCuesTogether;
      std::vector<Query> queries;
      for (size_t i = first; i < std::min(cues.size(), first + kCuesTogether); ++i) {
        queries.emplace_back(cues.at(order[i]), stride_, options, keys_.size());
      }
      Scan(queries, task % parts, parts);
      for (size_t q = 0; q < queries.size(); ++q) {
        std::ranges::sort(queries[q].hits);
        found[order[first + q] * parts + task % parts] = std::move(queries[q].hits);
      }
    });
    for (size_t c = 0; answers != nullptr && c < cues.size(); ++c) {
      std::vector<Hit> all;
      for (size_t p = c * parts; p < (c + 1) * parts; ++p) {
        all.insert(all.end(), found[p].begin(), found[p].end());
      }
      std::ranges::sort(all);
      all.resize(std::min<size_t>(all.size(), options.top.value_or(UINT32_MAX)));
      answers->emplace_back();
      for (const Hit& hit : all) answers->back().push_back(std::get<2>(hit));
    }
  }

  // Each key is a cue for those that are sorted before it.
  size_t CountPairs(const QueryOptions& options, size_t every) const {
    std::atomic<size_t> pairs = 0;
    bits::ParallelFor(keys_.size(), kCuesTogether, [&](size_t begin, size_t end) {
      if (begin / kCuesTogether % every != every / 2) return;
      std::vector<Query> queries;
      for (size_t i = begin; i < end; ++i) {
        queries.emplace_back(keys_.at(numbers_[i]), stride_, options, i);
      }
      Scan(queries, 0, 1);
      for (const Query& query : queries) pairs += query.hits.size();
    });
    return pairs;
  }

 private:
  // For the best few it works outwards from the cues' own weight, and otherwise upwards.
  void Scan(std::vector<Query>& queries, size_t part, size_t parts) const {
    const Query& middle = queries[queries.size() / 2];
    const size_t own = std::ranges::lower_bound(weights_, middle.weight) - weights_.begin();
    const size_t home = middle.top == SIZE_MAX ? 0 : own / tile_;
    const size_t count = (queries.back().end + tile_ - 1) / tile_;
    const auto visit = [&](size_t t) {
      if (t >= count || t / 16 % parts != part) return;
      const auto [lightest, heaviest] = tiles_[t];
      for (Query& query : queries) {
        if (query.Needed(lightest) <= std::min(query.weight, heaviest)) ScanTile(query, t);
      }
    };
    for (size_t step = 0; step < count; ++step) {
      visit(home + step);
      if (step < home) visit(home - step - 1);
    }
  }

  void ScanTile(Query& query, size_t t) const {
    const hn::RebindToSigned<Words> counts;
    const size_t end = std::min(query.end, (t + 1) * tile_);
    const Word* const last = query.words.data() + query.words.size();
    int needed = query.Needed(tiles_[t].first);
    for (size_t first = t * tile_; first < end; first += kBundle) {
      const uint64_t* bundle = &words_[first * stride_];
      Vector shared[kVectors];
      for (Vector& total : shared) total = hn::Zero(Words());
      for (const Word* word = query.words.data(); word != last;) {
        Vector sums[kVectors];
        for (Vector& sum : sums) sum = hn::Zero(Words());
        for (const Word* stop = word + std::min<size_t>(kWordsPerSum, last - word); word != stop;
             ++word) {
          for (size_t v = 0; v < kVectors; ++v) {
            sums[v] =
                AddShared(sums[v], hn::Load(Words(), bundle + word->offset + v * kLanes), *word);
          }
        }
        for (size_t v = 0; v < kVectors; ++v) shared[v] += Total(sums[v]);
      }
      uint64_t enough = 0;
      alignas(64) std::array<uint64_t, kBundle> each;
      for (size_t v = 0; v < kVectors; ++v) {
        std::array<uint8_t, 8> mask{};
        hn::StoreMaskBits(counts, hn::BitCast(counts, shared[v]) > hn::Set(counts, needed - 1),
                          mask.data());
        enough |= uint64_t{mask[0]} << (v * kLanes);
        hn::Store(shared[v], Words(), &each[v * kLanes]);
      }
      if (HWY_LIKELY(enough == 0)) continue;
      for (; enough != 0; enough &= enough - 1) {
        const size_t i = first + std::countr_zero(enough);
        if (i < end) query.Offer(static_cast<int>(each[i - first]), weights_[i], numbers_[i]);
      }
      needed = query.Needed(weights_[first]);
    }
  }

  const Keys& keys_;
  size_t stride_;
  size_t tile_;  // in keys
  std::vector<uint32_t> numbers_;
  std::vector<int> weights_;
  std::vector<std::pair<int, int>> tiles_;  // the least and the greatest weight in each
  bits::Buffer<uint64_t> words_;
};

}  // namespace

SortedScan::SortedScan(const Keys& keys) {
  const auto arena = std::make_shared<const Arena>(keys);
  name = "sorted popcount scan";
  search = std::bind_front(&Arena::Search, arena);
  count_pairs = std::bind_front(&Arena::CountPairs, arena);
}

}  // namespace engram::bench
