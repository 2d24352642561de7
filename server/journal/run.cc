#include "journal/run.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/str_format.h"
#include "journal/coding.h"

namespace engram::journal {
namespace {

size_t VarintBytes(uint64_t value) { return (std::bit_width(value | 1) + 6) / 7; }

size_t PackedBytes(uint64_t gap, size_t size) {
  return VarintBytes(gap) + VarintBytes(size) + size + kChecksumBytes;
}

}  // namespace

uint32_t ItemChecksum(MemoryId memory, const Record& record) {
  return Checksum(record.bytes, memory * 0x9e3779b97f4a7c15 + record.sequence);
}

absl::Status Unpack(MemoryId memory, uint64_t first, std::string_view bytes, UnpackedRun& out) {
  out.records.clear();
  out.checksums.clear();
  uint64_t next = first;
  do {
    uint64_t gap = 0;
    uint64_t size = 0;
    if (!TakeVarint(bytes, gap) || !TakeVarint(bytes, size) || size > bytes.size() ||
        bytes.size() - size < kChecksumBytes) {
      return absl::DataLossError(absl::StrFormat("item number %d is cut short", next));
    }
    Record& record = out.records.emplace_back();
    record.sequence = next + gap;
    record.bytes = bytes.substr(0, size);
    bytes.remove_prefix(size);
    if (out.checksums.emplace_back(TakeChecksum(bytes)) != ItemChecksum(memory, record)) {
      return absl::DataLossError(
          absl::StrFormat("item number %d fails its checksum", record.sequence));
    }
    next = record.sequence + 1;
  } while (!bytes.empty());
  return absl::OkStatus();
}

void RunPacker::Add(const Record& record, uint32_t checksum) {
  const size_t size = record.bytes.size();
  const size_t packed = PackedBytes(record.sequence - next_, size);
  if (runs_.empty() || !shape_.Takes(used_, packed)) {
    if (!runs_.empty()) next_ = record.sequence;
    Trim();
    runs_.push_back({.first = next_, .bytes = std::string(std::max(shape_.page, packed), '\0')});
    used_ = 0;
  } else if (used_ + packed > runs_.back().bytes.size()) {
    runs_.back().bytes.resize(used_ + packed);
  }
  char* const start = runs_.back().bytes.data();
  char* out = PutVarint(size, PutVarint(record.sequence - next_, start + used_));
  out = std::copy(record.bytes.begin(), record.bytes.end(), out);
  used_ = PutChecksum(checksum, out) - start;
  next_ = record.sequence + 1;
}

std::vector<Run> RunPacker::TakeFull() {
  std::vector<Run> full = std::exchange(runs_, {});
  runs_.push_back(std::move(full.back()));
  full.pop_back();
  return full;
}

std::vector<Run> RunPacker::Finish() && {
  Trim();
  return std::move(runs_);
}

void RunPacker::Trim() {
  if (runs_.empty()) return;
  std::string& bytes = runs_.back().bytes;
  bytes.resize(used_);
  if (used_ < shape_.page / 2) bytes.shrink_to_fit();
}

}  // namespace engram::journal
