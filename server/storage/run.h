// A run is a row's worth of one memory's items, oldest first, each with its own checksum. Nothing
// here depends on the database that keeps the rows. docs/storage.md has the bytes.

#ifndef ENGRAM_SERVER_STORAGE_RUN_H_
#define ENGRAM_SERVER_STORAGE_RUN_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "storage/journal.h"

namespace engram::storage {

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
  // Its items are numbered from here up, and below the next run's `first`.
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

// Fills runs with items, given oldest first. An item larger than `capacity` has a run to itself.
class RunPacker {
 public:
  // The first run starts at `first`, and each later one at its first item.
  RunPacker(size_t capacity, uint64_t first) : capacity_(capacity), next_(first) {}

  void Add(const Record& record, uint32_t checksum);

  size_t runs() const { return runs_.size(); }
  size_t last_run_bytes() const { return used_; }
  std::vector<Run> Finish() &&;

 private:
  void Trim();

  size_t capacity_;
  uint64_t next_;  // the number that an item with no gap before it would have
  std::vector<Run> runs_;
  size_t used_ = 0;  // of the last run, whose string is longer until Trim
};

}  // namespace engram::storage

#endif  // ENGRAM_SERVER_STORAGE_RUN_H_
