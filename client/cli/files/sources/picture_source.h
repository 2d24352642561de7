#ifndef ENGRAM_CLI_FILES_SOURCES_PICTURE_SOURCE_H_
#define ENGRAM_CLI_FILES_SOURCES_PICTURE_SOURCE_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "files/sources/source.h"

namespace engram::files {

// The pictures directly in a folder.
struct Folder {
  static absl::StatusOr<Folder> List(const std::string& path, const ReadContext& context);

  std::filesystem::path path;
  std::vector<std::string> names;  // sorted
  std::vector<uint64_t> bytes;     // of the first i files, for each i up to all of them
};

// The pointers outlive the source. A folder's position() is the number of pictures read.
std::unique_ptr<Source> NewPictureSource(Input* input, std::string id, ReadContext* context);
std::unique_ptr<Source> NewFolderSource(const Folder* folder, ReadContext* context);

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_SOURCES_PICTURE_SOURCE_H_
