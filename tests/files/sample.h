#ifndef ENGRAM_TESTS_FILES_SAMPLE_H_
#define ENGRAM_TESTS_FILES_SAMPLE_H_

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace engram::files {

// A temporary file with the given bytes.
class Sample {
 public:
  Sample(std::string_view name, std::string_view bytes)
      : folder_(std::filesystem::temp_directory_path() / "engram-files-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) std::abort();
    path_ = std::filesystem::path(folder_) / name;
    std::ofstream(path_, std::ios::binary) << bytes;
  }
  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;
  ~Sample() { std::filesystem::remove_all(folder_); }

  const std::string& path() const { return path_; }

 private:
  std::string folder_;
  std::string path_;
};

}  // namespace engram::files

#endif  // ENGRAM_TESTS_FILES_SAMPLE_H_
