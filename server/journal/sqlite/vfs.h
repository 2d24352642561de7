// SQLite's secure_delete zeroes a row where it stands. But when SQLite rebuilds a page to balance
// its tree, it leaves copies of the rows that it moved in the page's unused middle, and nothing
// erases those. This file layer zeroes that part of each page on its way into a database's file.
// The write-ahead log and SQLite's cache still hold the copies until they are emptied.

#ifndef ENGRAM_SERVER_JOURNAL_SQLITE_VFS_H_
#define ENGRAM_SERVER_JOURNAL_SQLITE_VFS_H_

#include <cstdint>

namespace engram::journal {

// A page of rows starts with the byte 0x0d. Overflow and free-list pages start with a big-endian
// page number, so they cannot be taken for one in a database of at most this many pages.
inline constexpr uint64_t kMaxDatabasePages = 0x0cffffff;

// The layer's name, for sqlite3_open_v2.
const char* ScrubbingVfs();

}  // namespace engram::journal

#endif  // ENGRAM_SERVER_JOURNAL_SQLITE_VFS_H_
