#include "bench/local_memory.h"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "bench/harness.h"
#include "engine/catalog.h"
#include "engine/query.h"
#include "engine/ram/machine.h"
#include "journal/sqlite/sqlite_journal.h"

namespace engram::bench {

ScratchDirectory::ScratchDirectory() {
  // The usual temporary directory may be in RAM, where a sync costs nothing.
  std::string name = ENGRAM_BUILD_DIR "/bench-XXXXXX";
  Require(mkdtemp(name.data()) != nullptr, "cannot make " + name);
  path_ = name;
}

LocalMemory::LocalMemory(const Keys& keys, bool tagged)
    : catalog_(Must(engine::Catalog::Open(Must(journal::OpenSqliteJournal(directory_.path())),
                                          engine::MachineRam()))),
      memory_(Must(catalog_->Create({.name = "bench", .key_bits = keys.bits}))) {
  const size_t batch = std::min<size_t>(32768, (size_t{1} << 21) / keys.stride());
  for (size_t begin = 0; begin < keys.size(); begin += batch) {
    engine::ItemList items({.key_bits = keys.bits});
    for (size_t i = begin; i < std::min(keys.size(), begin + batch); ++i) {
      Item item{.id = std::to_string(i), .key = keys.pattern(i)};
      if (tagged && i % 10 == 0) item.tags = {"tenth"};
      Require(items.Add(item));
    }
    engine::Task task(catalog_->ram());
    Must(memory_->Store(items, std::nullopt, task));
  }
  catalog_->WaitUntilCompacted();
}

LocalMemory::~LocalMemory() = default;

void LocalMemory::Recall(std::span<const Cue> cues, const QueryOptions& options,
                         Answers* answers) const {
  const auto snapshot = memory_->snapshot();
  engine::Task task(catalog_->ram());
  engine::Query query =
      Must(engine::Query::Prepare(*snapshot, networks::Call::kRecall, options, task));
  while (!cues.empty()) {
    const std::span<const engine::Outcome> outcomes = Must(query.Next(cues));
    cues = cues.subspan(outcomes.size());
    for (size_t i = 0; answers != nullptr && i < outcomes.size(); ++i) {
      std::vector<int>& distances = answers->emplace_back();
      for (const bits::Hit& hit : outcomes[i].matches) distances.push_back(hit.distance);
    }
  }
}

std::vector<Cue> AsCues(const Keys& keys) {
  std::vector<Cue> cues(keys.size());
  for (size_t i = 0; i < cues.size(); ++i) cues[i].key = keys.pattern(i);
  return cues;
}

}  // namespace engram::bench
