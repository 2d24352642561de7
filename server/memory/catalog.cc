#include "memory/catalog.h"

#include <utility>

#include "engram/limits.h"
#include "engram/status.h"
#include "memory/checks.h"

namespace engram::memory {

Catalog::Catalog(std::unique_ptr<storage::Journal> journal, size_t max_ram)
    : journal_(std::move(journal)), ram_(max_ram), compactor_([this] { return CompactAll(); }) {}

absl::StatusOr<std::unique_ptr<Catalog>> Catalog::Open(std::unique_ptr<storage::Journal> journal,
                                                       size_t max_ram) {
  std::unique_ptr<Catalog> catalog(new Catalog(std::move(journal), max_ram));
  ENGRAM_ASSIGN_OR_RETURN(const auto all, catalog->journal_->List());
  for (const storage::StoredMemory& stored : all) {
    ENGRAM_RETURN_IF_ERROR(
        At("memory " + Quoted(stored.spec.name), catalog->Add(stored)->CatchUp()));
  }
  return catalog;
}

std::shared_ptr<Memory> Catalog::Add(const storage::StoredMemory& stored) {
  auto memory = std::make_shared<Memory>(*journal_, ram_, stored, [this] { compactor_.Wake(); });
  const std::lock_guard lock(map_mutex_);
  return memories_[stored.spec.name] = std::move(memory);
}

absl::StatusOr<std::shared_ptr<Memory>> Catalog::Create(const MemorySpec& spec) {
  ENGRAM_RETURN_IF_ERROR(CheckSpec(spec));
  const std::lock_guard lock(change_mutex_);
  if (Find(spec.name).ok()) {
    return absl::AlreadyExistsError(absl::StrFormat(
        "memory %s already exists; drop it or choose another name", Quoted(spec.name)));
  }
  if (memories_.size() >= kMaxMemories) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("the server holds its limit of %d memories; drop one", kMaxMemories));
  }
  RamBudget::Share reserved(ram_);
  ENGRAM_RETURN_IF_ERROR(reserved.Grow(models::ModelBytes(spec, 1), "this network"));
  ENGRAM_ASSIGN_OR_RETURN(const storage::StoredMemory stored, journal_->Create(spec));
  return Add(stored);
}

absl::StatusOr<std::shared_ptr<Memory>> Catalog::Find(std::string_view name) const {
  const std::lock_guard lock(map_mutex_);
  const auto found = memories_.find(name);
  if (found != memories_.end()) return found->second;
  if (name.empty()) return Invalid("memory: is missing; give the memory's name");
  return absl::NotFoundError(absl::StrFormat("memory %s does not exist", Quoted(name)));
}

absl::Status Catalog::Drop(std::string_view name) {
  const std::lock_guard lock(change_mutex_);
  ENGRAM_ASSIGN_OR_RETURN(const std::shared_ptr<Memory> memory, Find(name));
  // NotFound means that an earlier drop, whose outcome was unknown, went through.
  if (absl::Status s = journal_->Drop(memory->id()); !s.ok() && !absl::IsNotFound(s)) return s;
  const std::lock_guard map_lock(map_mutex_);
  memories_.erase(memories_.find(name));
  return absl::OkStatus();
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
  for (const std::shared_ptr<Memory>& memory : List("", kMaxMemories)) worked |= memory->Compact();
  return worked;
}

}  // namespace engram::memory
