#ifndef ENGRAM_SERVER_ENGINE_READER_H_
#define ENGRAM_SERVER_ENGINE_READER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/ram/task.h"
#include "engine/snapshot.h"
#include "engram/options.h"

namespace engram::engine {

class Query;

// The most memories in a page, and the usual number of items.
inline constexpr size_t kPageSize = 1000;

// A match as the search found it. Its item is copied only for a sink that asks.
class MatchView {
 public:
  MatchView(const ItemSet& items, const Query& query, const bits::Hit& hit)
      : items_(items), query_(query), hit_(hit) {}

  uint32_t distance() const { return hit_.distance; }
  // These reuse the storage of their argument. The second leaves the younger item's id alone.
  void CopyTo(Match& match) const;
  void CopyTo(Pair& pair) const;

 private:
  void CopyCloseness(auto& to) const;

  const ItemSet& items_;
  const Query& query_;
  const bits::Hit& hit_;
};

// Takes results in the order of their cues, a part at a time, since one result may be of any size.
class ResultSink {
 public:
  virtual ~ResultSink() = default;

  // The next result, without its matches, its trace and `found`. It lasts until the next call.
  virtual absl::Status Begin(const Result& result) = 0;
  // That result's matches and then its steps. Each returns false to be spared the rest of both.
  virtual absl::StatusOr<bool> Add(const MatchView& match) = 0;
  virtual absl::StatusOr<bool> Add(const Step& step) = 0;
  // Whether it would take a match of any later result. If not, they need not be searched for.
  virtual bool wants_matches() const { return true; }
};

// Returns false if it has no room for the item, which ends the call without it.
using ItemSink = absl::FunctionRef<absl::StatusOr<bool>(const Item&)>;

// Is told now and then how many of the items that count have been looked at.
using ProgressSink = absl::FunctionRef<absl::Status(size_t done, size_t total)>;

// Takes groups an item at a time, since one may be of any size.
struct GroupSink {
  absl::FunctionRef<absl::Status(size_t size)> begin;
  absl::FunctionRef<absl::Status(const std::string& id)> add;
};

// One revision of one memory. It stays whole, and delays no writer, for as long as this lives. An
// error from a sink ends the call with that error.
class Reader {
 public:
  const MemorySpec& spec() const { return snapshot_->spec(); }
  uint64_t revision() const { return snapshot_->revision(); }
  size_t size() const { return snapshot_->items().size(); }

  // Recall or Complete. Each side of a cue is empty or has the memory's width.
  absl::Status Ask(QueryCall call, const QueryOptions& options, std::span<const Cue> cues,
                   ResultSink& sink) const;

  absl::Status Pairs(const QueryOptions& options, absl::FunctionRef<absl::Status(const Pair&)> sink,
                     ProgressSink progress) const;
  absl::Status Groups(const QueryOptions& options, GroupSink sink, ProgressSink progress) const;

  // Gives, for each id that it got to, whether an item has it.
  absl::StatusOr<std::vector<bool>> Get(std::span<const std::string_view> ids, ItemSink sink) const;
  // Gives the token of the next page, which is empty after the last. A `page_size` of 0 means the
  // usual, and SIZE_MAX every item.
  absl::StatusOr<std::string> List(std::string_view page_token, size_t page_size,
                                   ItemSink sink) const;

  // The weight matrix has a row for each key bit, and comes row after row.
  size_t weight_columns() const;
  absl::Status Weights(absl::FunctionRef<absl::Status(double)> sink) const;

 private:
  friend class Engine;
  Reader(journal::MemoryId id, std::shared_ptr<const Snapshot> snapshot, Task& task)
      : id_(id), snapshot_(std::move(snapshot)), task_(task) {}

  journal::MemoryId id_;
  std::shared_ptr<const Snapshot> snapshot_;
  Task& task_;
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_READER_H_
