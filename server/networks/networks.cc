#include "networks/networks.h"

#include "networks/common/network.h"

namespace engram::networks {

std::shared_ptr<const Network> MakeNetwork(const MemorySpec& spec) {
  const bits::Layout layout = bits::Layout::Of(spec);
  if (spec.model == Model::kHebb) return MakeHebb(layout, spec.coding.value_or(Coding::kBipolar));
  return spec.model == Model::kDelta ? MakeDelta(layout) : MakeWillshaw(layout);
}

size_t NetworkBytes(const MemorySpec& spec, size_t items) {
  const bits::Layout layout = bits::Layout::Of(spec);
  if (spec.model == Model::kHebb) return HebbBytes(layout, items);
  return spec.model == Model::kDelta ? DeltaBytes(layout, items) : WillshawBytes(layout);
}

}  // namespace engram::networks
