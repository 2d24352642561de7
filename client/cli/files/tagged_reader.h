#ifndef ENGRAM_CLI_FILES_TAGGED_READER_H_
#define ENGRAM_CLI_FILES_TAGGED_READER_H_

#include <memory>
#include <string>
#include <vector>

#include "files/reader.h"

namespace engram::files {

// Reader::Open, with `tags` added to every item before it is checked.
absl::StatusOr<std::unique_ptr<Reader>> OpenTagged(const std::string& path, const MemorySpec& spec,
                                                   Purpose purpose, const ReadOptions& options,
                                                   std::vector<std::string> tags);

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_TAGGED_READER_H_
