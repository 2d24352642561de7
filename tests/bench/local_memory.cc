#include "bench/local_memory.h"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "bench/harness.h"
#include "engine/engine.h"
#include "engine/ram/machine.h"
#include "journal/sqlite/sqlite_journal.h"

namespace engram::bench {
namespace {

constexpr char kName[] = "bench";

absl::Status IgnoreProgress(size_t /*done*/, size_t /*total*/) { return absl::OkStatus(); }

// Keeps the distances, which are all that a peer gives too, unless `answers` is null.
class DistanceSink final : public engine::ResultSink {
 public:
  explicit DistanceSink(Answers* answers) : answers_(answers) {}

  absl::Status Begin(const Result& /*result*/) override {
    if (answers_ != nullptr) answers_->emplace_back();
    return absl::OkStatus();
  }
  absl::StatusOr<bool> Add(const engine::MatchView& match) override {
    if (answers_ != nullptr) answers_->back().push_back(match.distance());
    return true;
  }
  absl::StatusOr<bool> Add(const Step& /*step*/) override { return true; }

 private:
  Answers* answers_;
};

}  // namespace

ScratchDirectory::ScratchDirectory() {
  // The usual temporary directory may be in RAM, where a sync costs nothing.
  std::string name = ENGRAM_BUILD_DIR "/bench-XXXXXX";
  Require(mkdtemp(name.data()) != nullptr, "cannot make " + name);
  path_ = name;
}

LocalMemory::LocalMemory(const Keys& keys, bool tagged, std::optional<Measure> measure)
    : LocalMemory({.key_bits = keys.bits, .measure = measure}, keys.size(), [&](size_t i) {
        Item item{.key = keys.pattern(i)};
        if (tagged && i % 10 == 0) item.tags = {"tenth"};
        return item;
      }) {}

LocalMemory::LocalMemory(MemorySpec spec, size_t count, const std::function<Item(size_t)>& make)
    : engine_(std::make_unique<engine::Engine>(Must(engine::Engine::Open(
          Must(journal::OpenSqliteJournal(directory_.path())), engine::MachineRam())))) {
  spec.name = kName;
  Must(engine_->CreateMemory(spec));
  engine::Task task(engine_->ram());
  const engine::Writer writer = Must(engine_->Write(kName, task));
  const size_t batch = std::min<size_t>(32768, (size_t{1} << 21) / WordsFor(spec.key_bits));
  for (size_t begin = 0; begin < count; begin += batch) {
    const auto read = [&](size_t position, Item& item) {
      item = make(begin + position);
      item.id = std::to_string(begin + position);
      return absl::OkStatus();
    };
    const size_t items = std::min(batch, count - begin);
    Must(writer.Store({items, 16 * items, read}, {}, [](Receipt&) {}));
  }
  engine_->WaitUntilCompacted();
}

LocalMemory::~LocalMemory() = default;

void LocalMemory::Recall(std::span<const Cue> cues, const QueryOptions& options,
                         Answers* answers) const {
  engine::Task task(engine_->ram());
  DistanceSink sink(answers);
  Require(Must(engine_->Read(kName, false, task)).Ask(QueryCall::kRecall, options, cues, sink));
}

size_t LocalMemory::CountPairs(const QueryOptions& options) const {
  engine::Task task(engine_->ram());
  size_t pairs = 0;
  const auto count = [&](const Pair& /*pair*/) {
    ++pairs;
    return absl::OkStatus();
  };
  Require(Must(engine_->Read(kName, false, task)).Pairs(options, count, IgnoreProgress));
  return pairs;
}

size_t LocalMemory::CountGrouped(const QueryOptions& options) const {
  engine::Task task(engine_->ram());
  size_t items = 0;
  const auto begin = [](size_t /*size*/) { return absl::OkStatus(); };
  const auto add = [&](const std::string& /*id*/) {
    ++items;
    return absl::OkStatus();
  };
  Require(Must(engine_->Read(kName, false, task)).Groups(options, {begin, add}, IgnoreProgress));
  return items;
}

std::vector<Cue> AsCues(const Keys& keys) {
  std::vector<Cue> cues(keys.size());
  for (size_t i = 0; i < cues.size(); ++i) cues[i].key = keys.pattern(i);
  return cues;
}

}  // namespace engram::bench
