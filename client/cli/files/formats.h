// Tells what a file holds, from its name and its first bytes.

#ifndef ENGRAM_CLI_FILES_FORMATS_H_
#define ENGRAM_CLI_FILES_FORMATS_H_

#include <string>

#include "absl/status/statusor.h"
#include "files/io/input.h"
#include "files/reader.h"

namespace engram::files {

// In lower case, with its dot.
std::string Extension(const std::string& path);

// Makes `input` give the file decompressed and, if it is text, in UTF-8, and returns its format.
// Refuses the formats that are not read. After NotYet() it can be called again.
absl::StatusOr<Format> Recognize(const std::string& path, const ReadOptions& options, Input* input);

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_FORMATS_H_
