// Races on purpose, to show that ThreadSanitizer sees into the parts of a parallel job.

#include "search/common/parallel.h"

int main() {
  size_t sum = 0;
  engram::bits::ParallelFor(1000, 1, [&](size_t begin, size_t /*end*/) { sum += begin; });
  return sum == 0 ? 1 : 0;
}
