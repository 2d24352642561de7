#include "files/io/input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "engram/json.h"
#include "engram/status.h"
#include "engram/utf8.h"

namespace engram::files {
namespace {

constexpr size_t kBufferBytes = size_t{256} << 10;
constexpr size_t kLeastRoom = 64;  // enough for any one character that a decoder writes

absl::Status SystemError(std::string_view name) {
  return Invalid("cannot read %s: %s", name, std::generic_category().message(errno));
}

}  // namespace

absl::Status CheckStop(const std::atomic<bool>* stop) {
  return stop != nullptr && *stop ? absl::CancelledError("interrupted") : absl::OkStatus();
}

absl::Status NotUtf8() {
  return Invalid("is not UTF-8; name the file's encoding, as in --encoding windows-1252");
}

std::string Shown(std::string_view path) {
  if (!IsUtf8(path)) return absl::CHexEscape(std::string(path));
  std::string quoted;
  AppendJsonString(path, &quoted);
  return quoted.substr(1, quoted.size() - 2);
}

absl::StatusOr<std::unique_ptr<Input>> Input::Open(const std::string& path,
                                                   const std::atomic<bool>* stop) {
  std::string name = path == "-" ? "standard input" : Shown(path);
  const int descriptor = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return SystemError(name);
  return std::unique_ptr<Input>(new Input(descriptor, std::move(name), stop));
}

Input::Input(int descriptor, std::string name, const std::atomic<bool>* stop)
    : descriptor_(descriptor), name_(std::move(name)), stop_(stop) {
  struct stat about {};
  if (fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode)) {
    origin_ = lseek(descriptor, 0, SEEK_CUR);
    size_ = std::max<int64_t>(about.st_size - origin_, 0);
  }
  buffer_.resize(std::min<uint64_t>(size_.value_or(kBufferBytes) + kLeastRoom, kBufferBytes));
}

Input::~Input() {
  if (descriptor_ >= 0) close(descriptor_);
}

void Input::DecodeWith(std::unique_ptr<Decoder> decoder) {
  // A new Input takes over the source of this one, and what it has buffered.
  std::unique_ptr<Input> encoded(new Input(-1, name_, stop_));
  std::swap(encoded->descriptor_, descriptor_);
  std::swap(encoded->encoded_, encoded_);
  std::swap(encoded->decoder_, decoder_);
  std::swap(encoded->buffer_, buffer_);
  std::swap(encoded->end_, end_);
  std::swap(encoded->ended_, ended_);
  encoded->size_ = size_;
  encoded->origin_ = origin_;
  encoded_ = std::move(encoded);
  decoder_ = std::move(decoder);
}

void Input::ExpectText() {
  is_text_ = true;
  check_lines_ = !IsUtf8({buffer_.data(), end_});
}

absl::Status Input::AwaitBytes() const {
  // A program that writes in bulk gets a moment to go on, so that batches stay large.
  const int patience_ms = may_wait_ ? 100 : last_read_ >= 4096 ? 2 : 0;
  while (true) {
    ENGRAM_RETURN_IF_ERROR(CheckStop(stop_));
    pollfd wanted{.fd = descriptor_, .events = POLLIN};
    const int ready = size_ ? 1 : poll(&wanted, 1, patience_ms);
    if (ready > 0) return absl::OkStatus();
    if (ready < 0 && errno != EINTR) return SystemError(name_);
    if (!may_wait_) return NotYet();
  }
}

absl::StatusOr<size_t> Input::Read(std::span<char> room) {
  ssize_t count = 0;
  do {
    ENGRAM_RETURN_IF_ERROR(AwaitBytes());
    count = read(descriptor_, room.data(), room.size());
  } while (count < 0 && (errno == EINTR || errno == EAGAIN));
  if (count < 0) return SystemError(name_);
  return last_read_ = count;
}

