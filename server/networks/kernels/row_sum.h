// Weighted sums of rows of bits, 512 columns at a time, by carry-save adders.

#ifndef ENGRAM_SERVER_NETWORKS_KERNELS_ROW_SUM_H_
#define ENGRAM_SERVER_NETWORKS_KERNELS_ROW_SUM_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "networks/kernels/signs.h"
#include "search/common/buffer.h"
#include "search/scan/transpose.h"

namespace engram::bits {

// The words of a row of that many bits, padded to whole blocks of 512.
constexpr size_t PaddedWords(size_t bits) {
  return (bits + kBlockItems - 1) / kBlockItems * kSliceWords;
}

// Rows are named by their place in a table of pointers. Each is padded and aligned to 64 bytes, and
// row 0 is ZeroRow().
using RowTable = const uint64_t* const*;
const uint64_t* ZeroRow();

// Signs, for a block.
struct alignas(64) BlockSigns {
  Signs operator[](size_t word) const { return {above[word], below[word]}; }

  uint64_t above[kSliceWords];
  uint64_t below[kSliceWords];
};

// The sums of one block of columns: plane p holds bit p of each.
struct alignas(64) Planes {
  static constexpr size_t kMax = 31;

  // The signs of each sum less level / 4.
  void Compare(int64_t level, BlockSigns& signs) const;
  // Sets the 512 `values` to sum * 2^shift + offset, modulo 2^32.
  void Unpack(int shift, int32_t offset, int32_t* values) const;

  uint64_t words[kMax][kSliceWords];
  size_t count;
};

// A choice of rows and their weights. Reusing one reuses its storage.
class RowSum {
 public:
  // Weighs row 2i + 1 by weights[i]; row 2i + 2 must be its complement. Each weight is split into
  // powers of two, and a negative one takes the complement. The size is a multiple of 64, and the
  // magnitudes add up to less than 2^30.
  void Weigh(std::span<const int32_t> weights);
  // Takes row i + 1 once for each bit i that is set.
  void Select(std::span<const uint64_t> bits);

  // The magnitudes of all those powers, and of the negative ones. So a column's sum s stands for
  // s - negative() with bits as 0 and 1, and for 2s - total() with bits as -1 and +1.
  int64_t total() const { return terms_.total; }
  int64_t negative() const { return terms_.negative; }

  // Sums the blocks from `first` on, one for each of `planes`. Two at a time are quickest.
  void Sum(RowTable table, size_t first, std::span<Planes> planes) const;
  // sum * 2^shift + offset for each of the first `columns` columns.
  std::vector<double> Values(RowTable table, size_t columns, int shift, int32_t offset) const;

  // The rows taken 2^p times are rows[starts[p]] up to rows[starts[p + 1]], padded with
  // row 0 to a multiple of four.
  struct Terms {
    Buffer<int32_t> rows;
    std::array<uint32_t, Planes::kMax + 1> starts;
    uint32_t longest = 0;
    int32_t total = 0;
    int32_t negative = 0;
  };

 private:
  Terms terms_;
};

// Sets `words` words of `columns` to the columns that have a 1 in every row i + 1 for which bit i
// of `chosen` is set, and returns whether any bit is. `words` is padded.
bool IntersectRows(RowTable table, std::span<const uint64_t> chosen, size_t words,
                   uint64_t* columns);

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_NETWORKS_KERNELS_ROW_SUM_H_
