#include "memory/catalog.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "engram/limits.h"
#include "engram/status.h"
#include "memory/checks.h"

namespace engram::memory {
namespace {

absl::Status Missing(std::string_view name) {
  if (name.empty()) return Invalid("memory: is missing; give the memory's name");
  return absl::NotFoundError(absl::StrFormat("memory %s does not exist", Quoted(name)));
}

bool Agree(const std::shared_ptr<Memory>& held,
           const std::optional<storage::StoredMemory>& stored) {
  return stored ? held != nullptr && held->id() == stored->id : held == nullptr;
}

// Networks load first, while there is room to derive their weights. Then small memories come before
// large ones, so that one that is too large costs no other its place.
bool LoadsBefore(const storage::StoredMemory& a, const storage::StoredMemory& b) {
  const auto weights = [](const storage::StoredMemory& stored) {
    return models::ModelBytes(stored.spec,
                              std::min<size_t>(stored.position.next_sequence, kMaxBits));
  };
  return std::pair(weights(b), a.position.next_sequence) <
         std::pair(weights(a), b.position.next_sequence);
}

}  // namespace

Catalog::Catalog(std::unique_ptr<storage::Journal> journal, size_t max_ram)
    : journal_(std::move(journal)),
      exclusive_(journal_->exclusive()),
      ram_(max_ram, [this] { compactor_.Wake(); }),
      surroundings_{*journal_, ram_, [this] { compactor_.Wake(); },
                    [this] { return stopping_.load(); }},
      compactor_([this] { return CompactAll(); }) {}

absl::StatusOr<std::unique_ptr<Catalog>> Catalog::Open(std::unique_ptr<storage::Journal> journal,
                                                       size_t max_ram) {
  std::unique_ptr<Catalog> catalog(new Catalog(std::move(journal), max_ram));
  ENGRAM_ASSIGN_OR_RETURN(auto all, catalog->journal_->List());
  std::ranges::stable_sort(all, LoadsBefore);
  for (const storage::StoredMemory& stored : all) {
    const absl::Status status = catalog->Add(stored)->CatchUp();
    if (absl::IsNotFound(status)) {
      catalog->Remove(stored.spec.name);  // another server has just dropped it
    } else if (!status.ok()) {
      return status;
    }
  }
  if (catalog->exclusive_) return catalog;
  catalog->follower_.emplace([&self = *catalog] {
    absl::Status status = self.Refresh();
    if (status.ok() || absl::IsUnavailable(status)) return status;
    // If it is the list that fails, as with one damaged description, no memory is being followed.
    const absl::Status listed = self.journal_->List().status();
    return listed.ok() ? status : absl::UnavailableError(listed.message());
  });
  return catalog;
}

absl::StatusOr<std::shared_ptr<Memory>> Catalog::Create(const MemorySpec& spec) {
  ENGRAM_RETURN_IF_ERROR(CheckSpec(spec));
  if (Count() >= kMaxMemories) ENGRAM_RETURN_IF_ERROR(Refresh());
  const std::lock_guard lock(change_mutex_);
  ENGRAM_RETURN_IF_ERROR(exclusive_ ? ResolveDoubt() : Reconcile(spec.name).status());
  if (Held(spec.name) != nullptr) {
    return absl::AlreadyExistsError(absl::StrFormat(
        "memory %s already exists; drop it or choose another name", Quoted(spec.name)));
  }
  if (Count() >= kMaxMemories) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("the server holds its limit of %d memories; drop one", kMaxMemories));
  }
  RamBudget::Share reserved(ram_);
  const size_t bytes = models::ModelBytes(spec, 1);
  ENGRAM_RETURN_IF_ERROR(
      reserved.Grow({}, Memory::kEmpty + Footprint{bytes, bytes}, "this memory"));
  ENGRAM_RETURN_IF_ERROR(ChangeName(spec.name, [&] {
    ENGRAM_ASSIGN_OR_RETURN(const storage::StoredMemory stored, journal_->Create(spec));
    Add(stored);
    return absl::OkStatus();
  }));
  return Held(spec.name);
}

absl::StatusOr<std::shared_ptr<Memory>> Catalog::Find(std::string_view name, Freshness freshness) {
  if (exclusive_ || freshness == Freshness::kStale || name.empty()) {
    // A journal that cannot be read must not stop the reads of what is in RAM.
    const absl::Status settled = exclusive_ ? Refresh() : absl::OkStatus();
    std::shared_ptr<Memory> memory = Held(name);
    if (memory == nullptr) return settled.ok() ? Missing(name) : settled;
    if (exclusive_ && memory->snapshot()->unloaded()) ENGRAM_RETURN_IF_ERROR(memory->CatchUp());
    return memory;
  }
  ENGRAM_ASSIGN_OR_RETURN(std::optional<storage::StoredMemory> stored, journal_->Find(name));
  return Follow(name, std::move(stored));
}

absl::Status Catalog::Drop(std::string_view name) {
  const std::lock_guard lock(change_mutex_);
  // An earlier drop whose outcome was unknown may turn out to have done the job.
  const bool was_held = Held(name) != nullptr;
  ENGRAM_RETURN_IF_ERROR(exclusive_ ? ResolveDoubt() : Reconcile(name).status());
  const std::shared_ptr<Memory> memory = Held(name);
  if (memory == nullptr) return exclusive_ && was_held ? absl::OkStatus() : Missing(name);
  return ChangeName(name, [&] {
    absl::Status status = journal_->Drop(memory->id());
    if (!status.ok() && !absl::IsNotFound(status)) return status;
    Remove(name);
    return status.ok() ? status : Missing(name);  // another server dropped it first
  });
}

