#ifndef ENGRAM_CLI_FILES_IO_INPUT_H_
#define ENGRAM_CLI_FILES_IO_INPUT_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "files/io/decoders.h"

namespace engram::files {

// The most that a line, a row or a picture's file may take.
inline constexpr size_t kMaxRowBytes = size_t{16} << 20;

// Two outcomes that pass up through the readers as errors do, and are none.
inline absl::Status End() { return absl::OutOfRangeError(""); }
inline absl::Status NotYet() { return absl::UnavailableError(""); }

// Cancelled once `stop`, which may be null, is true.
absl::Status CheckStop(const std::atomic<bool>* stop);

// The refusal of text that is in some other encoding.
absl::Status NotUtf8();

// A path as messages show it.
std::string Shown(std::string_view path);

// A file or a pipe behind a buffer. The views that it gives last until its next read. Lines and
// limits are those of the decoded bytes, and sizes are those of the file.
class Input {
 public:
  // `path` is "-" for standard input.
  static absl::StatusOr<std::unique_ptr<Input>> Open(const std::string& path,
                                                     const std::atomic<bool>* stop);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input();

  const std::string& name() const { return name_; }
  std::optional<uint64_t> size() const { return size_; }  // unknown for a pipe
  uint64_t consumed() const { return encoded_ ? encoded_->consumed() : dropped_ + begin_; }

  // From now on, gives what `decoder` makes of the bytes so far. Nothing may have been consumed.
  void DecodeWith(std::unique_ptr<Decoder> decoder);
  bool decoded() const { return decoder_ != nullptr; }

  // From now on, ReadLine refuses a line that is not UTF-8.
  void ExpectText();
  bool is_text() const { return is_text_; }

  // Unless it may wait, a read that lacks input consumes nothing and gives NotYet().
  void set_may_wait(bool may_wait) { may_wait_ = may_wait; }
  bool may_wait() const { return may_wait_; }

  // The bytes up to and including the next CR or LF, or End(). The LF of a CRLF comes by itself,
  // and does not count as a line.
  absl::Status ReadLine(std::string_view* line);
  uint64_t line_number() const { return line_number_; }

  // All that is buffered, which is at least `bytes` unless the input ends first.
  absl::Status Peek(size_t bytes, std::string_view* view);
  void Skip(size_t bytes) { begin_ += bytes; }

  // Needs size().
  absl::Status Rewind();

 private:
  Input(int descriptor, std::string name, const std::atomic<bool>* stop);

  // Adds to the buffer, which should come to hold `wanted` bytes.
  absl::Status Fill(size_t wanted);
  // Both write to `room`, and return how many bytes. That is 0 only at the end.
  absl::StatusOr<size_t> Read(std::span<char> room);
  absl::StatusOr<size_t> Decode(std::span<char> room);
  absl::Status AwaitBytes() const;
  // Moves `*at` on to the next unread `c`, or to the end of what is buffered.
  size_t Seek(char c, size_t* at) const;

  int descriptor_;  // -1 if the bytes come from encoded_
  std::unique_ptr<Input> encoded_;
  std::unique_ptr<Decoder> decoder_;
  std::string name_;
  const std::atomic<bool>* stop_;
  std::optional<uint64_t> size_;
  int64_t origin_ = 0;  // standard input may be a file that has been partly read
  bool may_wait_ = true;

  std::vector<char> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  size_t next_cr_ = 0;
  size_t next_lf_ = 0;
  uint64_t dropped_ = 0;  // bytes before the buffer
  size_t last_read_ = 0;
  bool ended_ = false;
  bool after_cr_ = false;
  bool is_text_ = false;
  bool check_lines_ = false;  // the buffer as a whole is not UTF-8, if only as it cuts a character
  uint64_t line_number_ = 0;
};

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_IO_INPUT_H_
