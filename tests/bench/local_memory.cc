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
    : engine_(std::make_unique<engine::Engine>(Must(engine::Engine::Open(
          Must(journal::OpenSqliteJournal(directory_.path())), engine::MachineRam())))) {
  Must(engine_->CreateMemory({.name = kName, .key_bits = keys.bits, .measure = measure}));
  engine::Task task(engine_->ram());
  const engine::Writer writer = Must(engine_->Write(kName, task));
  const size_t batch = std::min<size_t>(32768, (size_t{1} << 21) / keys.stride());
  for (size_t begin = 0; begin < keys.size(); begin += batch) {
    const auto read = [&](size_t position, Item& item) {
      const size_t i = begin + position;
      item = {.id = std::to_string(i), .key = keys.pattern(i)};
      if (tagged && i % 10 == 0) item.tags = {"tenth"};
      return absl::OkStatus();
    };
    const size_t count = std::min(batch, keys.size() - begin);
    Must(writer.Store({count, 16 * count, read}, {}, [](Receipt&) {}));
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
  const auto ignore = [](size_t /*done*/, size_t /*total*/) { return absl::OkStatus(); };
  Require(Must(engine_->Read(kName, false, task)).Pairs(options, count, ignore));
  return pairs;
}

std::vector<Cue> AsCues(const Keys& keys) {
  std::vector<Cue> cues(keys.size());
  for (size_t i = 0; i < cues.size(); ++i) cues[i].key = keys.pattern(i);
  return cues;
}

}  // namespace engram::bench
