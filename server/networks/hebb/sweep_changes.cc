#include "networks/hebb/sweep_changes.h"

#include <algorithm>

#include "networks/kernels/row_sum.h"

namespace engram::networks {
namespace {

constexpr uint64_t kAllUnits = ~uint64_t{0};

}  // namespace

SweepChanges::SweepChanges(std::span<const uint32_t* const> columns, size_t items)
    : columns_(columns),
      items_(items),
      stride_(bits::PaddedWords(items)),
      storage_((1 + kMaxPlanes + 64) * stride_, 0) {
  for (size_t w = 0; w < columns.size(); ++w) column(0)[w] = WordMask(items, w);
}

void SweepChanges::Clear() {
  std::fill(plane(0), plane(std::bit_width(total_)), 0);
  total_ = 0;
}

// With a count a of moves up, an overlap has moved by 2a - total. That is the bits of a, each as ±1
// times its place, and a remainder that all items share.
std::span<const bits::Coupling> SweepChanges::OfCounters() {
  const size_t planes = std::bit_width(total_);
  for (size_t p = 0; p < planes; ++p) couplings_[p] = {plane(p), kAllUnits, 2 << p};
  couplings_[planes] = {column(0), kAllUnits, 2 * ((1 << planes) - 1 - static_cast<int>(total_))};
  return {couplings_.data(), planes + 1};
}

// A change acts on the units after it. One downwards is one upwards of the opposite column.
std::span<const bits::Coupling> SweepChanges::OfChanges(size_t word, Word before, Word after) {
  const uint64_t changed = before ^ after;
  size_t count = 0;
  ForEachOne({&changed, 1}, [&](size_t i) {
    const int change = after[i] - before[i];
    const uint64_t opposite = change < 0 ? kAllUnits : 0;
    const uint64_t* all = column(0);
    uint64_t* own = column(1 + kMaxPlanes + count);
    for (size_t w = 0, words = columns_.size(); w < words; ++w) {
      own[w] = bits::GetFromBundle(columns_[w], i, word) ^ (all[w] & opposite);
    }
    couplings_[count++] = {own, kAllUnits << 1 << i, 2 * std::abs(change)};
  });
  return {couplings_.data(), count};
}

// A unit depends only on those before it, so the update in order is the one set of changes that
// bears itself out. The first guess, that the changes sway no unit, is nearly always right, and
// each later guess is right for at least one more unit.
Word SweepChanges::Sweep(size_t word, Word before, uint64_t units, Tie tie, int32_t* nets) {
  const auto outcome = [&](std::span<const bits::Coupling> couplings, int32_t* sums) {
    return before.After(bits::AddCouplings(columns_, items_, couplings, word, nets, sums), tie,
                        units);
  };
  std::span<const bits::Coupling> changes;
  Word guess = before;
  for (Word next = outcome(OfCounters(), nets); (next ^ guess) != 0;) {
    guess = next;
    changes = OfChanges(word, before, guess);
    alignas(64) int32_t unused[64];
    next = outcome(changes, unused);
  }
  for (const bits::Coupling& change : changes) {
    total_ += change.factor / 2;
    const size_t place = change.factor / 4;
    bits::CountUp(change.column, stride_, plane(place), std::bit_width(total_) - place);
  }
  return guess;
}

}  // namespace engram::networks
