// Times the journal alone, on the disk that holds a new directory: journal_bench DIRECTORY

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <set>

#include "storage/sqlite_journal.h"

namespace engram::storage {
namespace {

constexpr size_t kRecordBytes = 49;  // a 256-bit key with a hash id
constexpr size_t kBatch = 65536;
constexpr size_t kItems = 153 * kBatch;

void Must(const absl::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::exit(1);
}

template <typename Work>
void Time(const char* name, size_t items, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
  std::printf("%-40s %12.1f ns an item\n", name, took.count() / items);
}

void Run(const std::filesystem::path& directory) {
  absl::StatusOr<std::unique_ptr<Journal>> journal = OpenSqliteJournal(directory);
  Must(journal.status());
  const MemoryId memory = (*journal)->Create({.name = "m", .key_bits = 256}).value().id;
  std::mt19937_64 random(1);
  std::string records(kBatch * kRecordBytes, '\0');
  for (char& byte : records) byte = static_cast<char>(random());

  Position position;
  const auto commit = [&](size_t added, std::vector<uint64_t> removed = {}) {
    Revision revision{position, std::move(removed)};
    for (size_t i = 0; i < added; ++i) {
      revision.added.emplace_back(&records[i * kRecordBytes], kRecordBytes);
    }
    Must((*journal)->Commit(memory, {&revision, 1}));
    position = {position.revision + 1, position.next_sequence + added};
  };

  Time("store 10M, 65,536 a commit", kItems, [&] {
    while (position.next_sequence < kItems) commit(kBatch);
  });
  journal->reset();
  std::printf("%-40s %12.1f bytes an item\n", "size",
              1.0 * std::filesystem::file_size(directory / "engram.db") / kItems);
  Time("open and check the structure", kItems, [&] {
    journal = OpenSqliteJournal(directory);
    Must(journal.status());
  });
  Time("read and verify", kItems, [&] {
    Must((*journal)->Read(memory, {}, {.added = [](auto) { return absl::OkStatus(); }}).status());
  });
  Time("store, 1 a commit", 1000, [&] {
    for (int i = 0; i < 1000; ++i) commit(1);
  });
  Time("replace at random, 1,000 a commit", 10000, [&] {
    for (uint64_t round = 0; round < 10; ++round) {
      std::set<uint64_t> removed;
      while (removed.size() < 1000) removed.insert(random() % (kItems / 10) * 10 + round);
      commit(removed.size(), {removed.begin(), removed.end()});
    }
  });
  Time("drop", kItems, [&] { Must((*journal)->Drop(memory)); });
}

}  // namespace
}  // namespace engram::storage

int main(int argc, char** argv) {
  if (argc != 2 || std::filesystem::exists(argv[1])) {
    std::fprintf(stderr, "usage: journal_bench DIRECTORY, which must not exist yet\n");
    return 2;
  }
  engram::storage::Run(argv[1]);
  std::filesystem::remove_all(argv[1]);
}
