#include "files/reader.h"

#include <filesystem>
#include <utility>

#include "engram/checks.h"
#include "engram/status.h"
#include "files/checks.h"
#include "files/formats.h"
#include "files/sources/columns.h"
#include "files/sources/picture_source.h"
#include "files/sources/source.h"
#include "files/tagged_reader.h"

namespace engram::files {
namespace {

constexpr size_t kBatchBytes = size_t{16} << 20;
constexpr size_t kKeptPayloadBytes = 1024;
constexpr size_t kCheckRows = 1024;  // few enough to stay in the cache

absl::Status CheckChoices(const ReadContext& context, Format format) {
  ENGRAM_RETURN_IF_ERROR(CheckNotation(context.options.notation, context.spec));
  const bool json = format == Format::kJson || format == Format::kJsonLines;
  const bool binary = format == Format::kNpy || format == Format::kPicture;
  if (binary && !context.options.encoding.empty()) {
    return Invalid("--encoding does not apply to an array or a picture");
  }
  if (context.options.header && (json || binary || format == Format::kFps)) {
    return Invalid("--header applies only to a table");
  }
  for (const Field field : kFields) {
    if (context.column(field).empty()) continue;
    const std::optional<size_t> number = ColumnNumber(context.column(field));
    const auto refuse = [&](std::string_view why) {
      return Invalid("--%s-column %s", kFieldNames[field], why);
    };
    if (binary) return refuse("does not apply to an array or a picture");
    if (format == Format::kFps) {
      return refuse(
          "does not apply to an FPS file, which has its own ids and bit order. Release 1 read it "
          "as a table, in the other bit order. For a memory that was filled that way, add --format "
          "lines, or follow the upgrade step in docs/changelog.md; for a new one, leave out the "
          "flag");
    }
    if (number == 0U) return refuse("counts from 1");
    if (number && json) return refuse("takes a name in JSON");
    if (field == kValue && !context.spec.hetero()) return refuse("needs a memory with value bits");
    if (field == kValue && context.purpose == Purpose::kRecall) {
      return refuse("does not apply to recall, which uses only the key; use complete");
    }
  }
  return absl::OkStatus();
}

size_t BytesOf(const Item& item) {
  size_t bytes = item.id.size() + item.payload.size() + (item.key.width() + item.value.width()) / 4;
  for (const std::string& tag : item.tags) bytes += tag.size() + sizeof(std::string);
  return bytes;
}

class FileReader final : public Reader {
 public:
  FileReader(std::string path, const MemorySpec& spec, Purpose purpose, const ReadOptions& options,
             std::vector<std::string> tags)
      : path_(std::move(path)), context_(spec, purpose, options), tags_(std::move(tags)) {}

  absl::Status Open() {
    std::error_code unreadable;  // opening it as a file says why
    if (path_ != "-" && std::filesystem::is_directory(path_, unreadable)) {
      if (context_.options.format.value_or(Format::kPicture) != Format::kPicture) {
        return Invalid("%s: a folder can hold only pictures", Shown(path_));
      }
      ENGRAM_ASSIGN_OR_RETURN(folder_, Folder::List(path_, context_));
    } else {
      ENGRAM_ASSIGN_OR_RETURN(input_, Input::Open(path_, context_.options.stop));
    }
    return rereadable() ? Start() : absl::OkStatus();
  }

  bool rereadable() const override { return folder_ || input_->size(); }

  absl::StatusOr<uint64_t> Check(const std::function<void(Progress)>& report) override {
    if (!rereadable()) return absl::FailedPreconditionError("a pipe cannot be read twice");
    uint64_t rows = 0;
    std::vector<Item> batch;
    do {
      ENGRAM_RETURN_IF_ERROR(Read(kCheckRows, &batch));
      rows += batch.size();
      if (report) report(progress());
    } while (!batch.empty());
    checked_ = true;
    ids_.reset();
    context_.options.note = nullptr;
    ending_ = absl::OkStatus();
    if (input_) ENGRAM_RETURN_IF_ERROR(input_->Rewind());
    ENGRAM_RETURN_IF_ERROR(Start());
    return rows;
  }

  absl::Status Read(size_t most, std::vector<Item>* batch) override {
    const bool check_ids = ids_ != nullptr && context_.purpose == Purpose::kStore;
    positions_.clear();
    size_t count = Fill(most, batch, [&](Item* item) {
      // Or each place in a reused batch would come to hold room for the largest payload.
      if (item->payload.capacity() > kKeptPayloadBytes) std::string().swap(item->payload);
      if (!Next(item)) return size_t{0};
      if (check_ids) positions_.push_back(item->id.empty() ? 0 : source_->position());
      return BytesOf(*item) + 1;
    });
    if (const size_t clash = check_ids ? ids_->Add({batch->data(), count}) : count; clash < count) {
      ending_ = Invalid("%s: an earlier row has the id %s and other content; keep one of them",
                        source_->Place(positions_[clash], kId), Quoted((*batch)[clash].id));
      count = clash;
    }
    batch->resize(count);
    return Outcome(count);
  }

  absl::Status Read(size_t most, std::vector<LabelledCue>* batch) override {
    batch->resize(Fill(most, batch, [&](LabelledCue* cue) {
      if (!Next(&cue_row_)) return size_t{0};
      const size_t bytes = BytesOf(cue_row_) + 1;
      cue->notation = AnswerNotation(cue_row_.key.empty());
      cue->shape = source_->shape();
      cue->label = cue_row_.id;
      cue->cue.key = cue_row_.key;
      if (context_.purpose == Purpose::kComplete || !cue->cue.value.empty()) {
        cue->cue.value = context_.purpose == Purpose::kComplete ? cue_row_.value : Pattern();
      }
      return bytes;
    }));
    return Outcome(batch->size());
  }

