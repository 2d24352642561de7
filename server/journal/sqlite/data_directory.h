#ifndef ENGRAM_SERVER_JOURNAL_SQLITE_DATA_DIRECTORY_H_
#define ENGRAM_SERVER_JOURNAL_SQLITE_DATA_DIRECTORY_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace engram::journal {

// ResourceExhausted if that errno means a lack of space, otherwise Unavailable.
absl::Status FileError(std::string_view what, int error);

// An open file or directory. One that it creates is private to its owner.
class File {
 public:
  static absl::StatusOr<File> Open(const std::filesystem::path& path, int flags);
  File(File&& other) noexcept
      : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~File();

  // Up to `size` bytes from the start.
  absl::StatusOr<std::string> Head(size_t size) const;
  // Overwrites the start.
  absl::Status WriteHead(std::string_view bytes) const;
  absl::Status Sync() const;
  // Holds until the file is closed or the process dies. False if another holds the lock.
  absl::StatusOr<bool> TryLock() const;

 private:
  File(std::filesystem::path path, int descriptor)
      : path_(std::move(path)), descriptor_(descriptor) {}

  std::filesystem::path path_;
  int descriptor_;
};

// A directory that this process alone keeps data in.
class DataDirectory {
 public:
  static constexpr char kDraft[] = ".new";

  // Creates it, durably and private to its owner, if need be. FailedPrecondition if it is in use.
  static absl::StatusOr<DataDirectory> Lock(const std::filesystem::path& path);

  std::filesystem::path Path(std::string_view name) const { return path_ / name; }
  absl::StatusOr<bool> Has(std::string_view name) const;
  // Does nothing to a file that is another user's.
  void MakePrivate(std::string_view name) const;

  // Removes the file, if there is one, durably.
  absl::Status Remove(std::string_view name) const;

  // Makes or replaces a file, which appears whole and durable or not at all, and keeps its owner.
  // `fill` is given an empty draft, named `name` and kDraft. Only a crash leaves that behind.
  absl::Status Publish(std::string_view name,
                       absl::FunctionRef<absl::Status(const std::filesystem::path&)> fill) const;

 private:
  DataDirectory(std::filesystem::path path, File handle)
      : path_(std::move(path)), handle_(std::move(handle)) {}

  std::filesystem::path path_;
  File handle_;
};

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_SQLITE_DATA_DIRECTORY_H_
