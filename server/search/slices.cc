#include "search/slices.h"

#include <algorithm>
#include <array>

#include "search/distance.h"
#include "search/parallel.h"

namespace engram::bits {
namespace {

uint32_t PlanesFor(uint32_t greatest) {
  for (const uint32_t planes : {7, 9, 11, 14}) {
    if (greatest < uint32_t{1} << planes) return planes;
  }
  return SliceMap::kMostPlanes;
}

void SliceBlock(const Layout& layout, const SliceMap& map, Row first, size_t count,
                uint64_t* block) {
  const size_t stride = layout.row_words();
  const auto slice = [&](uint32_t index) { return block + index * kSliceWords; };
  TransposeBlock(first, stride, count, layout.key_bits, block);
  TransposeBlock(layout.value(first), stride, count, layout.value_bits, slice(map.value));
  if (layout.unknown) {
    uint64_t* zeros = slice(map.key_zeros);
    TransposeBlock(layout.known(first), stride, count, layout.key_bits, zeros);
    for (size_t w = 0; w < layout.key_bits * kSliceWords; ++w) zeros[w] &= ~block[w];
  }
  std::array<uint64_t, kBlockItems> ones{};
  CountOnes(first, stride, layout.key_words(), count, ones.data());
  for (uint64_t& number : ones) number = ~number;
  TransposeBlock(ones.data(), 1, kBlockItems, map.planes, slice(map.key_ones));
  std::fill_n(slice(map.nothing), kSliceWords, 0);
}

}  // namespace

SliceMap::SliceMap(const Layout& layout)
    : value(layout.key_bits),
      key_zeros(value + layout.value_bits),
      planes(PlanesFor(layout.key_bits + layout.value_bits)),
      key_ones(key_zeros + (layout.unknown ? layout.key_bits : 0)),
      nothing(key_ones + planes),
      count(nothing + 1) {}

Slices::Slices(const Layout& layout, const uint64_t* rows, size_t count)
    : map_(layout),
      blocks_((count + kBlockItems - 1) / kBlockItems),
      words_(blocks_ * block_words()) {
  ParallelFor(blocks_, (size_t{1} << 17) / block_words(), [&](size_t begin, size_t end) {
    for (size_t b = begin; b < end; ++b) {
      SliceBlock(layout, map_, rows + b * kBlockItems * layout.row_words(),
                 std::min(kBlockItems, count - b * kBlockItems), words_.data() + b * block_words());
    }
  });
}

}  // namespace engram::bits
