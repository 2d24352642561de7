// What the journal's tests share.

#ifndef ENGRAM_TESTS_JOURNAL_SUPPORT_H_
#define ENGRAM_TESTS_JOURNAL_SUPPORT_H_

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "journal/journal.h"
#include "journal/record.h"
#include "journal/sqlite/sqlite_journal.h"

namespace engram::journal {

class TemporaryDirectory {
 public:
  TemporaryDirectory() {
    std::string name = testing::TempDir() + "engram-XXXXXX";
    EXPECT_NE(mkdtemp(name.data()), nullptr);
    path_ = name;
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// Cleaning that comes between any two writes, and cleaning that only a stop brings about.
inline constexpr CleaningPace kEager{std::chrono::milliseconds(1), std::chrono::milliseconds(20)};
inline constexpr CleaningPace kNever{std::chrono::hours(1), std::chrono::hours(1)};

// Waits for work in the background. False if it has not come about in minutes.
template <typename Condition>
bool Eventually(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

inline std::string ReadFile(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

// The bytes of each file, by its name.
using Files = std::map<std::string, std::string>;

inline Files ReadFiles(const std::filesystem::path& directory) {
  Files files;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    files[entry.path().filename()] = ReadFile(entry.path());
  }
  return files;
}

inline void ReplaceFiles(const std::filesystem::path& directory, const Files& files) {
  std::filesystem::remove_all(directory);
  std::filesystem::create_directory(directory);
  for (const auto& [name, bytes] : files)
    std::ofstream(directory / name, std::ios::binary) << bytes;
}

inline double BytesOfFiles(const std::filesystem::path& directory) {
  double bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(directory))
    bytes += entry.file_size();
  return bytes;
}

using Sequences = std::vector<uint64_t>;
using Strings = std::vector<std::string>;

inline Strings RandomRecords(std::mt19937_64& random, size_t count, size_t size) {
  Strings records(count, std::string(size, '\0'));
  for (std::string& record : records) {
    for (char& byte : record) byte = static_cast<char>(random());
  }
  return records;
}

// The records of these tests stand for a key of 8 bits, an id, and whatever follows.
inline uint32_t HashOf(std::string_view record) {
  return record::IdHash(record.substr(std::min<size_t>(1, record.size())));
}

// The same key and id with another ending. A record that is too short to hold all of its id can
// only be given another key.
inline std::string WithEnding(const std::string& record, const std::string& ending) {
  const size_t id_bytes =
      record.size() < 2 || record[1] == 0 ? 16 : static_cast<uint8_t>(record[1]);
  if (record.size() >= 2 + id_bytes) return record.substr(0, 2 + id_bytes) + ending;
  return static_cast<char>(record[0] + 1) + record.substr(1);
}

// New records, by sequence.
using Rewrites = std::map<uint64_t, std::string>;

// A memory as a map: the model of what a journal should hold, or a reader's copy of what it does.
struct Copy {
  // Changes the copy alone, and returns the change.
  Revision Change(Sequences removed, const Strings& added, uint64_t stamp = 0,
                  const Rewrites& rewrites = {}) {
    Revision revision{position, std::move(removed), {added.begin(), added.end()}, stamp};
    position.stamp = stamp;
    for (const uint64_t sequence : revision.removed) {
      revision.removed_hashes.push_back(HashOf(items[sequence]));
      items.erase(sequence);
    }
    for (const auto& [sequence, record] : rewrites) {
      revision.rewritten.push_back({sequence, record});
      items[sequence] = record;
    }
    for (const std::string& record : added) items[position.next_sequence++] = record;
    ++position.revision;
    return revision;
  }

  absl::Status Write(Journal& journal, Sequences removed, const Strings& added,
                     uint64_t stamp = 0) {
    const Revision revision = Change(std::move(removed), added, stamp);
    return journal.Commit(id, {&revision, 1});
  }

  absl::Status Rewrite(Journal& journal, const Rewrites& rewrites) {
    const Revision revision = Change({}, {}, 0, rewrites);
    return journal.Commit(id, {&revision, 1});
  }

  // What a reader of one shard should hold.
  Copy ShareOf(Shard shard) const {
    Copy share{id, position};
    for (const auto& item : items) {
      if (uint64_t{HashOf(item.second)} * shard.count >> 32 == shard.index)
        share.items.insert(item);
    }
    return share;
  }

  absl::Status CatchUp(Journal& journal, Shard shard = {}) {
    const auto remove = [&](std::span<const uint64_t> sequences) {
      EXPECT_TRUE(std::is_sorted(sequences.begin(), sequences.end()));
      for (const uint64_t sequence : sequences) items.erase(sequence);
      return absl::OkStatus();
    };
    uint64_t next = position.next_sequence;
    const auto add = [&](std::span<const Record> records) {
      for (const Record& record : records) {
        EXPECT_GE(record.sequence, next);
        next = record.sequence + 1;
        items[record.sequence] = record.bytes;
      }
      return absl::OkStatus();
    };
    const auto rewrite = [&](std::span<const Record> records) {
      EXPECT_EQ(next, position.next_sequence) << "an added item came first";
      for (const Record& record : records) items.at(record.sequence) = record.bytes;
      return absl::OkStatus();
    };
    const absl::StatusOr<Position> now = journal.Read(id, position, {remove, add, rewrite, shard});
    if (now.ok()) position = *now;
    return now.status();
  }

  friend bool operator==(const Copy&, const Copy&) = default;

  MemoryId id = 0;
  Position position;
  std::map<uint64_t, std::string> items;
};

inline Copy NewMemory(Journal& journal, const std::string& name) {
  return {.id = journal.Create({.name = name, .key_bits = 8}).value().id};
}

inline testing::AssertionResult Holds(Journal& journal, const Copy& model) {
  Copy copy{.id = model.id};
  const absl::Status status = copy.CatchUp(journal);
  if (status.ok() && copy == model) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << status << ": " << copy.items.size() << " items at revision " << copy.position.revision
         << ", but the model has " << model.items.size() << " at " << model.position.revision;
}

}  // namespace engram::journal

#endif  // ENGRAM_TESTS_JOURNAL_SUPPORT_H_
