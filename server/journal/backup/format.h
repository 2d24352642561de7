// The backup file, whose layout is in docs/operations.md. A released layout never changes.

#ifndef ENGRAM_SERVER_JOURNAL_BACKUP_FORMAT_H_
#define ENGRAM_SERVER_JOURNAL_BACKUP_FORMAT_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engram/types.h"
#include "journal/record.h"

namespace engram::backup {

struct Totals {
  uint64_t memories = 0;
  uint64_t items = 0;
};

// Appends a file to `out`, a frame at a time. The caller may take bytes from `out` between calls,
// each of which adds less than 3 MiB.
class Writer {
 public:
  explicit Writer(std::string& out);

  void AddMemory(const MemorySpec& spec);
  // To the last memory added.
  void AddItem(const bits::Layout& layout, const record::View& item);
  void Finish();

 private:
  void FlushItems();
  void AddFrame(char kind, std::string_view body);

  std::string& out_;
  std::string items_;
  uint64_t checksum_ = 0;
  Totals totals_;
};

// Reads a file from start to end. Each memory is followed by its records, oldest first and some at
// a time. All that is delivered has been checked, but only an OK result shows that nothing is
// missing. DataLoss names the damage, and FailedPrecondition a file that is foreign or too new.
absl::StatusOr<Totals> Read(
    const std::filesystem::path& path, absl::FunctionRef<absl::Status(const MemorySpec&)> on_memory,
    absl::FunctionRef<absl::Status(std::span<const std::string_view>)> on_records);

}  // namespace engram::backup

#endif  // ENGRAM_SERVER_JOURNAL_BACKUP_FORMAT_H_
