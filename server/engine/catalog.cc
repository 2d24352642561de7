#include "engine/catalog.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "engram/checks.h"
#include "engram/limits.h"
#include "engram/status.h"

namespace engram::engine {
namespace {

absl::Status Missing(std::string_view name) {
  if (name.empty()) return Invalid("memory: is missing; give the memory's name");
  return absl::NotFoundError(absl::StrFormat("memory %s does not exist", Quoted(name)));
}

bool Agree(const std::shared_ptr<Memory>& held,
           const std::optional<journal::StoredMemory>& stored) {
  return stored ? held != nullptr && held->id() == stored->id : held == nullptr;
}

// Networks load first, while there is room to derive their weights, starting with the one that
// needs the most. Then small memories come before large ones, so that one that is too large costs
// no other its place.
bool LoadsBefore(const MemoryInfo& a, const MemoryInfo& b) {
  const auto scratch = [](const MemoryInfo& info) {
    // The weights that remain are about half of the peak, or in `delta` a quarter.
    const size_t peak = ModelBytes(info.spec, info.items);
    return info.spec.model == Model::kDelta ? peak / 4 * 3 : peak / 2;
  };
  return std::pair(scratch(b), a.ram_bytes) < std::pair(scratch(a), b.ram_bytes);
}

}  // namespace

Catalog::Catalog(std::unique_ptr<journal::Journal> journal, size_t max_ram)
    : journal_(std::move(journal)),
      exclusive_(journal_->exclusive()),
      ram_(max_ram, [this] { compactor_.Hurry(); }),
      surroundings_{*journal_, ram_, [this] { compactor_.Wake(); },
                    [this] { return stopping_.load(); },
                    [this](const Snapshot& stand_in) { LogIfUnloaded(stand_in); }},
      compactor_([this] { return CompactAll(); }) {}

absl::StatusOr<std::unique_ptr<Catalog>> Catalog::Open(std::unique_ptr<journal::Journal> journal,
                                                       size_t max_ram) {
  std::unique_ptr<Catalog> catalog(new Catalog(std::move(journal), max_ram));
  ENGRAM_RETURN_IF_ERROR(catalog->LoadAll());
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

// The size of a memory is known only once it has been read. So if some did not fit, they are put in
// the best order, and those from the first that did not fit onwards are loaded again.
absl::Status Catalog::LoadAll() {
  ENGRAM_ASSIGN_OR_RETURN(auto all, journal_->List());
  ENGRAM_RETURN_IF_ERROR(Load(all));
  std::erase_if(all, [this](const auto& stored) { return Held(stored.spec.name) == nullptr; });
  const auto info = [this](const journal::StoredMemory& stored) {
    return Held(stored.spec.name)->snapshot()->Describe();
  };
  const auto unloaded = [&](const journal::StoredMemory& stored) { return info(stored).unloaded; };
  if (std::ranges::any_of(all, unloaded)) std::ranges::stable_sort(all, LoadsBefore, info);
  const std::span rest(std::ranges::find_if(all, unloaded), all.end());
  if (!std::ranges::all_of(rest, unloaded)) ENGRAM_RETURN_IF_ERROR(Load(rest));
  started_ = true;
  for (const auto& memory : List("", SIZE_MAX)) LogIfUnloaded(*memory->snapshot());
  return absl::OkStatus();
}

// Loads the memories in turn, in place of any that have their names.
absl::Status Catalog::Load(std::span<const journal::StoredMemory> memories) {
  for (const journal::StoredMemory& stored : memories) Add(stored);
  for (const journal::StoredMemory& stored : memories) {
    absl::Status status = Held(stored.spec.name)->CatchUp();
    if (absl::IsNotFound(status)) {
      Remove(stored.spec.name);  // another server has just dropped it
    } else if (!status.ok()) {
      return status;
    }
  }
  return absl::OkStatus();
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
  const size_t bytes = ModelBytes(spec, 1);
  ENGRAM_RETURN_IF_ERROR(reserved.Grow({}, Memory::kEmpty + Footprint{bytes, bytes},
                                       /*same_size=*/false, "this memory"));
  ENGRAM_RETURN_IF_ERROR(ChangeName(spec.name, [&] {
    ENGRAM_ASSIGN_OR_RETURN(const journal::StoredMemory stored, journal_->Create(spec));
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
  ENGRAM_ASSIGN_OR_RETURN(std::optional<journal::StoredMemory> stored, journal_->Find(name));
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

// While the server starts, a memory that did not fit may yet get the place of another.
void Catalog::LogIfUnloaded(const Snapshot& snapshot) const {
  const absl::Status status = snapshot.CheckLoaded();
  if (started_ && !status.ok()) spdlog::error("{}", static_cast<std::string>(status.message()));
}

absl::Status Catalog::Refresh() {
  if (exclusive_) {
    if (!in_doubt_) return absl::OkStatus();
    const std::lock_guard lock(change_mutex_);
    return ResolveDoubt();
  }
  std::map<std::string, std::optional<journal::StoredMemory>> names;
  ENGRAM_ASSIGN_OR_RETURN(const auto all, journal_->List());
  for (const journal::StoredMemory& stored : all) names.emplace(stored.spec.name, stored);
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

void Catalog::Watch(cluster::Follower::Watcher watcher) {
  if (follower_) {
    follower_->Watch(std::move(watcher));
  } else if (watcher) {
    watcher(true);
  }
}

// Brings what is held under `name` up to `stored`, which the journal has just said of it.
absl::StatusOr<std::shared_ptr<Memory>> Catalog::Follow(
    std::string_view name, std::optional<journal::StoredMemory> stored) {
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
absl::StatusOr<std::optional<journal::StoredMemory>> Catalog::Reconcile(std::string_view name) {
  ENGRAM_ASSIGN_OR_RETURN(std::optional<journal::StoredMemory> stored, journal_->Find(name));
  if (Agree(Held(name), stored)) return stored;
  if (stored) {
    Add(*stored);
  } else {
    Remove(name);
  }
  return stored;
}

std::shared_ptr<Memory> Catalog::Add(const journal::StoredMemory& stored) {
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

// It holds one memory at a time, so that a merge in one does not keep a dropped one in RAM.
bool Catalog::CompactAll() const {
  std::vector<std::weak_ptr<Memory>> all;
  for (const std::shared_ptr<Memory>& memory : List("", SIZE_MAX)) all.emplace_back(memory);
  bool worked = false;
  std::weak_ptr<Memory> untidiest;
  size_t most_deleted = 0;
  for (const std::weak_ptr<Memory>& listed : all) {
    const std::shared_ptr<Memory> memory = listed.lock();
    if (memory == nullptr) continue;
    worked |= memory->Compact(/*clean_up=*/false);
    const Footprint ram = memory->snapshot()->footprint();
    if (ram.held - ram.live <= most_deleted) continue;
    most_deleted = ram.held - ram.live;
    untidiest = memory;
  }
  const std::shared_ptr<Memory> memory = untidiest.lock();
  if (memory != nullptr && ram_.WantsCleanup()) worked |= memory->Compact(/*clean_up=*/true);
  return worked;
}

}  // namespace engram::engine
