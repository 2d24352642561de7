// Times the journal alone, on the disk that holds a new directory: journal_bench DIRECTORY [drops]
// With `drops`, it times how long another writer waits while large memories are dropped.

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <set>
#include <thread>

#include "journal/sqlite/sqlite_journal.h"

namespace engram::journal {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr size_t kRecordBytes = 49;  // a 256-bit key with a hash id
constexpr size_t kBatch = 65536;
constexpr size_t kItems = 153 * kBatch;

void Must(const absl::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::exit(1);
}

template <typename Work>
void Time(const std::string& name, size_t items, const Work& work) {
  const auto start = Clock::now();
  work();
  const std::chrono::duration<double, std::nano> took = Clock::now() - start;
  std::printf("%-40s %12.1f ns an item\n", name.c_str(), took.count() / items);
}

// Writes records of one size to a memory of its own.
class Writer {
 public:
  Writer(Journal& journal, const std::string& name, size_t record_bytes)
      : journal_(&journal),
        memory_(journal.Create({.name = name, .key_bits = 256}).value().id),
        record_bytes_(record_bytes),
        records_(kBatch * kRecordBytes, '\0') {
    std::mt19937_64 random(1);
    for (char& byte : records_) byte = static_cast<char>(random());
  }

  MemoryId memory() const { return memory_; }
  size_t batch() const { return records_.size() / record_bytes_; }
  uint64_t stored() const { return position_.next_sequence; }

  void MoveTo(Journal& reopened) { journal_ = &reopened; }

  void Commit(size_t added, std::vector<uint64_t> removed = {}) {
    Revision revision{position_, std::move(removed)};
    for (size_t i = 0; i < added; ++i) {
      revision.added.emplace_back(&records_[i * record_bytes_], record_bytes_);
    }
    Must(journal_->Commit(memory_, {&revision, 1}));
    position_ = revision.to();
  }

  void Fill(size_t bytes) {
    while (stored() * record_bytes_ < bytes) Commit(batch());
  }

