#include "search/wanted.h"

#include <algorithm>

#include "engram/options.h"

namespace engram::bits {

Wanted Wanted::Of(const MemorySpec& spec, const QueryOptions& options) {
  const Criterion criterion(spec, options);
  const uint32_t radius = std::min<uint32_t>(criterion.radius.value_or(UINT32_MAX), kAnyDistance);
  return {.top = options.top ? *options.top : (criterion.has_limit() ? kAll : 1),
          .radius = static_cast<int32_t>(radius),
          .ties = spec.prefer != Prefer::kOldest,
          .measure = criterion.measure,
          .threshold = criterion.threshold.value_or(0),
          .prefer = spec.prefer.value_or(Prefer::kSpecific),
          .variants = {.given = options.variants.value_or(1),
                       .shifts = criterion.shifts,
                       .ring = spec.ring.value_or(spec.key_bits),
                       .step = spec.step.value_or(1)}};
}

}  // namespace engram::bits