absl::StatusOr<size_t> Input::Decode(std::span<char> room) {
  encoded_->set_may_wait(may_wait_);
  // The first turn asks for no new bytes, since the decoder may still have some to give.
  for (size_t wanted = 0;;) {
    ENGRAM_RETURN_IF_ERROR(CheckStop(stop_));
    std::string_view in;
    ENGRAM_RETURN_IF_ERROR(encoded_->Peek(wanted, &in));
    const size_t offered = in.size();
    const bool last = offered < wanted;
    std::span<char> out = room;
    const absl::Status status = decoder_->Convert(&in, last, &out);
    encoded_->Skip(offered - in.size());
    if (out.size() < room.size()) return room.size() - out.size();
    if (!status.ok()) {
      return At(is_text_ ? absl::StrFormat("%s, line %d", name_, line_number_ + 1) : name_, status);
    }
    if (last) return 0;
    wanted = in.size() < offered ? 0 : offered + 1;
  }
}

absl::Status Input::Fill(size_t wanted) {
  if (begin_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    for (size_t* at : {&end_, &next_cr_, &next_lf_}) *at -= std::min(*at, begin_);
    dropped_ += std::exchange(begin_, 0);
  }
  if (buffer_.size() - end_ < kLeastRoom) {
    // It grows only as bytes arrive, since a damaged header can ask for any number.
    const size_t doubled = 2 * buffer_.size();
    const size_t size =
        (wanted > end_ + kBufferBytes ? std::min(doubled, wanted) : doubled) + kLeastRoom;
    buffer_.reserve(size);
    buffer_.resize(size);
  }
  const std::span<char> room = std::span(buffer_).subspan(end_);
  ENGRAM_ASSIGN_OR_RETURN(const size_t count, decoder_ ? Decode(room) : Read(room));
  end_ += count;
  ended_ = count == 0;
  if (is_text_) ExpectText();
  return absl::OkStatus();
}

size_t Input::Seek(char c, size_t* at) const {
  *at = std::max(*at, begin_);
  if (*at < end_ && buffer_[*at] != c) {
    *at = std::min(std::string_view(buffer_.data(), end_).find(c, *at), end_);
  }
  return *at;
}

absl::Status Input::ReadLine(std::string_view* line) {
  size_t stop = 0;
  while ((stop = std::min(Seek('\n', &next_lf_), Seek('\r', &next_cr_))) == end_ && !ended_) {
    if (end_ - begin_ >= kMaxRowBytes) {
      return Invalid("%s, line %d: is longer than %d MiB; expected one item or cue a line", name_,
                     line_number_ + 1, kMaxRowBytes >> 20);
    }
    ENGRAM_RETURN_IF_ERROR(Fill(kMaxRowBytes));
  }
  if (begin_ == end_) return End();
  *line = {buffer_.data() + begin_, std::min(stop + 1, end_) - begin_};
  begin_ += line->size();
  if (!after_cr_ || line->front() != '\n') ++line_number_;
  after_cr_ = line->back() == '\r';
  if (check_lines_ && !IsUtf8(*line)) {
    return At(absl::StrFormat("%s, line %d", name_, line_number_), NotUtf8());
  }
  return absl::OkStatus();
}

absl::Status Input::Peek(size_t bytes, std::string_view* view) {
  while (end_ - begin_ < bytes && !ended_) ENGRAM_RETURN_IF_ERROR(Fill(bytes));
  *view = {buffer_.data() + begin_, end_ - begin_};
  return absl::OkStatus();
}

absl::Status Input::Rewind() {
  if (decoder_) {
    decoder_->Reset();
    ENGRAM_RETURN_IF_ERROR(encoded_->Rewind());
  } else if (lseek(descriptor_, origin_, SEEK_SET) < 0) {
    return SystemError(name_);
  }
  begin_ = end_ = next_cr_ = next_lf_ = dropped_ = line_number_ = 0;
  ended_ = after_cr_ = false;
  return absl::OkStatus();
}

}  // namespace engram::files
