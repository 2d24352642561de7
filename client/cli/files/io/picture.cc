#include "files/io/picture.h"

#include <png.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <csetjmp>
#include <cstdio>
#include <new>
#include <system_error>
#include <vector>

#include "absl/strings/ascii.h"
#include "engram/notation.h"
#include "engram/status.h"
#include "files/io/input.h"

namespace engram::files {
namespace {

constexpr uint8_t kHalf = 128;

absl::Status CheckShape(Shape shape, uint32_t pixels) {
  if (shape.pixels() == pixels) return absl::OkStatus();
  return Invalid("expected a picture of %d pixels, one for each bit, but it has %dx%d = %d", pixels,
                 shape.columns, shape.rows, shape.pixels());
}

absl::StatusOr<Picture> FromBits(const std::string& bits, Shape shape) {
  ENGRAM_ASSIGN_OR_RETURN(Pattern pattern, ParsePattern(bits, shape.pixels(), Notation::kBits));
  return Picture{std::move(pattern), shape};
}

// Reads the samples as the file has them. libpng's simplified API would not: it applies the file's
// gamma, and scrambles interlaced 16-bit pictures. libpng reports an error by a long jump, so the
// two functions that call it hold nothing with a destructor.
class PngReader {
 public:
  explicit PngReader(std::string_view bytes) : unread_(bytes) {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, &unread_, Supply);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  absl::Status error() const { return Invalid("is a damaged PNG: %s", error_); }

  bool ReadShape(Shape* shape) {
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    // This skips every optional chunk but transparency, and so text that would inflate.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png_, info_);
    *shape = {png_get_image_width(png_, info_), png_get_image_height(png_, info_)};
    return true;
  }

  // Gives four bytes a pixel: red, green, blue and alpha.
  bool ReadPixels(uint8_t** rows) {
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    png_set_expand(png_);
    png_set_scale_16(png_);
    png_set_gray_to_rgb(png_);
    png_set_add_alpha(png_, 0xffff, PNG_FILLER_AFTER);
    png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    png_read_image(png_, rows);
    return true;
  }

 private:
  static void Supply(png_struct* png, png_byte* to, size_t size) {
    auto& unread = *static_cast<std::string_view*>(png_get_io_ptr(png));
    if (size > unread.size()) png_error(png, "it is cut short");
    unread.remove_prefix(unread.copy(reinterpret_cast<char*>(to), size));
  }
  static void Fail(png_struct* png, const char* message) {
    *static_cast<std::string*>(png_get_error_ptr(png)) = message;
    png_longjmp(png, 1);
  }
  static void Ignore(png_struct* /*png*/, const char* /*warning*/) {}

  std::string_view unread_;
  std::string error_;
  png_struct* png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, &error_, Fail, Ignore);
  png_info* info_ = png_create_info_struct(png_);
};

absl::StatusOr<Picture> DecodePng(std::string_view bytes, uint32_t pixels) {
  PngReader reader(bytes);
  Shape shape;
  if (!reader.ReadShape(&shape)) return reader.error();
  ENGRAM_RETURN_IF_ERROR(CheckShape(shape, pixels));
  std::vector<uint8_t> rgba(size_t{pixels} * 4);
  std::vector<uint8_t*> rows(shape.rows);
  for (size_t row = 0; row < rows.size(); ++row) rows[row] = &rgba[row * shape.columns * 4];
  if (!reader.ReadPixels(rows.data())) return reader.error();
  std::string bits(pixels, '?');
  for (size_t i = 0; i < pixels; ++i) {
    const uint8_t* pixel = &rgba[i * 4];
    const int luma = (299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2] + 500) / 1000;  // BT.601
    if (pixel[3] >= kHalf) bits[i] = luma < kHalf ? '1' : '0';
  }
  return FromBits(bits, shape);
}

void SkipComment(std::string_view* text) {
  if (!text->starts_with('#')) return;
  text->remove_prefix(std::min(text->find_first_of("\r\n"), text->size()));
}

void SkipSpace(std::string_view* text) {
  for (SkipComment(text); !text->empty() && absl::ascii_isspace(text->front()); SkipComment(text)) {
    text->remove_prefix(1);
  }
}

