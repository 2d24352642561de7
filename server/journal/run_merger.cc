#include "journal/run_merger.h"

#include <algorithm>
#include <array>
#include <bit>

#include "engram/status.h"

namespace engram::journal {
namespace {

constexpr size_t kWindow = 4096;

}  // namespace

void RunMerger::Add(std::string_view bytes, std::span<const Record> records) {
  if (records.empty()) return;
  Held& held = held_.emplace_back();
  held.bytes = bytes;
  held.records.assign(records.begin(), records.end());
  for (Record& record : held.records) {
    record.bytes = {held.bytes.data() + (record.bytes.data() - bytes.data()), record.bytes.size()};
  }
  new_bytes_ += bytes.size();
}

// Sequence numbers are distinct and mostly dense, so they need no comparing. Each round gives every
// number of a window its own slot, and then reads the filled slots in order.
absl::Status RunMerger::Drain(uint64_t end, Deliver deliver) {
  new_bytes_ = 0;
  std::array<const Record*, kWindow> slots;
  for (;;) {
    uint64_t start = end;
    for (const Held& held : held_) start = std::min(start, held.records[held.delivered].sequence);
    if (start == end) return absl::OkStatus();
    const uint64_t width = std::min<uint64_t>(kWindow, end - start);
    std::array<uint64_t, kWindow / 64> filled{};
    for (Held& held : held_) {
      for (const Record& record : std::span(held.records).subspan(held.delivered)) {
        const uint64_t slot = record.sequence - start;
        if (slot >= width) break;
        slots[slot] = &record;
        filled[slot / 64] |= uint64_t{1} << slot % 64;
        ++held.delivered;
      }
    }
    ordered_.clear();
    for (size_t word = 0; word < filled.size(); ++word) {
      for (uint64_t bits = filled[word]; bits != 0; bits &= bits - 1) {
        ordered_.push_back(*slots[64 * word + std::countr_zero(bits)]);
      }
    }
    ENGRAM_RETURN_IF_ERROR(deliver(ordered_));
    held_.remove_if([](const Held& held) { return held.delivered == held.records.size(); });
  }
}

}  // namespace engram::journal
