// What a memory accepts. Each refusal is InvalidArgument, and starts with the name of the field.

#ifndef ENGRAM_SERVER_ENGINE_CHECKS_H_
#define ENGRAM_SERVER_ENGINE_CHECKS_H_

#include <string_view>

#include "absl/status/status.h"
#include "engram/layout.h"
#include "engram/types.h"
#include "networks/common/network.h"

namespace engram::engine {

absl::Status CheckSpec(const MemorySpec& spec);
absl::Status CheckId(std::string_view id);
absl::Status CheckItem(const bits::Layout& layout, const Item& item);
// What holds for every model. The model has its own say too.
absl::Status CheckQuestion(const networks::Question& question);

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_CHECKS_H_
