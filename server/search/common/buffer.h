#ifndef ENGRAM_SERVER_SEARCH_COMMON_BUFFER_H_
#define ENGRAM_SERVER_SEARCH_COMMON_BUFFER_H_

#include <algorithm>
#include <cstddef>
#include <new>
#include <vector>

namespace engram::bits {

// Storage aligned to a cache line. A large block is mapped by itself, so that it goes back to the
// system when freed, and on huge pages, which spare random look-ups their TLB misses.
void* AllocateBuffer(size_t bytes);
void FreeBuffer(void* block, size_t bytes);

template <typename T>
struct BufferAllocator {
  using value_type = T;

  BufferAllocator() = default;
  template <typename U>
  explicit BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  T* allocate(size_t n) { return static_cast<T*>(AllocateBuffer(n * sizeof(T))); }
  void deallocate(T* block, size_t n) { FreeBuffer(block, n * sizeof(T)); }
  template <typename U>
  void construct(U* place) {
    new (place) U;
  }

  friend bool operator==(const BufferAllocator&, const BufferAllocator&) = default;
};

// A vector for bulk numbers. Elements added without a value are left uninitialised.
template <typename T>
using Buffer = std::vector<T, BufferAllocator<T>>;

template <typename T, typename Allocator>
size_t BytesOf(const std::vector<T, Allocator>& vector) {
  return vector.capacity() * sizeof(T);
}

// Gives back the room that growth left over, unless that is little.
template <typename T>
Buffer<T>& Trim(Buffer<T>& buffer) {
  if (buffer.capacity() - buffer.size() > buffer.size() / 16) {
    Buffer<T> exact(buffer.size());
    std::copy(buffer.begin(), buffer.end(), exact.begin());
    buffer.swap(exact);
  }
  return buffer;
}

// Frees a thread's scratch vector if one job has made it large, since there may be many threads.
template <typename Vector>
void ReleaseIfLarge(Vector& scratch) {
  if (BytesOf(scratch) > size_t{64} << 10) Vector().swap(scratch);
}

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_COMMON_BUFFER_H_
