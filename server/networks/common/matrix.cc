#include "networks/common/matrix.h"

#include <algorithm>
#include <array>
#include <vector>

#include "networks/common/synapses.h"
#include "networks/kernels/overlaps.h"
#include "search/common/parallel.h"
#include "search/scan/transpose.h"

namespace engram::networks {
namespace {

// Calls put(bit, word, bits) with each word of each bit's column over the items.
template <typename Put>
void ForEachColumnWord(std::span<const bits::Row> items, Side side, Put put) {
  bits::ParallelFor(
      WordsFor(items.size()), GrainFor(10 * side.bits), [&](size_t begin, size_t end) {
        for (size_t word = begin; word < end; ++word) {
          std::vector<const uint64_t*> patterns;
          for (size_t i = word * 64; i < std::min(items.size(), word * 64 + 64); ++i) {
            patterns.push_back(side.Of(items[i]).data());
          }
          const bits::Buffer<uint64_t> columns = Columns(patterns, side.bits);
          for (size_t bit = 0; bit < side.bits; ++bit) put(bit, word, columns[bit]);
        }
      });
}

// A weight is the inner product of two columns.
void AddBatch(std::span<const bits::Row> items, Side from, Side to, Coding coding, int factor,
              Matrix& sum) {
  const size_t words = WordsFor(items.size());
  const size_t bundle_size = words * bits::kBundleStride;
  bits::Buffer<uint32_t> inputs(WordsFor(from.bits) * bundle_size, 0);
  ForEachColumnWord(items, from, [&](size_t bit, size_t word, uint64_t column) {
    bits::PutInBundle(&inputs[bit / 64 * bundle_size], bit % 64, word, column);
  });
  bits::Buffer<uint64_t> outputs(to.bits * words);
  ForEachColumnWord(items, to, [&](size_t bit, size_t word, uint64_t column) {
    outputs[bit * words + word] = column;
  });
  std::vector<uint64_t> all(words);
  for (size_t w = 0; w < words; ++w) all[w] = WordMask(items.size(), w);

  const bool binary = coding == Coding::kBinary;
  bits::ParallelFor(to.bits, GrainFor(from.bits + inputs.size() / 16),
                    [&](size_t begin, size_t end) {
                      for (size_t j = begin; j < end; ++j) {
                        // In 0/1 only the items with this output bit count, and each adds (±1 + 1)
                        // / 2.
                        const uint64_t* column = &outputs[j * words];
                        const int32_t start = binary ? bits::CountOnes({column, words}) : 0;
                        for (size_t i = 0; i < from.bits; i += 64) {
                          std::array<int32_t, 64> products;
                          products.fill(start);
                          bits::AddOverlaps(&inputs[i / 64 * bundle_size], column,
                                            binary ? column : all.data(), words, products.data());
                          for (size_t k = 0; k < std::min<size_t>(64, from.bits - i); ++k) {
                            sum[j][i + k] += factor * (products[k] >> (binary ? 1 : 0));
                          }
                        }
                      }
                    });
}

}  // namespace

void AddOuterProducts(std::span<const bits::Row> items, Side from, Side to, Coding coding,
                      int factor, const Cancelled& cancelled, Matrix& sum) {
  constexpr size_t kBatch = 2048;
  for (size_t first = 0; first < items.size() && !cancelled(); first += kBatch) {
    AddBatch(items.subspan(first, std::min(kBatch, items.size() - first)), from, to, coding, factor,
             sum);
  }
}

// TransposeBlock turns eight 64 x 64 squares at once: here they are eight words of the patterns.
bits::Buffer<uint64_t> Columns(std::span<const uint64_t* const> patterns, uint32_t width) {
  const size_t words = WordsFor(width);
  bits::Buffer<uint64_t> columns(words * 64);
  for (size_t first = 0; first < words; first += bits::kSliceWords) {
    const size_t count = std::min(bits::kSliceWords, words - first);
    std::array<uint64_t, bits::kBlockItems> squares = {};
    for (size_t i = 0; i < patterns.size(); ++i) {
      for (size_t w = 0; w < count; ++w) squares[w * 64 + i] = patterns[i][first + w];
    }
    alignas(64) uint64_t slices[64 * bits::kSliceWords];
    bits::TransposeBlock(squares.data(), 1, squares.size(), 64, slices);
    for (size_t bit = 0; bit < count * 64; ++bit) {
      columns[first * 64 + bit] = slices[bit % 64 * bits::kSliceWords + bit / 64];
    }
  }
  return columns;
}

}  // namespace engram::networks
