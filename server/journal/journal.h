#ifndef ENGRAM_SERVER_JOURNAL_JOURNAL_H_
#define ENGRAM_SERVER_JOURNAL_JOURNAL_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engram/types.h"

namespace engram::journal {

// Never reused, so a dropped and re-created name is another memory.
using MemoryId = uint64_t;

// How far a memory has come. A new one is at {0, 0}.
struct Position {
  uint64_t revision = 0;
  // Items are numbered in the order stored, which is their age. Numbers are never reused.
  uint64_t next_sequence = 0;
  // A random number that the last revision was committed with. A shared database can lose its last
  // revisions, in a failover or a restore, and then take others under the same numbers. A replica
  // that holds the lost revision 7 sees by the stamp that the database's revision 7 is another one.
  // An exclusive journal has no replicas, so its stamps are all 0.
  uint64_t stamp = 0;

  friend bool operator==(const Position&, const Position&) = default;
};

struct StoredMemory {
  MemoryId id = 0;
  MemorySpec spec;
  Position position;
};

// An encoded item (record.h) and its number. One that comes from a journal has passed its checksum.
struct Record {
  uint64_t sequence = 0;
  std::string_view bytes;
};

// One of `count` equal ranges of the hashes of ids (record::IdHash), counted from 0.
struct Shard {
  // The index of the range that holds a hash.
  static uint32_t Of(uint32_t hash, uint32_t count) { return uint64_t{hash} * count >> 32; }

  bool Holds(uint32_t hash) const { return Of(hash, count) == index; }
  uint32_t lowest_hash() const { return ((uint64_t{index} << 32) + count - 1) / count; }
  uint32_t highest_hash() const { return (((uint64_t{index} + 1) << 32) - 1) / count; }

  uint32_t index = 0;
  uint32_t count = 1;
};

// One atomic change to a memory.
struct Revision {
  // Where the memory then stands.
  Position to() const { return {from.revision + 1, from.next_sequence + added.size(), stamp}; }

  // Where the memory must stand.
  Position from;
  // The numbers of live items, ascending.
  std::vector<uint64_t> removed;
  // Encoded items, numbered from from.next_sequence. The journal looks only at their ids.
  std::vector<std::string_view> added;
  // Random, unless the writer created the memory and is the only one to have written to it.
  uint64_t stamp = 0;
  // New records for live items, which keep their numbers and so their age. Each must keep its id.
  std::vector<Record> rewritten;
  // The hash of the id of each item in `removed`. An exclusive journal does not need them.
  std::vector<uint32_t> removed_hashes;
};

// Receives what changed. The spans and the bytes last only for the call. An error ends the read.
struct ChangeReader {
  // Called at most once, first. Ascending; it may include items that the reader never saw.
  std::function<absl::Status(std::span<const uint64_t> sequences)> removed;
  // Called with the live items that are new to the reader, oldest first, some at a time.
  std::function<absl::Status(std::span<const Record> records)> added;
  // Called before `added`, in the same way, with the new records of items that the reader holds. A
  // reader that leaves this null is told to start again if there are any.
  std::function<absl::Status(std::span<const Record> records)> rewritten;
  // The items that the reader wants. A reader that changes its shard must start again.
  Shard shard;
};

// The durable truth: every memory's specification and live items. All methods are thread-safe, and
// a write is on stable storage when it returns OK.
//
// Errors common to all: ResourceExhausted (the disk is full), Unavailable (an I/O error or a lost
// database; a write may or may not have happened), DataLoss (damage, named in the message).
class Journal {
 public:
  // Holds off a memory's other writers until it is destroyed.
  class Turn {
   public:
    virtual ~Turn() = default;
  };

  virtual ~Journal() = default;

  // Whether nobody else writes, so that its owner knows of every change without asking.
  virtual bool exclusive() const = 0;

  virtual absl::StatusOr<std::vector<StoredMemory>> List() = 0;

  // The memory that had this name, if any, at some moment during the call.
  virtual absl::StatusOr<std::optional<StoredMemory>> Find(std::string_view name) {
    const absl::StatusOr<std::vector<StoredMemory>> all = List();
    if (!all.ok()) return all.status();
    for (const StoredMemory& memory : *all) {
      if (memory.spec.name == name) return memory;
    }
    return std::nullopt;
  }

  // AlreadyExists if the name is taken, and InvalidArgument if CheckSpec refuses.
  virtual absl::StatusOr<StoredMemory> Create(const MemorySpec& spec) = 0;

  // NotFound if there is no such memory.
  virtual absl::Status Drop(MemoryId memory) = 0;

  // Gives a memory another name in one step, and keeps its id and position. NotFound if no memory
  // is named `from`. AlreadyExists if one is named `to`, unless `replace` is set and that is
  // another memory, which the same step then drops.
  virtual absl::Status Rename(std::string_view from, std::string_view to, bool replace) = 0;

  // Commits consecutive revisions, all or none. It is a compare-and-swap: Aborted if the memory
  // does not stand at the first one's `from`, NotFound if it was dropped.
  virtual absl::Status Commit(MemoryId memory, std::span<const Revision> revisions) = 0;

  // After an Aborted commit, waits in line behind the other writers, so that a slow one does not
  // lose to quick ones for ever. The turn lapses soon after `needed`. Only fairness rests on it,
  // and it may be null.
  virtual std::unique_ptr<Turn> AwaitTurn(MemoryId /*memory*/,
                                          std::chrono::milliseconds /*needed*/) {
    return nullptr;
  }

  // Reads, from one consistent state, what takes a reader at `from` to the present, and returns the
  // present position. From {0, 0} that is every live item. OutOfRange, before any call to `reader`,
  // if the journal cannot tell (it no longer keeps the changes since then, or never stood at
  // `from`): start again from {0, 0}. NotFound if the memory was dropped. Lost items show only at
  // the end, so discard what a failed read delivered.
  virtual absl::StatusOr<Position> Read(MemoryId memory, Position from,
                                        const ChangeReader& reader) = 0;
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_JOURNAL_H_