  bool Ready() override {
    if (rereadable()) return true;
    if (!has_ahead_) {
      input_->set_may_wait(false);
      has_ahead_ = Next(&ahead_);
    }
    return has_ahead_ || !ending_.ok();
  }

  Progress progress() const override {
    if (folder_) return {folder_->bytes[source_->position()], folder_->bytes.back()};
    return {input_->consumed(), input_->size()};
  }

 private:
  // Begins a pass.
  absl::Status Start() {
    if (folder_) format_ = Format::kPicture;
    if (!format_) {
      ENGRAM_ASSIGN_OR_RETURN(format_, Recognize(path_, context_.options, input_.get()));
    }
    const Format format = *format_;
    ENGRAM_RETURN_IF_ERROR(CheckChoices(context_, format));
    if (folder_) {
      source_ = NewFolderSource(&*folder_, &context_);
    } else if (format == Format::kPicture) {
      const bool named = path_ != "-" && input_->size();
      source_ = NewPictureSource(
          input_.get(), named ? std::filesystem::path(path_).filename().native() : "", &context_);
    } else if (format == Format::kNpy) {
      source_ = NewNpySource(input_.get(), &context_);
    } else if (format == Format::kFps) {
      source_ = NewFpsSource(input_.get(), &context_);
    } else if (format == Format::kJson || format == Format::kJsonLines) {
      source_ = NewJsonSource(input_.get(), &context_, format);
    } else {
      source_ = NewTableSource(input_.get(), &context_, format);
    }
    return absl::OkStatus();
  }

  absl::Status NextChecked(Item* item) {
    if (source_ == nullptr) ENGRAM_RETURN_IF_ERROR(Start());
    ENGRAM_RETURN_IF_ERROR(source_->Next(item));
    return CheckRow(context_, *source_, tags_, item);
  }

  // False if there is no row for now, or ending_ says why there will be none.
  bool Next(Item* item) {
    if (std::exchange(has_ahead_, false)) {
      std::swap(*item, ahead_);
      return true;
    }
    if (!ending_.ok()) return false;
    absl::Status status = NextChecked(item);
    if (status.ok()) return true;
    if (!absl::IsUnavailable(status)) ending_ = std::move(status);
    return false;
  }

  // Fills the front of `*batch` through `next`, which returns a row's size or 0, and counts them.
  template <typename Row, typename NextRow>
  size_t Fill(size_t most, std::vector<Row>* batch, const NextRow& next) {
    size_t count = 0;
    for (size_t bytes = 0; count < most && bytes < kBatchBytes; ++count) {
      if (input_) input_->set_may_wait(count == 0);
      if (count == batch->size()) batch->emplace_back();
      const size_t row_bytes = next(&(*batch)[count]);
      if (row_bytes == 0) break;
      bytes += row_bytes;
    }
    for (const auto& [field, column] :
         {std::pair(kKey, &context_.keys), {kValue, &context_.values}, {kKnown, &context_.masks}}) {
      uint64_t line = 0;
      if (absl::Status status = column->CheckRowsSoFar(&line);
          !status.ok() && !checked_ && count > 0) {
        ending_ = At(source_->Place(line, field), status);
        return 0;
      }
    }
    return count;
  }

  absl::Status Outcome(size_t rows) const {
    return rows > 0 || absl::IsOutOfRange(ending_) ? absl::OkStatus() : ending_;
  }

  Notation AnswerNotation(bool value_only) const {
    const Notation found =
        source_->notation().value_or((value_only ? context_.values : context_.keys).notation());
    const Notation asked = context_.options.notation;
    const bool refines = (asked == Notation::kInt && found == Notation::kSignedInt) ||
                         (asked != Notation::kBits && found == Notation::kPrefixedHex);
    return asked == Notation::kAuto || refines ? found : asked;
  }

  std::string path_;
  ReadContext context_;
  std::vector<std::string> tags_;
  std::unique_ptr<Input> input_;  // or folder_
  std::optional<Folder> folder_;
  std::optional<Format> format_;
  std::unique_ptr<Source> source_;  // null until a pipe has shown its format
  absl::Status ending_;             // End() or an error, once there are no more rows
  bool checked_ = false;
  std::unique_ptr<IdCheck> ids_ = std::make_unique<IdCheck>();
  std::vector<uint64_t> positions_;  // of the items in the batch that have ids
  Item cue_row_;
  Item ahead_;  // a row that Ready() has read
  bool has_ahead_ = false;
};

}  // namespace

absl::Status CheckNotation(Notation notation, const MemorySpec& spec) {
  if (notation != Notation::kIp || IsAddressWidth(spec.key_bits)) return absl::OkStatus();
  return Invalid("--notation ip needs keys of 32 or 128 bits, but these have %d", spec.key_bits);
}

absl::StatusOr<std::unique_ptr<Reader>> Reader::Open(const std::string& path,
                                                     const MemorySpec& spec, Purpose purpose,
                                                     const ReadOptions& options) {
  return OpenTagged(path, spec, purpose, options, {});
}

absl::StatusOr<std::unique_ptr<Reader>> OpenTagged(const std::string& path, const MemorySpec& spec,
                                                   Purpose purpose, const ReadOptions& options,
                                                   std::vector<std::string> tags) {
  SortTags(tags);
  if (const absl::Status status = CheckTags(tags); !status.ok()) {
    return Invalid("--tag: %s", Reason(status));
  }
  auto reader = std::make_unique<FileReader>(path, spec, purpose, options, std::move(tags));
  ENGRAM_RETURN_IF_ERROR(reader->Open());
  return reader;
}

}  // namespace engram::files
