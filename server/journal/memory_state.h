// What a journal keeps about a memory beside its items, whatever the database.

#ifndef ENGRAM_SERVER_JOURNAL_MEMORY_STATE_H_
#define ENGRAM_SERVER_JOURNAL_MEMORY_STATE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "journal/journal.h"
#include "journal/record.h"
#include "journal/run.h"

namespace engram::journal {

// A memory's items are dealt into lanes by the hashes of their ids, just as they are into shards,
// and a run holds items of one lane. So a shard needs only the runs of the lanes that it overlaps.
struct Lanes {
  uint32_t HashOf(std::string_view record) const {
    return record::IdHash(record.substr(std::min(id_offset, record.size())));
  }
  uint32_t Of(std::string_view record) const {
    return count == 1 ? 0 : Shard::Of(HashOf(record), count);
  }
  // A shard overlaps these two lanes and those between them.
  uint32_t First(Shard shard) const { return Shard::Of(shard.lowest_hash(), count); }
  uint32_t Last(Shard shard) const { return Shard::Of(shard.highest_hash(), count); }

  uint32_t count = 1;
  size_t id_offset = 0;  // in a record
};

// What becomes of an item that is already stored.
struct ItemEdit {
  uint64_t sequence = 0;
  std::optional<std::string_view> record;  // nothing, if it is removed
};

// What one commit does to one lane. Both lists are ascending, and an edit may be to an added item.
struct LaneEdit {
  bool empty() const { return edits.empty() && added.empty(); }

  std::vector<ItemEdit> edits;
  std::vector<Record> added;
};

// What has happened in some lanes since a reader's position, in any order.
struct Missed {
  std::vector<uint64_t> removed;
  std::vector<uint64_t> rewritten;
  uint64_t added = 0;  // how many items, including those that were removed again
};

struct MemoryState {
  struct RecentEdit {
    uint64_t revision = 0;  // the first that shows it
    uint64_t sequence = 0;
    bool rewritten = false;  // or else removed
  };

  // DataLoss unless the last two are what EncodeSpec and Encode gave for that id and name, and
  // FailedPrecondition if the specification is a newer server's.
  static absl::StatusOr<MemoryState> Decode(MemoryId id, std::string_view name,
                                            std::string_view sealed_spec, std::string_view sealed);
  // The specification, which only a rename changes. InvalidArgument if Decode would refuse it.
  absl::StatusOr<std::string> EncodeSpec() const;
  // The rest, which each commit changes.
  std::string Encode() const;

  Lanes lanes() const;

  // Moves the position past the revisions, keeps the newest `kept` edits, and returns what they do
  // to each lane. The tallies are left to the caller. Aborted if they start elsewhere.
  absl::StatusOr<std::vector<LaneEdit>> Advance(std::span<const Revision> revisions, size_t kept);

  // What a reader of all lanes at `from` has missed. OutOfRange if that is not known.
  absl::StatusOr<Missed> MissedSince(Position from) const;

  // Puts the memory's name before the message of a DataLoss.
  absl::Status Named(const absl::Status& status) const;

  StoredMemory memory;
  std::vector<Tally> tallies = {{}};  // of the live items in each lane
  uint64_t age = 0;                   // counts revisions, removals and rewrites
  // Every edit by a revision after `horizon` is in `recent`, oldest first.
  uint64_t horizon = 0;
  std::vector<RecentEdit> recent;
};

// DataLoss about a memory's row, which `how` finishes the sentence about.
absl::Status BadDescription(std::string_view name, std::string_view how = "fails its checksum");
absl::Status NameIsTaken(std::string_view name);
absl::Status NoSuchName(std::string_view name);
absl::Status WasDropped();

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_MEMORY_STATE_H_
