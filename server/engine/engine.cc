#include "engine/engine.h"

#include <algorithm>

#include "engine/load_sample.h"
#include "engram/limits.h"
#include "engram/status.h"
#include "engram/version.h"
#include "search/common/parallel.h"
#include "search/scan/scan.h"

namespace engram::engine {
namespace {

Freshness Allowing(bool stale) { return stale ? Freshness::kStale : Freshness::kFresh; }

}  // namespace

absl::StatusOr<StoreSummary> Writer::Store(const ItemSource& items, const StoreOptions& options,
                                           absl::FunctionRef<void(Receipt&)> receipts) const {
  ENGRAM_RETURN_IF_ERROR(CheckStore(spec_, options));
  // An item may gain a hash id, and the length of its payload.
  const size_t detail_bytes = items.text_bytes + items.count * 21;
  ItemList batch(bits::Layout::Of(spec_));
  Claim ram(task_);
  ENGRAM_RETURN_IF_ERROR(ram.Resize(ItemList::BytesFor(batch.layout(), items.count, detail_bytes)));
  batch.Reserve(items.count, detail_bytes);
  Item item;
  for (size_t i = 0; i < items.count; ++i) {
    absl::Status status = items.read(i, item);
    if (status.ok()) status = batch.Add(item);
    if (!status.ok()) return At("items", i, status);
  }

  ENGRAM_ASSIGN_OR_RETURN(auto outcome, memory_->Store(batch, options, task_));
  Receipt receipt;
  for (size_t i = 0; i < batch.size(); ++i) {
    batch.details(i).CopyId(receipt.id);
    receipt.fate = outcome.fates[i];
    if (!outcome.blocking_ids.empty()) receipt.blocking_id = std::move(outcome.blocking_ids[i]);
    receipts(receipt);
  }
  // The items are stored by now, so a sample that cannot be taken is no reason to fail.
  const Snapshot& after = *outcome.snapshot;
  return StoreSummary{after.revision(),
                      MeasureLoad(after, Trial::kOwnKeys, task_).value_or(after.model().load())};
}

absl::StatusOr<Engine> Engine::Open(std::unique_ptr<journal::Journal> journal, size_t max_ram) {
  ENGRAM_ASSIGN_OR_RETURN(auto catalog, Catalog::Open(std::move(journal), max_ram));
  return Engine(std::move(catalog));
}

absl::StatusOr<MemoryInfo> Engine::CreateMemory(const MemorySpec& spec) const {
  ENGRAM_ASSIGN_OR_RETURN(const auto memory, catalog_->Create(spec));
  return memory->snapshot()->Describe();
}

absl::StatusOr<MemoryInfo> Engine::GetMemory(std::string_view name, bool allow_stale, bool measure,
                                             Task& task) const {
  ENGRAM_ASSIGN_OR_RETURN(const auto memory, catalog_->Find(name, Allowing(allow_stale)));
  const std::shared_ptr<const Snapshot> snapshot = memory->snapshot();
  MemoryInfo info = snapshot->Describe();
  if (measure && info.load) {
    ENGRAM_ASSIGN_OR_RETURN(info.load, MeasureLoad(*snapshot, Trial::kOwnAndDamagedKeys, task));
  }
  return info;
}

absl::StatusOr<MemoryPage> Engine::ListMemories(std::string_view page_token, size_t page_size,
                                                bool allow_stale) const {
  if (page_size == 0 || page_size > kPageSize) page_size = kPageSize;
  if (!allow_stale) ENGRAM_RETURN_IF_ERROR(catalog_->Refresh());
  MemoryPage page;
  for (const auto& memory : catalog_->List(page_token, page_size + 1)) {
    page.memories.push_back(memory->snapshot()->Describe());
  }
  if (page.memories.size() > page_size) {
    page.memories.pop_back();
    page.next_page_token = page.memories.back().spec.name;
  }
  return page;
}

absl::StatusOr<Reader> Engine::Read(std::string_view name, bool allow_stale, Task& task) const {
  ENGRAM_ASSIGN_OR_RETURN(const auto memory, catalog_->Find(name, Allowing(allow_stale)));
  ENGRAM_ASSIGN_OR_RETURN(auto snapshot, memory->Read());
  return Reader(memory->id(), std::move(snapshot), task);
}

absl::StatusOr<Writer> Engine::Write(std::string_view name, Task& task) const {
  ENGRAM_ASSIGN_OR_RETURN(auto memory, catalog_->Find(name));
  return Writer(std::move(memory), task);
}

absl::Status Engine::Backup(bool allow_stale, Task& task, backup::Sink sink) const {
  if (!allow_stale) ENGRAM_RETURN_IF_ERROR(catalog_->Refresh());
  return backup::Take(*catalog_, task, sink);
}

ServerInfo Engine::GetServer() {
  return {ENGRAM_VERSION, std::string(bits::InstructionSet()),
          static_cast<uint32_t>(bits::Threads())};
}

std::vector<MemoryInfo> Engine::DescribeAll() const {
  std::vector<MemoryInfo> all;
  for (const auto& memory : catalog_->List("", SIZE_MAX)) {
    all.push_back(memory->snapshot()->Describe());
  }
  return all;
}

}  // namespace engram::engine
