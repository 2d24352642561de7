// The one way into the memories, for every door and for the benchmarks. Calls take and give plain
// values, and engram/v1/engram.proto says what each means. All are thread-safe.
//
// A call on items has two steps, since its patterns can be read only once the memory's widths are
// known: Read or Write gives a handle, and the handle does the work.

#ifndef ENGRAM_SERVER_ENGINE_ENGINE_H_
#define ENGRAM_SERVER_ENGINE_ENGINE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/backup.h"
#include "engine/catalog.h"
#include "engine/reader.h"

namespace engram::engine {

struct MemoryPage {
  std::vector<MemoryInfo> memories;
  std::string next_page_token;  // empty on the last page
};

// The items of a store, which are asked for one at a time.
struct ItemSource {
  size_t count;
  size_t text_bytes;  // at least what all their ids, payloads and tags take
  absl::FunctionRef<absl::Status(size_t position, Item& item)> read;
};

struct StoreSummary {
  uint64_t revision = 0;     // the first that holds the items
  std::optional<Load> load;  // networks only
};

// Changes one memory. Each call is atomic, and durable when it returns.
class Writer {
 public:
  const MemorySpec& spec() const { return spec_; }

  // `receipts` is called for each item in turn, once all are stored. It may move from its argument.
  absl::StatusOr<StoreSummary> Store(const ItemSource& items, const StoreOptions& options,
                                     absl::FunctionRef<void(Receipt&)> receipts) const;
  absl::StatusOr<DeleteOutcome> Delete(std::span<const std::string_view> ids) const {
    return memory_->Delete(ids, task_);
  }

 private:
  friend class Engine;
  Writer(std::shared_ptr<Memory> memory, Task& task)
      : memory_(std::move(memory)), spec_(memory_->snapshot()->spec()), task_(task) {}

  std::shared_ptr<Memory> memory_;
  MemorySpec spec_;
  Task& task_;
};

// Each `task` is one of this engine's budget. Handles must outlive neither it nor the engine.
class Engine {
 public:
  // Loads every memory that fits in `max_ram`.
  static absl::StatusOr<Engine> Open(std::unique_ptr<journal::Journal> journal, size_t max_ram);

  absl::StatusOr<MemoryInfo> CreateMemory(const MemorySpec& spec) const;
  // With `measure`, a network is run on a sample of its items.
  absl::StatusOr<MemoryInfo> GetMemory(std::string_view name, bool allow_stale, bool measure,
                                       Task& task) const;
  // A `page_size` of 0 means the most.
  absl::StatusOr<MemoryPage> ListMemories(std::string_view page_token, size_t page_size,
                                          bool allow_stale) const;
  absl::Status DropMemory(std::string_view name) const { return catalog_->Drop(name); }

  absl::StatusOr<Reader> Read(std::string_view name, bool allow_stale, Task& task) const;
  absl::StatusOr<Writer> Write(std::string_view name, Task& task) const;

  absl::Status Backup(bool allow_stale, Task& task, backup::Sink sink) const;
  static ServerInfo GetServer();

  // The rest is for running the server.
  RamBudget& ram() const { return catalog_->ram(); }
  // Every memory as this server holds it, with no question to the journal.
  std::vector<MemoryInfo> DescribeAll() const;
  // Tells `watcher` whether the journal can be reached: now, and from another thread whenever that
  // changes. It replaces the last watcher, and may be null.
  void Watch(std::function<void(bool healthy)> watcher) const {
    catalog_->Watch(std::move(watcher));
  }
  // Makes work that belongs to no call give up, so that the server can stop.
  void Stop() const { catalog_->Stop(); }
  // Returns once no merge of segments is due.
  void WaitUntilCompacted() const { catalog_->WaitUntilCompacted(); }

 private:
  explicit Engine(std::unique_ptr<Catalog> catalog) : catalog_(std::move(catalog)) {}

  std::unique_ptr<Catalog> catalog_;
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_ENGINE_H_
