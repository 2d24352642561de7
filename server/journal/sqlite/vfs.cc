#include "journal/sqlite/vfs.h"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <span>

#include "journal/sqlite/sqlite.h"

namespace engram::journal {
namespace {

// From "B-tree Pages" in https://www.sqlite.org/fileformat2.html.
constexpr uint8_t kTableLeaf = 0x0d;
constexpr size_t kCellCountAt = 3;
constexpr size_t kContentStartAt = 5;
constexpr size_t kLeafHeaderBytes = 8;

sqlite3_vfs* system_vfs = nullptr;
const sqlite3_io_methods* system_methods = nullptr;

int Write(sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
  const std::span page(static_cast<const uint8_t*>(data), size);
  if (page.size() == kPageBytes && page[0] == kTableLeaf) {
    const auto number_at = [&](size_t at) -> size_t { return page[at] << 8 | page[at + 1]; };
    const size_t unused_start = kLeafHeaderBytes + 2 * number_at(kCellCountAt);
    const size_t unused_end = number_at(kContentStartAt);
    if (unused_start < unused_end && unused_end <= kPageBytes) {
      std::array<uint8_t, kPageBytes> scrubbed;
      std::copy(page.begin(), page.end(), scrubbed.begin());
      std::fill(scrubbed.begin() + unused_start, scrubbed.begin() + unused_end, 0);
      return system_methods->xWrite(file, scrubbed.data(), size, offset);
    }
  }
  return system_methods->xWrite(file, data, size, offset);
}

int Open(sqlite3_vfs*, const char* name, sqlite3_file* file, int flags, int* out_flags) {
  const int code = system_vfs->xOpen(system_vfs, name, file, flags, out_flags);
  if (code != SQLITE_OK || (flags & SQLITE_OPEN_MAIN_DB) == 0) return code;
  // The system's layer gives every database the same methods.
  static const sqlite3_io_methods methods = [file] {
    system_methods = file->pMethods;
    sqlite3_io_methods copy = *system_methods;
    copy.xWrite = Write;
    return copy;
  }();
  file->pMethods = &methods;
  return SQLITE_OK;
}

}  // namespace

const char* ScrubbingVfs() {
  static sqlite3_vfs vfs;
  static std::once_flag registered;
  std::call_once(registered, [] {
    system_vfs = sqlite3_vfs_find("unix");
    vfs = *system_vfs;
    vfs.zName = "engram";
    vfs.xOpen = Open;
    sqlite3_vfs_register(&vfs, /*makeDflt=*/0);
  });
  return vfs.zName;
}

}  // namespace engram::journal
