// An LD_PRELOAD library that makes the disk fail on demand, with no need for root.
//
// While the file named by FAULTY_DISK holds "CALL ERRNO SKIP", that call (write or sync) succeeds
// SKIP more times and then fails with that errno. An errno of 0 kills the process instead.

#include <dlfcn.h>
#include <sys/types.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>

namespace {

bool Fails(std::string_view call) {
  static std::atomic<int> calls = 0;
  const int saved = errno;
  std::string faulty;
  int error = 0;
  int skip = 0;
  const char* const control = std::getenv("FAULTY_DISK");
  if (control == nullptr || !(std::ifstream(control) >> faulty >> error >> skip)) calls = 0;
  const bool fails = faulty == call && calls++ >= skip;
  if (fails && error == 0) std::raise(SIGKILL);
  errno = fails ? error : saved;
  return fails;
}

template <typename Result, typename... Args>
Result Forward(std::string_view call, const char* name, Args... args) {
  if (Fails(call)) return -1;
  return reinterpret_cast<Result (*)(Args...)>(dlsym(RTLD_NEXT, name))(args...);
}

}  // namespace

extern "C" {

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  return Forward<ssize_t>("write", "pwrite", file, bytes, size, offset);
}
ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t offset) {
  return Forward<ssize_t>("write", "pwrite64", file, bytes, size, offset);
}
int fsync(int file) { return Forward<int>("sync", "fsync", file); }
int fdatasync(int file) { return Forward<int>("sync", "fdatasync", file); }

}  // extern "C"
