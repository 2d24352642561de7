// Patterns as pictures, row by row from the top left: 1 is black, 0 white, and ? transparent.

#ifndef ENGRAM_CLI_FILES_IO_PICTURE_H_
#define ENGRAM_CLI_FILES_IO_PICTURE_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engram/pattern.h"

namespace engram::files {

struct Shape {
  uint32_t columns = 0;
  uint32_t rows = 0;

  uint64_t pixels() const { return uint64_t{columns} * rows; }
  friend bool operator==(const Shape&, const Shape&) = default;
};

struct Picture {
  Pattern pattern;
  Shape shape;
};

// Decodes the bytes of a PNG or PBM file. One that has not `pixels` pixels is refused undecoded.
absl::StatusOr<Picture> DecodePicture(std::string_view bytes, uint32_t pixels);

// Writes a pixel per bit, which Reader reads back as the same pattern. Replaces the file.
absl::Status WritePng(const std::string& path, const Pattern& pattern, Shape shape);

// The same for three bytes per pixel: red, green and blue.
absl::Status WriteRgbPng(const std::string& path, std::span<const uint8_t> rgb, Shape shape);

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_IO_PICTURE_H_
