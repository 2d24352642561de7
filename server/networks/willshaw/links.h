#ifndef ENGRAM_SERVER_NETWORKS_WILLSHAW_LINKS_H_
#define ENGRAM_SERVER_NETWORKS_WILLSHAW_LINKS_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "networks/common/matrix.h"
#include "networks/common/network.h"
#include "networks/kernels/row_sum.h"
#include "search/common/buffer.h"

namespace engram::networks {

// The 0/1 memory matrix: a row of bits for each input unit, linking it to every output unit that
// has been active with it. A copy shares the pages of rows that it does not change.
class Links {
 public:
  Links(Side from, Side to);

  // `all` lists the items that remain. It is needed only if some are removed.
  void Apply(const Change& change, std::span<const bits::Row> all);

  uint32_t inputs() const { return from_.bits; }
  uint32_t outputs() const { return to_.bits; }
  bits::RowTable table() const { return table_.data(); }
  const uint64_t* operator[](size_t input) const { return table_[input + 1]; }

  // How many links an input unit has, and how many there are in all.
  uint32_t degree(size_t input) const { return degrees_[input]; }
  uint64_t count() const { return count_; }

  // The fewest 1s, other than none, the most, and the mean number on the output side of an item.
  uint32_t least_activity() const;
  uint32_t most_activity() const { return activities_.empty() ? 0 : activities_.rbegin()->first; }
  double mean_activity() const;

  size_t bytes() const;
  static size_t Bytes(Side from, Side to);

 private:
  using Page = bits::Buffer<uint64_t>;

  // Rewrites the rows of the 64 input units of one word.
  void Rewrite(size_t word, uint64_t cleared, uint64_t touched, std::span<const bits::Row> added,
               std::span<const bits::Row> all);

  Side from_;
  Side to_;
  std::vector<std::shared_ptr<const Page>> pages_;  // null while all its rows are 0
  std::vector<const uint64_t*> table_;
  std::vector<uint32_t> degrees_;
  uint64_t count_ = 0;
  std::map<uint32_t, size_t> activities_;  // how many items have that many output 1s
};

}  // namespace engram::networks

#endif  // ENGRAM_SERVER_NETWORKS_WILLSHAW_LINKS_H_
