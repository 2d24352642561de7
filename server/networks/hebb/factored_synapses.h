#ifndef ENGRAM_SERVER_NETWORKS_HEBB_FACTORED_SYNAPSES_H_
#define ENGRAM_SERVER_NETWORKS_HEBB_FACTORED_SYNAPSES_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "networks/common/synapses.h"
#include "networks/kernels/row_sum.h"
#include "search/common/buffer.h"

namespace engram::networks {

// One side of up to 64 items, in each layout that a kernel reads. Snapshots share it.
struct PatternBlock {
  PatternBlock(std::span<const uint64_t* const> patterns, uint32_t width, bool recurrent);

  const uint64_t* pattern(size_t i) const { return &rows[2 * i * stride]; }
  static size_t Bytes(uint32_t width);

  size_t stride;
  bits::Buffer<uint64_t> rows;     // each pattern, and then its complement
  bits::Buffer<uint32_t> bundle;   // the patterns, interleaved
  bits::Buffer<uint32_t> columns;  // a word for each unit, if `recurrent`
};

// One side of all items. Only the last block may have room left.
using PatternBlocks = std::vector<std::shared_ptr<const PatternBlock>>;

// Hebb's weights W = SᵀT, never formed: x·W = (x·Sᵀ)·T. Popcounts give the overlap of x with each
// item, and carry-save adders sum the rows of T by those weights. All of it is in integers.
class FactoredSynapses final : public Synapses {
 public:
  // Whether twice any net input fits 32 bits. Sums on the way to one may wrap around.
  static bool Fits(size_t items, size_t width) { return items * (width + 1) < size_t{1} << 30; }

  // The blocks must outlive it.
  FactoredSynapses(const PatternBlocks& from, uint32_t inputs, const PatternBlocks& to,
                   uint32_t outputs, size_t items, Coding coding);

  void Fire(std::span<CueStep* const> jobs, const Rule& rule) const override;
  void Sweep(std::span<CueStep* const> jobs, const Rule& rule) const override;
  std::vector<double> NetInputs(const State& input, double diagonal) const override;
  std::vector<double> Weights(uint32_t input) const override;
  size_t cost() const override { return 500 + items_ * (inputs_ + 4 * size_t{outputs_}) / 512; }

 private:
  size_t blocks() const { return bits::PaddedWords(outputs_) / bits::kSliceWords; }
  // x·Sᵀ, padded with zeros.
  void Overlaps(const State& input, bits::Buffer<int32_t>& overlaps) const;
  // overlaps·T
  std::vector<double> Combine(std::span<const int32_t> overlaps) const;
  // Twice what scaling the diagonal takes from a net input. It is odd if that is a fraction, which
  // keeps every comparison with an integer right.
  int32_t TwiceDiagonalLoss(double diagonal) const;
  // The signs of the net inputs of a block, whose units are in `state` before the step.
  bits::BlockSigns SignsOf(const bits::Planes& planes, const bits::RowSum& sum, int32_t twice_loss,
                           const State& state, size_t block) const;
  // Calls visit(block, planes) for the blocks in [begin, end), in order.
  template <typename Visit>
  void ForEachBlock(const bits::RowSum& sum, size_t begin, size_t end, Visit visit) const;

  const PatternBlocks& from_;
  uint32_t inputs_;
  uint32_t outputs_;
  size_t items_;
  Coding coding_;
  std::vector<const uint64_t*> table_;    // of the rows of T and their complements
  std::vector<const uint32_t*> columns_;  // of each block
};

}  // namespace engram::networks

#endif  // ENGRAM_SERVER_NETWORKS_HEBB_FACTORED_SYNAPSES_H_
