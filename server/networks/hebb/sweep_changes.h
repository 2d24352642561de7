#ifndef ENGRAM_SERVER_NETWORKS_HEBB_SWEEP_CHANGES_H_
#define ENGRAM_SERVER_NETWORKS_HEBB_SWEEP_CHANGES_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "engram/limits.h"
#include "networks/common/state.h"
#include "networks/kernels/overlaps.h"
#include "search/common/buffer.h"

namespace engram::networks {

// What the units that have changed in a sweep of a Hebbian network add to the net inputs of the
// rest.
//
// A unit that changes by c moves the state's overlap with each item by c or -c, as its column of S
// says. Binary counters, with a column for each of their bits, hold the sum of those moves. So any
// number of changes acts on a unit through a dozen inner products.
class SweepChanges {
 public:
  // `columns` is as bits::AddCouplings takes it, and must outlive this.
  SweepChanges(std::span<const uint32_t* const> columns, size_t items);

  // Starts a sweep.
  void Clear();
  bool empty() const { return total_ == 0; }

  // Updates the free `units` of a word in order, and returns it. `nets` are twice their net inputs
  // at the start of the sweep, and are overwritten.
  Word Sweep(size_t word, Word before, uint64_t units, Tie tie, int32_t* nets);

 private:
  static constexpr size_t kMaxPlanes = std::bit_width(2 * kMaxBits);

  // The storage holds a column of all items, the counters' planes, and a column per changed unit.
  uint64_t* column(size_t i) { return &storage_[i * stride_]; }
  uint64_t* plane(size_t p) { return column(1 + p); }

  std::span<const bits::Coupling> OfCounters();
  std::span<const bits::Coupling> OfChanges(size_t word, Word before, Word after);

  std::span<const uint32_t* const> columns_;
  int32_t items_;
  size_t stride_;
  bits::Buffer<uint64_t> storage_;
  std::array<bits::Coupling, 64> couplings_;
  uint32_t total_ = 0;  // the magnitudes of the changes
};

}  // namespace engram::networks

#endif  // ENGRAM_SERVER_NETWORKS_HEBB_SWEEP_CHANGES_H_
