#include "networks/willshaw/links.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "networks/common/state.h"
#include "networks/common/synapses.h"
#include "networks/kernels/overlaps.h"
#include "search/common/parallel.h"

namespace engram::networks {
namespace {

constexpr size_t kPageRows = 16;
constexpr uint64_t kPageMask = (uint64_t{1} << kPageRows) - 1;

size_t PageBytes(Side to) { return kPageRows * bits::PaddedWords(to.bits) * sizeof(uint64_t); }
size_t TableBytes(Side from) { return 16 * size_t{from.bits}; }

}  // namespace

Links::Links(Side from, Side to)
    : from_(from),
      to_(to),
      pages_(WordsFor(from.bits) * 64 / kPageRows),
      table_(WordsFor(from.bits) * 64 + 1, bits::ZeroRow()),
      degrees_(from.bits) {}

// A link cannot tell how many items made it, so the rows of a deleted item are learnt again.
void Links::Apply(const Change& change, std::span<const bits::Row> all) {
  const size_t words = WordsFor(from_.bits);
  std::vector<uint64_t> cleared(words);
  for (const bits::Row item : change.removed) {
    for (size_t w = 0; w < words; ++w) cleared[w] |= from_.Of(item)[w];
    const auto entry = activities_.find(bits::CountOnes(to_.Of(item)));
    if (--entry->second == 0) activities_.erase(entry);
  }
  std::vector<uint64_t> touched = cleared;
  for (const bits::Row item : change.added) {
    for (size_t w = 0; w < words; ++w) touched[w] |= from_.Of(item)[w];
    ++activities_[bits::CountOnes(to_.Of(item))];
  }
  const size_t grain = GrainFor((change.added.size() + all.size() / 8) * (8 + WordsFor(to_.bits)));
  bits::ParallelFor(words, grain, [&](size_t begin, size_t end) {
    for (size_t w = begin; w < end; ++w) {
      if (touched[w] == 0 || change.cancelled()) continue;
      Rewrite(w, cleared[w], touched[w], change.added, all);
    }
  });
  count_ = std::accumulate(degrees_.begin(), degrees_.end(), uint64_t{0});
}

void Links::Rewrite(size_t word, uint64_t cleared, uint64_t touched,
                    std::span<const bits::Row> added, std::span<const bits::Row> all) {
  const size_t stride = bits::PaddedWords(to_.bits);
  std::array<uint64_t*, 64> rows = {};
  for (size_t first = 0; first < 64; first += kPageRows) {
    if (((touched >> first) & kPageMask) == 0) continue;
    std::shared_ptr<const Page>& shared = pages_[(word * 64 + first) / kPageRows];
    const auto page = std::make_shared<Page>(kPageRows * stride);
    for (size_t i = first; i < first + kPageRows; ++i) {
      const uint64_t*& row = table_[word * 64 + i + 1];
      rows[i] = &(*page)[(i - first) * stride];
      std::copy_n(TestBit(&cleared, i) ? bits::ZeroRow() : row, stride, rows[i]);
      row = rows[i];
    }
    shared = page;
  }
  const auto learn = [&](std::span<const bits::Row> items, uint64_t units) {
    for (const bits::Row item : items) {
      const uint64_t active = from_.Of(item)[word] & units;
      const std::span<const uint64_t> output = to_.Of(item);
      ForEachOne({&active, 1}, [&](size_t i) {
        for (size_t w = 0; w < output.size(); ++w) rows[i][w] |= output[w];
      });
    }
  };
  learn(added, ~cleared);
  if (cleared != 0) learn(all, cleared);
  ForEachOne({&touched, 1}, [&](size_t i) {
    degrees_[word * 64 + i] = bits::CountOnes({rows[i], stride});
  });
}

uint32_t Links::least_activity() const {
  const auto least = activities_.upper_bound(0);
  return least == activities_.end() ? 1 : least->first;
}

double Links::mean_activity() const {
  double ones = 0;
  double items = 0;
  for (const auto& [activity, count] : activities_) {
    ones += static_cast<double>(activity) * count;
    items += count;
  }
  return items == 0 ? 0 : ones / items;
}

size_t Links::bytes() const {
  return TableBytes(from_) + (pages_.size() - std::ranges::count(pages_, nullptr)) * PageBytes(to_);
}

size_t Links::Bytes(Side from, Side to) {
  return TableBytes(from) + (from.bits + kPageRows - 1) / kPageRows * PageBytes(to);
}

}  // namespace engram::networks
