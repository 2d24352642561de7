#include "engine/replay.h"

#include <algorithm>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "engine/ram/ram_errors.h"
#include "engram/status.h"

namespace engram::engine {
namespace {

// Gathers what a journal reads out. Once that no longer fits, it lets go of it and only counts.
class Replayer {
 public:
  Replayer(const Snapshot& from, Task& task, Claim& ram)
      : from_(from), layout_(from.items().layout()), task_(task), ram_(ram) {
    builder_.emplace(layout_, task.budget().segment_bytes());
  }

  absl::Status Remove(std::span<const uint64_t> sequences) {
    return WhileItFits([&] {
      ENGRAM_RETURN_IF_ERROR(ram_.Resize(sequences.size_bytes()));
      removed_.assign(sequences.begin(), sequences.end());
      return absl::OkStatus();
    });
  }

  absl::Status Add(std::span<const journal::Record> records) {
    ENGRAM_RETURN_IF_ERROR(task_.CheckWanted());
    items_ += records.size();
    for (const journal::Record& record : records) record_bytes_ += record.bytes.size();
    return WhileItFits([&] {
      for (const journal::Record& record : records) {
        absl::Status status = builder_->Next().AddRecord(record.bytes, record.sequence);
        // The journal names the memory in a DataLoss.
        if (absl::IsDataLoss(status)) return status;
        if (!status.ok()) return At("memory " + Quoted(from_.spec().name), status);
      }
      // The open list may be copied as it grows, and again as it becomes a segment.
      const Extent& open = builder_->open();
      return ram_.Resize(BuiltBytes(builder_->built()) + Segment::BytesFor(layout_, open) +
                         std::max(open.detail_bytes, Segment::ScratchBytes(layout_, open)));
    });
  }

  absl::StatusOr<std::shared_ptr<const Snapshot>> Finish(journal::Position position) {
    std::shared_ptr<const Snapshot> next;
    const auto apply = [&] {
      Segments added = std::move(*builder_).Finish();
      const size_t built = BuiltBytes(added);
      ENGRAM_RETURN_IF_ERROR(
          ram_.Resize(built + from_.BytesToApply(removed_.size(), items_, built)));
      next = from_.Apply(removed_, std::move(added), position, task_.cancelled());
      if (next == nullptr) return task_.CheckWanted();
      RamBudget& budget = task_.budget();
      const size_t others = budget.usage().data.live - from_.footprint().live;
      const bool grew = next->footprint().live > from_.footprint().live;
      if (!grew || others + next->footprint().live <= budget.load_limit()) return absl::OkStatus();
      return kOutOfRam;
    };
    ENGRAM_RETURN_IF_ERROR(WhileItFits(apply));
    if (builder_) return next;
    const size_t details =
        record_bytes_ - std::min(record_bytes_, items_ * record::PatternBytes(layout_));
    const size_t bytes = next != nullptr ? next->footprint().live
                                         : Segment::BytesFor(layout_, {items_, details}) +
                                               ModelBytes(from_.spec(), items_);
    return std::make_shared<Snapshot>(from_.spec(), Unloaded{position, items_, bytes});
  }

 private:
  size_t BuiltBytes(const Segments& segments) const {
    size_t total = bits::BytesOf(removed_);
    for (const auto& segment : segments) total += segment->bytes();
    return total;
  }

  // Does a step, unless an earlier one found too little RAM, in the budget or in the machine.
  absl::Status WhileItFits(absl::FunctionRef<absl::Status()> step) {
    try {
      absl::Status status = builder_ ? step() : absl::OkStatus();
      if (!absl::IsResourceExhausted(status)) return status;
    } catch (const std::bad_alloc&) {
      // The machine may have less RAM than the limit says.
    }
    builder_.reset();
    ram_.Shrink(0);
    return absl::OkStatus();
  }

  const Snapshot& from_;
  const bits::Layout& layout_;
  Task& task_;
  Claim& ram_;
  std::vector<uint64_t> removed_;
  std::optional<SegmentBuilder> builder_;
  size_t items_ = 0;
  size_t record_bytes_ = 0;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const Snapshot>> Replay(journal::Journal& journal,
                                                       journal::MemoryId id,
                                                       const std::shared_ptr<const Snapshot>& from,
                                                       Task& task, Claim& ram) {
  Replayer replayer(*from, task, ram);
  // It takes no rewritten records, so the journal answers OutOfRange if there are any.
  const journal::ChangeReader reader{
      .removed = [&](std::span<const uint64_t> sequences) { return replayer.Remove(sequences); },
      .added = [&](std::span<const journal::Record> records) { return replayer.Add(records); }};
  ENGRAM_ASSIGN_OR_RETURN(const journal::Position position,
                          journal.Read(id, from->position(), reader));
  if (position == from->position()) return from;
  return replayer.Finish(position);
}

}  // namespace engram::engine
