#include "search/scan/slices.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "search/common/distance.h"
#include "search/common/parallel.h"

namespace engram::bits {
namespace {

constexpr size_t kFewestGradedBlocks = 8;
constexpr size_t kSampledBlocks = 32;  // or up to twice as many

uint32_t PlanesFor(uint32_t greatest) {
  for (const uint32_t planes : {7, 9, 11, 14}) {
    if (greatest < uint32_t{1} << planes) return planes;
  }
  return SliceMap::kMostPlanes;
}

// Slices that lay a multiple of eight cache lines apart would compete for a few sets of the cache.
size_t SortedSliceStride(size_t blocks) {
  return (blocks + (blocks % 8 == 0 ? 1 : 0)) * kSliceWords;
}

}  // namespace

SliceMap::SliceMap(const Layout& layout)
    : value(layout.key_bits),
      key_zeros(value + layout.value_bits),
      planes(PlanesFor(layout.key_bits + layout.value_bits)),
      key_ones(key_zeros + (layout.unknown ? layout.key_bits : 0)),
      nothing(key_ones + planes),
      count(nothing + 1) {}

// One bit more for each item covers the weights of its block.
size_t Slices::BytesPerItem(const Layout& layout) {
  return Sorts(layout) ? engram::BytesFor(layout.key_bits + 1) + sizeof(uint32_t)
                       : engram::BytesFor(SliceMap(layout).count + 1);
}

size_t Slices::SpareBytes(const Layout& layout) {
  const size_t slices = Sorts(layout) ? 2 * layout.key_bits : SliceMap(layout).count;
  return slices * kSliceWords * 8 + sizeof(Weights) + layout.key_bits;
}

size_t Slices::BytesToSort(const Layout& layout, size_t count) {
  return count * sizeof(uint64_t) +
         (count / kChunkItems + 1) * (layout.key_bits + 2) * sizeof(uint32_t);
}

Slices::Slices(const Layout& layout, const uint64_t* rows, size_t count)
    : map_(layout),
      size_(count),
      block_stride_(Sorts(layout) ? kSliceWords : map_.count * kSliceWords),
      slice_stride_(Sorts(layout) ? SortedSliceStride(BlocksFor(count)) : kSliceWords),
      words_(Sorts(layout) ? layout.key_bits * slice_stride_ : BlocksFor(count) * block_stride_),
      weights_(BlocksFor(count)),
      order_(Sorts(layout) ? count : 0) {
  ParallelFor((order_.size() + kChunkItems - 1) / kChunkItems, 1,
              [&](size_t chunk, size_t /*end*/) { SortChunk(layout, rows, chunk); });
  const size_t grain = (size_t{1} << 17) / (map_.count * kSliceWords);
  ParallelFor(blocks(), grain, [&](size_t begin, size_t end) {
    for (size_t b = begin; b < end; ++b) {
      sorted() ? SliceSortedBlock(layout, rows, b) : SliceBlock(layout, rows, b);
    }
  });
  if (blocks() >= kFewestGradedBlocks) Grade(layout);
}

// A counting sort, which keeps keys of one weight in the order of age.
void Slices::SortChunk(const Layout& layout, const uint64_t* rows, size_t chunk) {
  const size_t first = chunk * kChunkItems;
  Buffer<uint64_t> ones(std::min(kChunkItems, size_ - first));
  CountOnes(rows + first * layout.row_words(), layout.row_words(), layout.key_words(), ones.size(),
            ones.data());
  std::vector<uint32_t> starts(*std::max_element(ones.begin(), ones.end()) + 2);
  for (const uint64_t weight : ones) ++starts[weight + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (size_t i = 0; i < ones.size(); ++i) {
    order_[first + starts[ones[i]]++] = ones[i] << kChunkBits | i;
  }
}

void Slices::SliceSortedBlock(const Layout& layout, const uint64_t* rows, size_t index) {
  const size_t first = index * kBlockItems;
  const size_t count = std::min(kBlockItems, size_ - first);
  std::array<uint32_t, kBlockItems> slots;
  for (size_t i = 0; i < count; ++i) slots[i] = SlotAt(first + i);
  TransposeChosen(rows, layout.row_words(), {slots.data(), count}, layout.key_bits,
                  words_.data() + index * block_stride_, slice_stride_);
  weights_[index] = {WeightAt(first), WeightAt(first + count - 1)};
}

void Slices::SliceBlock(const Layout& layout, const uint64_t* rows, size_t index) {
  const size_t stride = layout.row_words();
  const Row first = rows + index * kBlockItems * stride;
  const size_t count = std::min(kBlockItems, size_ - index * kBlockItems);
  uint64_t* const block = words_.data() + index * block_stride_;
  const auto slice = [&](uint32_t number) { return block + number * kSliceWords; };
  TransposeBlock(first, stride, count, layout.key_bits, block);
  TransposeBlock(layout.value(first), stride, count, layout.value_bits, slice(map_.value));
  if (layout.unknown) {
    uint64_t* zeros = slice(map_.key_zeros);
    TransposeBlock(layout.known(first), stride, count, layout.key_bits, zeros);
    for (size_t w = 0; w < layout.key_bits * kSliceWords; ++w) zeros[w] &= ~block[w];
  }
  std::array<uint64_t, kBlockItems> ones{};
  CountOnes(first, stride, layout.key_words(), count, ones.data());
  Weights weights{INT32_MAX, 0};
  for (size_t i = 0; i < count; ++i) {
    weights.least = std::min(weights.least, static_cast<int32_t>(ones[i]));
    weights.most = std::max(weights.most, static_cast<int32_t>(ones[i]));
    ones[i] = ~ones[i];
  }
  weights_[index] = weights;
  TransposeBlock(ones.data(), 1, kBlockItems, map_.planes, slice(map_.key_ones));
  std::fill_n(slice(map_.nothing), kSliceWords, 0);
}

// From a sample of the blocks. An odd step takes light and heavy ones alike.
void Slices::Grade(const Layout& layout) {
  const size_t step = std::max<size_t>(blocks() / kSampledBlocks, 7) | 1;
  const size_t samples = (blocks() - step / 2 + step - 1) / step;
  grades_.resize(layout.key_bits);
  for (size_t bit = 0; bit < layout.key_bits; ++bit) {
    std::array<uint64_t, 2 * kSampledBlocks> ones;
    CountOnes(block(step / 2) + bit * slice_stride_, step * block_stride_, kSliceWords, samples,
              ones.data());
    const uint64_t sum = std::accumulate(ones.begin(), ones.begin() + samples, uint64_t{0});
    // Grades are finest among the rare bits, whose order matters most.
    const float share = static_cast<float>(sum) / static_cast<float>(samples * kBlockItems);
    grades_[bit] = static_cast<uint8_t>((kGrades - 1) * std::sqrt(std::sqrt(share)));
  }
}

}  // namespace engram::bits
