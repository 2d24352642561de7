// Each model's part of MakeNetwork and NetworkBytes.

#ifndef ENGRAM_SERVER_NETWORKS_NETWORKS_H_
#define ENGRAM_SERVER_NETWORKS_NETWORKS_H_

#include <cstddef>
#include <memory>

#include "engram/layout.h"
#include "networks/common/network.h"

namespace engram::networks {

std::shared_ptr<const Network> MakeHebb(const bits::Layout& layout, Coding coding);
std::shared_ptr<const Network> MakeDelta(const bits::Layout& layout);
std::shared_ptr<const Network> MakeWillshaw(const bits::Layout& layout);

size_t HebbBytes(const bits::Layout& layout, size_t items);
size_t DeltaBytes(const bits::Layout& layout, size_t items);
size_t WillshawBytes(const bits::Layout& layout);

}  // namespace engram::networks

#endif  // ENGRAM_SERVER_NETWORKS_NETWORKS_H_
