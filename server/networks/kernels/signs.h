#ifndef ENGRAM_SERVER_NETWORKS_KERNELS_SIGNS_H_
#define ENGRAM_SERVER_NETWORKS_KERNELS_SIGNS_H_

#include <cstdint>

namespace engram::bits {

// Which of 64 numbers are above 0, and which are below.
struct Signs {
  uint64_t above = 0;
  uint64_t below = 0;
};

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_NETWORKS_KERNELS_SIGNS_H_
