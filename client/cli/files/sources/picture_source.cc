#include "files/sources/picture_source.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "absl/strings/str_format.h"
#include "engram/status.h"
#include "engram/utf8.h"
#include "files/formats.h"

namespace engram::files {
namespace {

constexpr std::array<std::string_view, 10> kOtherPictures = {
    ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".pgm", ".ppm"};

// What one picture and a folder of them share.
class Pictures : public Source {
 public:
  explicit Pictures(ReadContext* context) : context_(*context) {}

  uint64_t position() const override { return count_; }
  std::optional<Notation> notation() const override { return Notation::kBits; }
  std::optional<Shape> shape() const override { return shape_; }

 protected:
  absl::Status Read(Input* input, const std::string& id, Item* item) {
    if (!IsUtf8(id)) return Invalid("%s: its name is the id, and is not UTF-8", input->name());
    std::string_view bytes;
    ENGRAM_RETURN_IF_ERROR(input->Peek(kMaxRowBytes, &bytes));
    if (bytes.size() >= kMaxRowBytes) {
      return Invalid("%s: expected a picture of %d pixels, but the file has %d MiB or more",
                     input->name(), context_.spec.key_bits, kMaxRowBytes >> 20);
    }
    absl::StatusOr<Picture> picture = DecodePicture(bytes, context_.spec.key_bits);
    if (!picture.ok()) return At(input->name(), picture.status());
    if (shape_ && shape_ != picture->shape) {
      return Invalid("%s: is %dx%d, but the pictures before it are %dx%d", input->name(),
                     picture->shape.columns, picture->shape.rows, shape_->columns, shape_->rows);
    }
    input->Skip(bytes.size());
    ++count_;
    shape_ = picture->shape;
    *item = {.id = id, .key = std::move(picture->pattern)};
    return absl::OkStatus();
  }

  const ReadContext& context() const { return context_; }

 private:
  const ReadContext& context_;
  uint64_t count_ = 0;
  std::optional<Shape> shape_;
};

class PictureSource final : public Pictures {
 public:
  PictureSource(Input* input, std::string id, ReadContext* context)
      : Pictures(context), input_(input), id_(std::move(id)) {}

  absl::Status Next(Item* item) override {
    return position() > 0 ? End() : Read(input_, id_, item);
  }
  std::string Place(uint64_t /*position*/, Field /*field*/) const override {
    return input_->name();
  }

 private:
  Input* input_;
  std::string id_;
};

class FolderSource final : public Pictures {
 public:
  FolderSource(const Folder* folder, ReadContext* context) : Pictures(context), folder_(*folder) {}

  absl::Status Next(Item* item) override {
    if (position() == folder_.names.size()) return End();
    const std::string& name = folder_.names[position()];
    ENGRAM_ASSIGN_OR_RETURN(const auto input,
                            Input::Open(folder_.path / name, context().options.stop));
    return Read(input.get(), name, item);
  }

  std::string Place(uint64_t position, Field /*field*/) const override {
    return Shown((folder_.path / folder_.names[position - 1]).native());
  }

 private:
  const Folder& folder_;
};

}  // namespace

absl::StatusOr<Folder> Folder::List(const std::string& path, const ReadContext& context) {
  std::map<std::string, uint64_t> pictures;
  std::vector<std::string> others;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const std::string extension = Extension(name);
    if (name.starts_with('.')) continue;
    if (std::find(kOtherPictures.begin(), kOtherPictures.end(), extension) !=
        kOtherPictures.end()) {
      return Invalid("%s: is not a PNG or PBM picture; convert it, or move it out of the folder",
                     Shown(entry->path().native()));
    }
    if (extension != ".png" && extension != ".pbm") {
      others.push_back(name);
      continue;
    }
    pictures[name] = entry->file_size(error);
    if (error) return Invalid("cannot read %s: %s", Shown(entry->path().native()), error.message());
  }
  if (error) return Invalid("cannot read %s: %s", Shown(path), error.message());
  if (pictures.empty()) return Invalid("%s: the folder has no .png or .pbm file", Shown(path));
  if (!others.empty()) {
    context.Note(absl::StrFormat(
        "%s: leaving out what is not a picture: %s%s", Shown(path),
        Shown(*std::min_element(others.begin(), others.end())),
        others.size() > 1 ? absl::StrFormat(" and %d more", others.size() - 1) : ""));
  }
  Folder folder{.path = path, .bytes = {0}};
  for (const auto& [name, size] : pictures) {
    folder.names.push_back(name);
    folder.bytes.push_back(folder.bytes.back() + size);
  }
  return folder;
}

std::unique_ptr<Source> NewPictureSource(Input* input, std::string id, ReadContext* context) {
  return std::make_unique<PictureSource>(input, std::move(id), context);
}

std::unique_ptr<Source> NewFolderSource(const Folder* folder, ReadContext* context) {
  return std::make_unique<FolderSource>(folder, context);
}

}  // namespace engram::files
