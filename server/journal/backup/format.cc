#include "journal/backup/format.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <optional>
#include <system_error>
#include <vector>

#include "engram/checks.h"
#include "engram/status.h"
#include "journal/coding.h"
#include "journal/spec.h"

namespace engram::backup {
namespace {

constexpr std::string_view kMagic = "ENGRAMBK";
// Every file of format 1 is laid out as format 2 allows, so one reader serves both.
constexpr uint32_t kFormat = 2;
constexpr char kMemoryFrame = 'M';
constexpr char kItemsFrame = 'I';
constexpr char kEndFrame = 'E';
constexpr size_t kFrameHeadBytes = 1 + sizeof(uint32_t);
constexpr size_t kFullBodyBytes = size_t{1} << 20;
constexpr size_t kMaxBodyBytes = size_t{4} << 20;

template <typename Number>
void Append(Number number, std::string& out) {
  out.append(reinterpret_cast<const char*>(&number), sizeof(number));
}

template <typename Number>
Number NumberAt(std::string_view bytes, size_t offset) {
  Number number = 0;
  std::memcpy(&number, bytes.data() + offset, sizeof(number));
  return number;
}

// Each checksum seeds the next, so a frame that is lost, repeated or moved shows too.
uint64_t Chain(uint64_t previous, std::string_view bytes) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), previous);
}

std::string EndBody(const Totals& totals) {
  std::string body;
  Append(totals.memories, body);
  Append(totals.items, body);
  return body;
}

class FrameReader {
 public:
  absl::Status Open(const std::filesystem::path& path) {
    file_.open(path, std::ios::binary);
    if (!file_) return Invalid("cannot be read: %s", std::generic_category().message(errno));
    if (!Take(kMagic.size() + sizeof(kFormat)).ok() || !frame_.starts_with(kMagic)) {
      return absl::FailedPreconditionError("is not an Engram backup");
    }
    if (const auto format = NumberAt<uint32_t>(frame_, kMagic.size());
        format == 0 || format > kFormat) {
      return absl::FailedPreconditionError(absl::StrFormat(
          "has backup format %d, and this engramd reads formats 1 to %d; use a newer one", format,
          kFormat));
    }
    checksum_ = Chain(0, frame_);
    return absl::OkStatus();
  }

  absl::Status Next() {
    offset_ += frame_.size();
    frame_.clear();
    ENGRAM_RETURN_IF_ERROR(Take(kFrameHeadBytes));
    const size_t size = NumberAt<uint32_t>(frame_, 1);
    if (size > kMaxBodyBytes) return Damaged("is too long");
    ENGRAM_RETURN_IF_ERROR(Take(size + sizeof(checksum_)));
    checksum_ = Chain(checksum_, {frame_.data(), kFrameHeadBytes + size});
    if (checksum_ != NumberAt<uint64_t>(frame_, kFrameHeadBytes + size)) {
      return Damaged("fails its checksum");
    }
    return absl::OkStatus();
  }

  char kind() const { return frame_[0]; }
  std::string_view body() const {
    return {&frame_[kFrameHeadBytes], frame_.size() - kFrameHeadBytes - sizeof(checksum_)};
  }
  bool AtEnd() { return file_.peek() == std::ifstream::traits_type::eof(); }

  absl::Status Damaged(std::string_view how) const {
    return absl::DataLossError(
        absl::StrFormat("is damaged: the frame at byte %d %s", offset_, how));
  }

 private:
  absl::Status Take(size_t bytes) {
    frame_.resize(frame_.size() + bytes);
    if (file_.read(&frame_[frame_.size() - bytes], static_cast<std::streamsize>(bytes))) {
      return absl::OkStatus();
    }
    return Damaged(file_.eof() ? "is cut short" : "cannot be read");
  }

  std::ifstream file_;
  std::string frame_;
  uint64_t offset_ = 0;
  uint64_t checksum_ = 0;
};

bool SplitRecords(const MemorySpec& spec, std::string_view body,
                  std::vector<std::string_view>& records) {
  const size_t patterns = record::PatternBytes(bits::Layout::Of(spec));
  records.clear();
  for (uint64_t size = 0; !body.empty(); body.remove_prefix(size)) {
    if (!journal::TakeVarint(body, size) || size > body.size() || size < patterns ||
        !record::Details(body.substr(patterns, size - patterns)).IsWellFormed()) {
      return false;
    }
    records.push_back(body.substr(0, size));
  }
  return !records.empty();
}

}  // namespace

Writer::Writer(std::string& out) : out_(out) {
  std::string head(kMagic);
  Append(kFormat, head);
  checksum_ = Chain(0, head);
  out_ += head;
}

void Writer::AddMemory(const MemorySpec& spec) {
  FlushItems();
  AddFrame(kMemoryFrame, journal::SerializeSpec(spec));
  ++totals_.memories;
}

void Writer::AddItem(const bits::Layout& layout, const record::View& item) {
  const size_t patterns = record::PatternBytes(layout);
  const std::string_view details = item.details.bytes();
  journal::AppendVarint(patterns + details.size(), items_);
  items_.resize(items_.size() + patterns);
  record::EncodePatterns(layout, item.row, &items_[items_.size() - patterns]);
  items_ += details;
  ++totals_.items;
  if (items_.size() >= kFullBodyBytes) FlushItems();
}

void Writer::Finish() {
  FlushItems();
  AddFrame(kEndFrame, EndBody(totals_));
}

void Writer::FlushItems() {
  if (!items_.empty()) AddFrame(kItemsFrame, items_);
  items_.clear();
}

void Writer::AddFrame(char kind, std::string_view body) {
  const size_t start = out_.size();
  out_ += kind;
  Append(static_cast<uint32_t>(body.size()), out_);
  out_ += body;
  checksum_ = Chain(checksum_, std::string_view{out_}.substr(start));
  Append(checksum_, out_);
}

absl::StatusOr<Totals> Read(
    const std::filesystem::path& path, absl::FunctionRef<absl::Status(const MemorySpec&)> on_memory,
    absl::FunctionRef<absl::Status(std::span<const std::string_view>)> on_records) {
  const std::string name = Quoted(path.string());
  FrameReader frames;
  ENGRAM_RETURN_IF_ERROR(At(name, frames.Open(path)));
  Totals totals;
  std::optional<MemorySpec> spec;
  std::vector<std::string_view> records;
  for (;;) {
    ENGRAM_RETURN_IF_ERROR(At(name, frames.Next()));
    if (frames.kind() == kMemoryFrame) {
      const absl::StatusOr<MemorySpec> parsed = journal::ParseSpec(frames.body());
      if (absl::IsFailedPrecondition(parsed.status())) return At(name, parsed.status());
      if (!parsed.ok() || !CheckSpec(*parsed).ok()) break;
      spec = *parsed;
      ++totals.memories;
      ENGRAM_RETURN_IF_ERROR(on_memory(*spec));
    } else if (frames.kind() == kItemsFrame) {
      if (!spec || !SplitRecords(*spec, frames.body(), records)) break;
      totals.items += records.size();
      ENGRAM_RETURN_IF_ERROR(on_records(records));
    } else {
      if (frames.kind() != kEndFrame || frames.body() != EndBody(totals)) break;
      if (frames.AtEnd()) return totals;
      return At(name, frames.Damaged("is the last, but more bytes follow"));
    }
  }
  return At(name, frames.Damaged("is malformed"));
}

}  // namespace engram::backup