// If a create or a drop fails, the journal may have made the change all the same. A replica asks
// the journal before each call anyway. A single server asks once, in ResolveDoubt.
absl::Status Catalog::ChangeName(std::string_view name, absl::FunctionRef<absl::Status()> change) {
  doubtful_name_ = name;
  absl::Cleanup doubt = [this] { in_doubt_ = exclusive_; };
  ENGRAM_RETURN_IF_ERROR(change());
  std::move(doubt).Cancel();
  return absl::OkStatus();
}

absl::Status Catalog::ResolveDoubt() {
  if (in_doubt_) ENGRAM_RETURN_IF_ERROR(Reconcile(doubtful_name_).status());
  in_doubt_ = false;
  return absl::OkStatus();
}

absl::Status Catalog::Refresh() {
  if (exclusive_) {
    if (!in_doubt_) return absl::OkStatus();
    const std::lock_guard lock(change_mutex_);
    return ResolveDoubt();
  }
  std::map<std::string, std::optional<storage::StoredMemory>> names;
  ENGRAM_ASSIGN_OR_RETURN(const auto all, journal_->List());
  for (const storage::StoredMemory& stored : all) names.emplace(stored.spec.name, stored);
  {
    const std::lock_guard lock(map_mutex_);
    for (const auto& [name, memory] : memories_) names.try_emplace(name);
  }
  absl::Status first_failure;
  for (auto& [name, stored] : names) {
    absl::Status status = Follow(name, std::move(stored)).status();
    if (absl::IsUnavailable(status)) return status;
    if (!absl::IsNotFound(status)) first_failure.Update(status);
  }
  return first_failure;
}

void Catalog::Watch(Follower::Watcher watcher) {
  if (follower_) {
    follower_->Watch(std::move(watcher));
  } else if (watcher) {
    watcher(true);
  }
}

// Brings what is held under `name` up to `stored`, which the journal has just said of it.
absl::StatusOr<std::shared_ptr<Memory>> Catalog::Follow(
    std::string_view name, std::optional<storage::StoredMemory> stored) {
  std::shared_ptr<Memory> memory = Held(name);
  if (!Agree(memory, stored)) {
    const std::lock_guard lock(change_mutex_);
    ENGRAM_ASSIGN_OR_RETURN(stored, Reconcile(name));
    memory = Held(name);
  }
  if (!stored) return Missing(name);
  const absl::Status status = memory->CatchUp(stored->position);
  if (status.ok()) return memory;
  return absl::IsNotFound(status) ? Missing(name) : status;
}

// Makes the name stand for the memory that it stands for in the journal. A new one is still empty.
absl::StatusOr<std::optional<storage::StoredMemory>> Catalog::Reconcile(std::string_view name) {
  ENGRAM_ASSIGN_OR_RETURN(std::optional<storage::StoredMemory> stored, journal_->Find(name));
  if (Agree(Held(name), stored)) return stored;
  if (stored) {
    Add(*stored);
  } else {
    Remove(name);
  }
  return stored;
}

std::shared_ptr<Memory> Catalog::Add(const storage::StoredMemory& stored) {
  auto memory = std::make_shared<Memory>(surroundings_, stored);
  std::shared_ptr<Memory> replaced;  // freed after the lock
  const std::lock_guard lock(map_mutex_);
  replaced = std::exchange(memories_[stored.spec.name], memory);
  return memory;
}

void Catalog::Remove(std::string_view name) {
  decltype(memories_)::node_type removed;  // freed after the lock
  const std::lock_guard lock(map_mutex_);
  removed = memories_.extract(memories_.find(name));
}

std::shared_ptr<Memory> Catalog::Held(std::string_view name) const {
  const std::lock_guard lock(map_mutex_);
  const auto found = memories_.find(name);
  return found == memories_.end() ? nullptr : found->second;
}

size_t Catalog::Count() const {
  const std::lock_guard lock(map_mutex_);
  return memories_.size();
}

std::vector<std::shared_ptr<Memory>> Catalog::List(std::string_view after, size_t most) const {
  std::vector<std::shared_ptr<Memory>> page;
  const std::lock_guard lock(map_mutex_);
  for (auto it = memories_.upper_bound(after); it != memories_.end() && page.size() < most; ++it) {
    page.push_back(it->second);
  }
  return page;
}

bool Catalog::CompactAll() const {
  bool worked = false;
  std::shared_ptr<Memory> untidiest;
  size_t most_deleted = 0;
  for (const std::shared_ptr<Memory>& memory : List("", SIZE_MAX)) {
    worked |= memory->Compact(/*clean_up=*/false);
    const Footprint ram = memory->snapshot()->footprint();
    if (ram.held - ram.live <= most_deleted) continue;
    most_deleted = ram.held - ram.live;
    untidiest = memory;
  }
  if (untidiest != nullptr && ram_.WantsCleanup()) worked |= untidiest->Compact(/*clean_up=*/true);
  return worked;
}

}  // namespace engram::memory
