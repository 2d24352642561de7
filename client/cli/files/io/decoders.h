// Decompression and the decoding of text, which zlib and iconv do.

#ifndef ENGRAM_CLI_FILES_IO_DECODERS_H_
#define ENGRAM_CLI_FILES_IO_DECODERS_H_

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace engram::files {

// Turns one stream of bytes into another, a piece at a time.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  // Converts what it can, and takes what it has read and written off the front of both. An error
  // comes again at the next call. `last` says that nothing follows `*in`.
  virtual absl::Status Convert(std::string_view* in, bool last, std::span<char>* out) = 0;

  // Gets ready for the start of the stream.
  virtual void Reset() = 0;
};

absl::StatusOr<std::unique_ptr<Decoder>> NewGzipDecoder();

// Gives UTF-8. `encoding` is a name that iconv knows.
absl::StatusOr<std::unique_ptr<Decoder>> NewTextDecoder(const std::string& encoding);

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_IO_DECODERS_H_
