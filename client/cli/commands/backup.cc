#include <dirent.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "commands/commands.h"
#include "engram/json.h"
#include "output/interrupt.h"
#include "output/progress.h"
#include "output/text.h"

namespace engram::cli {
namespace {

namespace fs = std::filesystem;

absl::Status ToStandardOutput(const Context& context) {
  if (isatty(STDOUT_FILENO) != 0) return Invalid("a backup is not text; give a file or a pipe");
  const auto write = [&](std::string_view bytes, const BackupInfo& /*info*/) {
    context.console.out() += bytes;
    return context.console.Flush();
  };
  return context.client.Backup(write).status();
}

// Writes a private draft beside the file, which takes its name once it is whole and synced.
absl::StatusOr<BackupInfo> ToFile(const Context& context, const std::string& name) {
  const auto failure = [&](absl::StatusCode code = absl::StatusCode::kDataLoss) {
    const char* reason = std::strerror(errno);
    return absl::Status(code, absl::StrFormat("cannot write %s: %s", Quoted(name), reason));
  };
  std::error_code error;
  const fs::path path = fs::weakly_canonical(fs::absolute(name, error), error);
  if (error) return Invalid("cannot write %s: %s", Quoted(name), error.message());
  if (fs::exists(path, error) && !fs::is_regular_file(path, error)) {
    return Invalid("%s is not a regular file; give - to write to standard output", Quoted(name));
  }
  CatchInterrupts();
  std::signal(SIGXFSZ, SIG_IGN);
  std::string draft = path.parent_path() / ".engram-backup-XXXXXX";
  const int file = mkstemp(draft.data());
  if (file < 0) return failure(absl::StatusCode::kInvalidArgument);
  const absl::Cleanup close_file = [&] { close(file); };
  absl::Cleanup remove_draft = [&] { unlink(draft.c_str()); };

  ProgressBar progress(context.console, "copying", "bytes");
  const auto append = [&](std::string_view bytes, const BackupInfo& so_far) {
    while (!bytes.empty()) {
      const ssize_t written = write(file, bytes.data(), bytes.size());
      ENGRAM_RETURN_IF_ERROR(CheckInterrupt());
      if (written < 0) return failure();
      bytes.remove_prefix(written);
    }
    progress.Update(so_far.bytes, std::nullopt);
    return absl::OkStatus();
  };
  ENGRAM_ASSIGN_OR_RETURN(const BackupInfo info, context.client.Backup(append));
  if (fsync(file) != 0 || std::rename(draft.c_str(), path.c_str()) != 0) return failure();
  std::move(remove_draft).Cancel();
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.parent_path().c_str()), closedir);
  if (folder == nullptr || fsync(dirfd(folder.get())) != 0) return failure();
  return info;
}

}  // namespace

absl::Status Backup(const Context& context) {
  const std::string& name = context.arguments.backup;
  if (name == "-") return ToStandardOutput(context);
  ENGRAM_ASSIGN_OR_RETURN(const BackupInfo info, ToFile(context, name));
  if (context.arguments.json) {
    JsonLine(context.console.out())
        .Text("file", name)
        .Number("memories", info.memories)
        .Number("items", info.items)
        .Number("bytes", info.bytes);
  } else {
    context.console.Print("wrote %s: %s %s, %s, %s\n", Printable(name), Grouped(info.memories),
                          info.memories == 1 ? "memory" : "memories", Counted(info.items, "item"),
                          ByteSize(info.bytes));
  }
  return absl::OkStatus();
}

}  // namespace engram::cli