 private:
  Journal* journal_;
  const MemoryId memory_;
  const size_t record_bytes_;
  std::string records_;
  Position position_;
};

std::unique_ptr<Journal> Open(const fs::path& directory) {
  absl::StatusOr<std::unique_ptr<Journal>> journal = OpenSqliteJournal(directory);
  Must(journal.status());
  return *std::move(journal);
}

void TimeSmallItems(const fs::path& directory) {
  std::unique_ptr<Journal> journal = Open(directory);
  Writer writer(*journal, "m", kRecordBytes);
  Time("store 10M, 65,536 a commit", kItems, [&] { writer.Fill(kItems * kRecordBytes); });
  journal.reset();
  std::printf("%-40s %12.1f bytes an item\n", "size",
              1.0 * fs::file_size(directory / "engram.db") / kItems);
  Time("open and check the structure", kItems, [&] { journal = Open(directory); });
  writer.MoveTo(*journal);
  Time("read and verify", kItems, [&] {
    const ChangeReader reader{.added = [](auto) { return absl::OkStatus(); }};
    Must(journal->Read(writer.memory(), {}, reader).status());
  });
  Time("store, 1 a commit", 1000, [&] {
    for (int i = 0; i < 1000; ++i) writer.Commit(1);
  });
  std::mt19937_64 random(1);
  Time("replace at random, 1,000 a commit", 10000, [&] {
    for (uint64_t round = 0; round < 10; ++round) {
      std::set<uint64_t> removed;
      while (removed.size() < 1000) removed.insert(random() % (kItems / 10) * 10 + round);
      writer.Commit(removed.size(), {removed.begin(), removed.end()});
    }
  });
  Time("drop", kItems, [&] { Must(journal->Drop(writer.memory())); });
}

void TimeLargeItems(const fs::path& directory, size_t record_bytes) {
  const std::unique_ptr<Journal> journal = Open(directory);
  Writer writer(*journal, "m", record_bytes);
  const size_t batch = writer.batch();
  const size_t items = 50 * batch;
  const std::string size = " of " + std::to_string(record_bytes) + " bytes";
  // Each call removes another fiftieth of the items.
  auto scattered = [&, next = uint64_t{0}]() mutable {
    std::vector<uint64_t> removed;
    for (uint64_t at = next++ * 7 % 50; at < items; at += 50) removed.push_back(at);
    return removed;
  };
  Time("store items" + size, items, [&] { writer.Fill(items * record_bytes); });
  Time("replace items" + size, items / 2, [&] {
    for (int i = 0; i < 25; ++i) writer.Commit(batch, scattered());
  });
  Time("delete items" + size, items / 2, [&] {
    for (int i = 0; i < 25; ++i) writer.Commit(0, scattered());
  });
}

// Runs `work` beside a writer of single items, and then until `done`.
void TimeStall(const std::string& name, Writer& writer, const std::function<void()>& work,
               const std::function<bool()>& done) {
  const Clock::time_point start = Clock::now();
  Clock::duration longest{};
  size_t commits = 0;
  {
    const std::jthread writing([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++commits) {
        const Clock::time_point before = Clock::now();
        writer.Commit(1);
        longest = std::max(longest, Clock::now() - before);
      }
    });
    work();
    while (!done() && Clock::now() - start < std::chrono::minutes(1)) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
  std::printf("%-40s %6.1f s, %5.0f commits a second, the longest %5.1f ms\n", name.c_str(),
              seconds, commits / seconds,
              std::chrono::duration<double, std::milli>(longest).count());
}

// The dropped memory is the older of two, so that all of the other has to move.
void TimeDrop(const fs::path& directory, size_t record_bytes) {
  constexpr size_t kBytes = size_t{1536} << 20;
  const std::unique_ptr<Journal> journal = Open(directory);
  const auto file_bytes = [&] { return fs::file_size(directory / "engram.db"); };
  std::vector<MemoryId> memories;
  for (const char* name : {"older", "younger"}) {
    Writer writer(*journal, name, record_bytes);
    while (file_bytes() < (memories.size() + 1) * kBytes) writer.Commit(writer.batch());
    memories.push_back(writer.memory());
  }
  Writer other(*journal, "other", kRecordBytes);
  const std::string size = ", items of " + std::to_string(record_bytes);
  TimeStall(
      "no drop" + size, other, [] { std::this_thread::sleep_for(std::chrono::seconds(10)); },
      [] { return true; });
  for (const size_t i : {0, 1}) {
    TimeStall((i == 0 ? "drop 1.5 of 3 GiB" : "drop the other 1.5 GiB") + size, other,
              [&] { Must(journal->Drop(memories[i])); },
              [&] { return file_bytes() < (1 - i) * kBytes + (size_t{32} << 20); });
  }
}

void Run(const fs::path& directory, bool drops) {
  if (drops) {
    for (const size_t size : {kRecordBytes, size_t{1} << 20}) {
      TimeDrop(directory / std::to_string(size), size);
    }
  } else {
    TimeSmallItems(directory / "small");
    for (const size_t size : {2000, 4100, 20000, 1 << 20}) {
      TimeLargeItems(directory / std::to_string(size), size);
    }
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%-40s %12.1f MiB\n", "peak RSS", usage.ru_maxrss / 1024.0);
}

}  // namespace
}  // namespace engram::journal

int main(int argc, char** argv) {
  const bool drops = argc == 3 && std::string_view{argv[2]} == "drops";
  if ((argc != 2 && !drops) || std::filesystem::exists(argv[1])) {
    std::fprintf(stderr, "usage: journal_bench NEW_DIRECTORY [drops]\n");
    return 2;
  }
  engram::journal::Run(argv[1], drops);
  std::filesystem::remove_all(argv[1]);
}
