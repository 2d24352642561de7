#include "search/common/buffer.h"

#include <sys/mman.h>

#include "absl/base/config.h"

namespace engram::bits {
namespace {

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
constexpr size_t kHugePage = ~size_t{0};  // it guards the heap, but not a mapping
#else
constexpr size_t kHugePage = size_t{2} << 20;
#endif
constexpr std::align_val_t kCacheLine{64};

}  // namespace

void* AllocateBuffer(size_t bytes) {
  if (bytes < kHugePage) return operator new(bytes, kCacheLine);
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

void FreeBuffer(void* block, size_t bytes) {
  if (bytes < kHugePage) {
    operator delete(block, kCacheLine);
  } else {
    munmap(block, bytes);
  }
}

}  // namespace engram::bits
