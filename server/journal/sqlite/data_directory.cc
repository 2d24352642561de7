#include "journal/sqlite/data_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "engram/status.h"

namespace engram::journal {
namespace {

namespace fs = std::filesystem;

absl::Status Failed(std::string_view verb, const fs::path& path, int error = errno) {
  return FileError(absl::StrFormat("cannot %s %s", verb, path.string()), error);
}

absl::Status Sync(const fs::path& path) {
  ENGRAM_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  return file.Sync();
}

// Like `mkdir -p`, but each new directory's entry is synced. `path` is absolute.
absl::Status MakeDirectories(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(path, ignored)) return absl::OkStatus();
  ENGRAM_RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) return Failed("create", path);
  return Sync(path.parent_path());
}

}  // namespace

absl::Status FileError(std::string_view what, int error) {
  const std::string message =
      absl::StrFormat("%s: %s", what, std::generic_category().message(error));
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) {
    return absl::ResourceExhaustedError(message + "; free some space on the server's disk");
  }
  return absl::UnavailableError(message);
}

absl::StatusOr<File> File::Open(const fs::path& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) return Failed("open", path);
  return File(path, descriptor);
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::StatusOr<std::string> File::Head(size_t size) const {
  std::string bytes(size, '\0');
  const ssize_t count = pread(descriptor_, bytes.data(), size, 0);
  if (count < 0) return Failed("read", path_);
  bytes.resize(count);
  return bytes;
}

absl::Status File::WriteHead(std::string_view bytes) const {
  const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), 0);
  if (count == std::ssize(bytes)) return absl::OkStatus();
  return Failed("write", path_, count < 0 ? errno : ENOSPC);
}

absl::Status File::Sync() const {
  return fsync(descriptor_) == 0 ? absl::OkStatus() : Failed("sync", path_);
}

absl::StatusOr<bool> File::TryLock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  return Failed("lock", path_);
}

absl::StatusOr<DataDirectory> DataDirectory::Lock(const fs::path& path) {
  std::error_code error;
  fs::path absolute = fs::absolute(path, error);
  if (error) return Failed("find", path, error.value());
  ENGRAM_RETURN_IF_ERROR(MakeDirectories(absolute));
  ENGRAM_ASSIGN_OR_RETURN(File handle, File::Open(absolute, O_RDONLY | O_DIRECTORY));
  ENGRAM_ASSIGN_OR_RETURN(const bool locked, handle.TryLock());
  if (!locked) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "the data directory %s is in use by another server; stop that one, or use another --data",
        absolute.string()));
  }
  // A directory that holds other things, or is another user's, keeps its mode. The files are
  // private either way.
  if (fs::is_empty(absolute, error)) fs::permissions(absolute, fs::perms::owner_all, error);
  return DataDirectory(std::move(absolute), std::move(handle));
}

absl::StatusOr<bool> DataDirectory::Has(std::string_view name) const {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(Path(name), error);
  if (!fs::status_known(status)) return Failed("find", Path(name), error.value());
  return fs::exists(status);
}

void DataDirectory::MakePrivate(std::string_view name) const {
  std::error_code ignored;
  fs::permissions(Path(name), fs::perms::group_all | fs::perms::others_all,
                  fs::perm_options::remove, ignored);
}

absl::Status DataDirectory::Remove(std::string_view name) const {
  if (unlink(Path(name).c_str()) == 0) return handle_.Sync();
  return errno == ENOENT ? absl::OkStatus() : Failed("remove", Path(name));
}

absl::Status DataDirectory::Publish(std::string_view name,
                                    absl::FunctionRef<absl::Status(const fs::path&)> fill) const {
  const fs::path draft = Path(name) += kDraft;
  absl::Cleanup discard = [&] { unlink(draft.c_str()); };
  ENGRAM_RETURN_IF_ERROR(File::Open(draft, O_WRONLY | O_CREAT | O_TRUNC).status());
  // Only root can give a file away, and only root would otherwise lock its owner out.
  if (struct stat old = {}; geteuid() == 0 && stat(Path(name).c_str(), &old) == 0 &&
                            chown(draft.c_str(), old.st_uid, old.st_gid) != 0) {
    return Failed("set the owner of", draft);
  }
  ENGRAM_RETURN_IF_ERROR(fill(draft));
  ENGRAM_RETURN_IF_ERROR(Sync(draft));
  if (std::rename(draft.c_str(), Path(name).c_str()) != 0) return Failed("rename", draft);
  std::move(discard).Cancel();
  return handle_.Sync();
}

}  // namespace engram::journal
