#include "engine/checks.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "engram/limits.h"
#include "engram/status.h"

namespace engram::engine {
namespace {

bool IsName(std::string_view name) {
  const auto starts = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  return !name.empty() && name.size() <= kMaxNameBytes && starts(name[0]) &&
         std::all_of(name.begin(), name.end(),
                     [&](char c) { return starts(c) || c == '-' || c == '.'; });
}

absl::Status CheckTags(const std::vector<std::string>& tags) {
  if (tags.size() > kMaxTags) {
    return Invalid("tags: there are %d, and the limit is %d", tags.size(), kMaxTags);
  }
  for (size_t i = 0; i < tags.size(); ++i) {
    if (tags[i].empty() || tags[i].size() > kMaxTagBytes) {
      return Invalid("tags[%d]: has %d bytes, but a tag has 1 to %d", i, tags[i].size(),
                     kMaxTagBytes);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckWidth(std::string_view field, const Pattern& pattern, uint32_t width) {
  if (pattern.width() == width) return absl::OkStatus();
  if (pattern.empty()) return Invalid("%s: is missing; the memory takes %d bits", field, width);
  return Invalid("%s: has %d bits, but the memory takes %d", field, pattern.width(), width);
}

}  // namespace

absl::Status CheckSpec(const MemorySpec& spec) {
  if (!IsName(spec.name)) {
    return Invalid(
        "name: %s is not 1 to %d ASCII letters, digits, '_', '-' and '.' that start with a letter, "
        "a digit or '_'",
        Quoted(spec.name), kMaxNameBytes);
  }
  if (spec.key_bits == 0 || spec.key_bits > kMaxBits) {
    return Invalid("key_bits: is %d, but must be 1 to %d", spec.key_bits, kMaxBits);
  }
  if (spec.value_bits > kMaxBits) {
    return Invalid("value_bits: is %d, and the limit is %d", spec.value_bits, kMaxBits);
  }
  if (spec.coding && spec.model != Model::kHebb) {
    return Invalid("coding: only a hebb memory has one, and this is %s", Name(spec.model));
  }
  if (spec.unknown && spec.model != Model::kExact) {
    return Invalid("unknown: only an exact memory stores unknown bits, and this is %s",
                   Name(spec.model));
  }
  return absl::OkStatus();
}

absl::Status CheckId(std::string_view id) {
  if (!id.empty() && id.size() <= kMaxIdBytes) return absl::OkStatus();
  return Invalid("has %d bytes, but an id has 1 to %d", id.size(), kMaxIdBytes);
}

absl::Status CheckItem(const bits::Layout& layout, const Item& item) {
  if (!item.id.empty()) ENGRAM_RETURN_IF_ERROR(At("id", CheckId(item.id)));
  ENGRAM_RETURN_IF_ERROR(CheckWidth("key", item.key, layout.key_bits));
  ENGRAM_RETURN_IF_ERROR(CheckWidth("value", item.value, layout.value_bits));
  if (item.key.has_unknown() && !layout.unknown) {
    return Invalid(
        "key: has unknown bits, which only an exact memory created with unknown=wildcard or "
        "unknown=missing stores");
  }
  if (item.value.has_unknown()) return Invalid("value: a stored value may not have unknown bits");
  if (item.payload.size() > kMaxPayloadBytes) {
    return Invalid("payload: has %d bytes, and the limit is %d", item.payload.size(),
                   kMaxPayloadBytes);
  }
  return CheckTags(item.tags);
}

absl::Status CheckQuestion(const networks::Question& question) {
  const QueryOptions& options = question.options;
  if (options.top == 0U) return Invalid("top: is 0, but must be at least 1");
  if (options.diagonal && !(*options.diagonal >= 0 && *options.diagonal <= 1)) {
    return Invalid("diagonal: is %g, but must be 0 to 1", *options.diagonal);
  }
  if (options.max_steps == 0U || options.max_steps > kMaxSteps) {
    return Invalid("max_steps: is %d, but must be 1 to %d", *options.max_steps, kMaxSteps);
  }
  for (const auto& [name, given] : {std::pair{"clamp", options.clamp},
                                    {"update", options.update.has_value()},
                                    {"max_steps", options.max_steps.has_value()}}) {
    if (given && question.call == networks::Call::kRecall) {
      return Invalid("%s: only Complete has this option", name);
    }
  }
  return CheckTags(options.tags);
}

}  // namespace engram::engine
