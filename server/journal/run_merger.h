#ifndef ENGRAM_SERVER_JOURNAL_RUN_MERGER_H_
#define ENGRAM_SERVER_JOURNAL_RUN_MERGER_H_

#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "journal/journal.h"

namespace engram::journal {

// Puts the items of several lanes back in order of age.
class RunMerger {
 public:
  using Deliver = absl::FunctionRef<absl::Status(std::span<const Record>)>;

  // Copies a run's bytes, and those of its records that are wanted, which point into them.
  void Add(std::string_view bytes, std::span<const Record> records);
  // Whether enough has been added since the last Drain to be worth another.
  bool due() const { return new_bytes_ >= kBytesPerDrain; }
  // Delivers the items numbered below `end`, oldest first. All of those must have been added.
  absl::Status Drain(uint64_t end, Deliver deliver);

 private:
  static constexpr size_t kBytesPerDrain = size_t{128} << 10;

  struct Held {
    std::string bytes;
    std::vector<Record> records;
    size_t delivered = 0;
  };

  std::list<Held> held_;  // each with a record still to deliver
  size_t new_bytes_ = 0;
  std::vector<Record> ordered_;
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_RUN_MERGER_H_
