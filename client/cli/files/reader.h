// Reads items and cues from users' files. docs/files.md describes the formats.

#ifndef ENGRAM_CLI_FILES_READER_H_
#define ENGRAM_CLI_FILES_READER_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engram/notation.h"
#include "engram/types.h"
#include "files/io/picture.h"

namespace engram::files {

enum class Format : uint8_t { kLines, kCsv, kTsv, kJson, kJsonLines, kFps, kNpy, kPicture };

// What the rows are read for.
enum class Purpose : uint8_t {
  kStore,     // items
  kRecall,    // cues that are a key; a value beside it is left out
  kComplete,  // cues that are a key, a value, or both
};

struct ReadOptions {
  Notation notation = Notation::kAuto;
  std::optional<Format> format;  // by default, told from the file's name and first bytes
  std::string encoding;          // of text with no byte-order mark; empty for UTF-8
  std::optional<bool> header;    // whether a table has one; by default, told from its first rows
  // Each is a name, or a number from 1. Empty for the default.
  std::string id_column;
  std::string key_column;
  std::string value_column;
  std::string payload_column;
  std::string tags_column;
  std::string known_column;  // a mask beside the key, with 1 for each bit that is known
  // Once this is true, reading and waiting end with Cancelled. It must outlive the reader.
  const std::atomic<bool>* stop = nullptr;
  // Told, for the user to see, of what is left out: a column, a file in a folder, or a line that
  // only looks like a header.
  std::function<void(const std::string&)> note;
};

// Refuses a notation in which the memory's keys cannot be written.
absl::Status CheckNotation(Notation notation, const MemorySpec& spec);

struct LabelledCue {
  Cue cue;
  std::string label;  // its id or file name, if it has one
  // What to answer in. Integers are signed once the file has shown a negative one.
  Notation notation = Notation::kBits;
  std::optional<Shape> shape;  // if it was a picture
};

struct Progress {
  uint64_t bytes = 0;
  std::optional<uint64_t> total_bytes;  // unknown for a pipe
};

// Streams one file, folder of pictures or pipe. Not thread-safe. Bad input is InvalidArgument, and
// names the file, line and column, what was expected and the likely remedy.
class Reader {
 public:
  // `path` is "-" for standard input. Reads nothing from a pipe.
  static absl::StatusOr<std::unique_ptr<Reader>> Open(const std::string& path,
                                                      const MemorySpec& spec, Purpose purpose,
                                                      const ReadOptions& options = {});
  virtual ~Reader() = default;

  // False for a pipe or a terminal.
  virtual bool rereadable() const = 0;

  // Reads everything once, refusing all that Read or the server would, and goes back to the start.
  // Returns the number of rows, and calls `report` now and then. Needs rereadable(), and comes
  // before any Read.
  virtual absl::StatusOr<uint64_t> Check(const std::function<void(Progress)>& report = {}) = 0;

  // Replaces `*batch` with the next rows: at most `most`, and about 16 MiB. It waits for the first
  // and for no other, and is empty only at the end. The rows before a bad one are delivered, and
  // the next call fails. Reusing one vector saves allocations.
  virtual absl::Status Read(size_t most, std::vector<Item>* batch) = 0;  // kStore
  virtual absl::Status Read(size_t most, std::vector<LabelledCue>* batch) = 0;

  // Whether Read would return without waiting for input.
  virtual bool Ready() = 0;

  virtual Progress progress() const = 0;
};

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_READER_H_