bool ReadNumber(std::string_view* text, uint32_t* number) {
  SkipSpace(text);
  const auto [end, error] = std::from_chars(text->data(), text->data() + text->size(), *number);
  text->remove_prefix(end - text->data());
  return error == std::errc();
}

absl::StatusOr<Picture> DecodePbm(std::string_view bytes, uint32_t pixels) {
  const bool packed = bytes[1] == '4';
  bytes.remove_prefix(2);
  Shape shape;
  if (!ReadNumber(&bytes, &shape.columns) || !ReadNumber(&bytes, &shape.rows)) {
    return Invalid("is a damaged PBM: it gives no width and height");
  }
  ENGRAM_RETURN_IF_ERROR(CheckShape(shape, pixels));
  std::string bits;
  if (packed) {
    SkipComment(&bytes);
    const size_t stride = BytesFor(shape.columns);
    if (bytes.size() <= stride * shape.rows) return Invalid("is a damaged PBM: it is cut short");
    for (size_t row = 0; row < shape.rows; ++row) {
      const char* packed_row = &bytes[1 + row * stride];  // one space ends the header
      for (size_t i = 0; i < shape.columns; ++i) bits += "01"[packed_row[i / 8] >> (7 - i % 8) & 1];
    }
    bytes.remove_prefix(1 + stride * shape.rows);
  }
  for (SkipSpace(&bytes); bits.size() < pixels; SkipSpace(&bytes)) {
    if (!bytes.starts_with('0') && !bytes.starts_with('1')) {
      return Invalid("is a damaged PBM: pixel %d is not 0 or 1", bits.size() + 1);
    }
    bits += bytes.front();
    bytes.remove_prefix(1);
  }
  if (!bytes.empty()) return Invalid("goes on after its last pixel; save one picture in a file");
  return FromBits(bits, shape);
}

absl::Status Write(const std::string& path, std::span<const uint8_t> samples, uint32_t format,
                   Shape shape) {
  if (shape.pixels() == 0 || samples.size() != shape.pixels() * PNG_IMAGE_PIXEL_SIZE(format)) {
    return Invalid("cannot draw %d pixels as %dx%d", samples.size() / PNG_IMAGE_PIXEL_SIZE(format),
                   shape.columns, shape.rows);
  }
  png_image image{
      .version = PNG_IMAGE_VERSION, .width = shape.columns, .height = shape.rows, .format = format};
  // Not png_image_write_to_file, which on failure removes whatever the path names.
  std::FILE* file = std::fopen(path.c_str(), "wbe");
  const bool written =
      file != nullptr && png_image_write_to_stdio(&image, file, 0, samples.data(), 0, nullptr) != 0;
  if (file != nullptr && std::fclose(file) == 0 && written) return absl::OkStatus();
  return Invalid("cannot write %s: %s", Shown(path), std::generic_category().message(errno));
}

}  // namespace

absl::StatusOr<Picture> DecodePicture(std::string_view bytes, uint32_t pixels) {
  if (bytes.starts_with("\x89PNG")) return DecodePng(bytes, pixels);
  if (bytes.starts_with("P1") || bytes.starts_with("P4")) return DecodePbm(bytes, pixels);
  return Invalid("is not a PNG or PBM picture; convert it to one");
}

absl::Status WritePng(const std::string& path, const Pattern& pattern, Shape shape) {
  std::vector<uint8_t> samples;
  for (uint32_t i = 0; i < pattern.width(); ++i) {
    const Bit bit = pattern[i];
    samples.push_back(bit == Bit::kUnknown ? kHalf : bit == Bit::kOne ? 0 : 255);
    if (pattern.has_unknown()) samples.push_back(bit == Bit::kUnknown ? 0 : 255);
  }
  return Write(path, samples, pattern.has_unknown() ? PNG_FORMAT_GA : PNG_FORMAT_GRAY, shape);
}

absl::Status WriteRgbPng(const std::string& path, std::span<const uint8_t> rgb, Shape shape) {
  return Write(path, rgb, PNG_FORMAT_RGB, shape);
}

}  // namespace engram::files
