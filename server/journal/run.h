// A run is a row's worth of one lane's items, oldest first, each with its own checksum. Nothing
// here depends on the database that keeps the rows. docs/storage.md has the bytes.

#ifndef ENGRAM_SERVER_JOURNAL_RUN_H_
#define ENGRAM_SERVER_JOURNAL_RUN_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "journal/journal.h"

namespace engram::journal {

// Sums up a set of items, so that a lost, doubled or returned one shows.
struct Tally {
  uint64_t items = 0;
  uint64_t digest = 0;  // the sum of their checksums

  void Add(uint32_t checksum) {
    ++items;
    digest += checksum;
  }
  void Remove(uint32_t checksum) {
    --items;
    digest -= checksum;
  }
  friend bool operator==(const Tally&, const Tally&) = default;
};

// Covers the item's place as well as its bytes.
uint32_t ItemChecksum(MemoryId memory, const Record& record);

struct Run {
  // Its items are numbered from here up, and below the `first` of the lane's next run.
  uint64_t first = 0;
  std::string bytes;
};

// The items of a run, pointing into its bytes.
struct UnpackedRun {
  std::vector<Record> records;
  std::vector<uint32_t> checksums;  // one per record
};

// Replaces `out`. DataLoss, naming the item, unless every checksum holds.
absl::Status Unpack(MemoryId memory, uint64_t first, std::string_view bytes, UnpackedRun& out);

// How large runs are made.
struct RunShape {
  size_t Pages(size_t run_bytes) const { return (run_bytes + page - 1) / page; }
  // A run that holds less than this is worth repacking.
  size_t thin() const { return enough * 3 / 4; }
  // Whether a run takes one more item. It grows past a page only if it would otherwise leave over a
  // fifth of its pages empty.
  bool Takes(size_t run_bytes, size_t item_bytes) const {
    return run_bytes + item_bytes <= page ||
           (run_bytes < alone && item_bytes < alone && run_bytes < Pages(run_bytes) * page * 4 / 5);
  }

  // The bytes of a run that fill a page of the database.
  size_t page = 0;
  // An item or a run of at least this size does not grow past a page by joining another.
  size_t alone = 0;
  // A run of this size is worth a row, so a later commit does not rewrite it to add items.
  size_t enough = page;
};

// Fills runs with items, given oldest first.
class RunPacker {
 public:
  // The first run starts at `first`, and each later one at its first item.
  RunPacker(RunShape shape, uint64_t first) : shape_(shape), next_(first) {}

  void Add(const Record& record, uint32_t checksum);

  size_t runs() const { return runs_.size(); }
  size_t last_run_bytes() const { return used_; }
  // Takes out all runs but the last, which may still grow. There must be a run.
  std::vector<Run> TakeFull();
  std::vector<Run> Finish() &&;

 private:
  void Trim();

  RunShape shape_;
  uint64_t next_;  // the number that an item with no gap before it would have
  std::vector<Run> runs_;
  size_t used_ = 0;  // of the last run, whose string is longer until Trim
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_RUN_H_
