#include "engram/checks.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "engram/limits.h"
#include "engram/status.h"
#include "engram/utf8.h"

namespace engram {
namespace {

bool IsName(std::string_view name) {
  const auto starts = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  return !name.empty() && name.size() <= kMaxNameBytes && starts(name[0]) &&
         std::all_of(name.begin(), name.end(),
                     [&](char c) { return starts(c) || c == '-' || c == '.'; });
}

absl::Status CheckLabel(std::string_view text, const char* noun, size_t most) {
  if (text.empty() || text.size() > most) {
    return Invalid("has %d bytes, but %s has 1 to %d", text.size(), noun, most);
  }
  return IsUtf8(text) ? absl::OkStatus() : Invalid("%s is not UTF-8", Quoted(text));
}

absl::Status CheckWidth(std::string_view field, const Pattern& pattern, uint32_t width) {
  if (pattern.width() == width) return absl::OkStatus();
  if (pattern.empty()) return InvalidField(field, "is missing; the memory takes %d bits", width);
  return InvalidField(field, "has %d bits, but the memory takes %d", pattern.width(), width);
}

absl::Status CheckShifts(const MemorySpec& spec) {
  if (!spec.shifts) {
    if (!spec.ring && !spec.step) return absl::OkStatus();
    return InvalidField(spec.ring ? "ring" : "step", "it needs shifts, which may be 0");
  }
  if (*spec.shifts > kMaxShifts) {
    return InvalidField("shifts", "is %d, but must be 0 to %d", *spec.shifts, kMaxShifts);
  }
  const uint32_t ring = spec.ring.value_or(spec.key_bits);
  if (ring == 0 || spec.key_bits % ring != 0) {
    return InvalidField("ring", "is %d, which does not divide the key's %d bits", ring,
                        spec.key_bits);
  }
  if (spec.step == 0 || spec.step > ring) {
    return InvalidField("step", "is %d, but must be 1 to the ring's %d bits", *spec.step, ring);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckSpec(const MemorySpec& spec) {
  if (!IsName(spec.name)) {
    return InvalidField(
        "name",
        "%s is not 1 to %d ASCII letters, digits, '_', '-' and '.' that start with a letter, "
        "a digit or '_'",
        Quoted(spec.name), kMaxNameBytes);
  }
  if (spec.key_bits == 0 || spec.key_bits > kMaxBits) {
    return InvalidField("key_bits", "is %d, but must be 1 to %d", spec.key_bits, kMaxBits);
  }
  if (spec.value_bits > kMaxBits) {
    return InvalidField("value_bits", "is %d, and the limit is %d", spec.value_bits, kMaxBits);
  }
  if (spec.coding && spec.model != Model::kHebb) {
    return InvalidField("coding", "only a hebb memory has one, and this is %s", Name(spec.model));
  }
  if (spec.unknown && spec.model != Model::kExact) {
    return InvalidField("unknown", "only an exact memory stores unknown bits, and this is %s",
                        Name(spec.model));
  }
  if (spec.prefer && spec.unknown != Unknown::kWildcard) {
    return InvalidField("prefer", "only a memory with unknown=wildcard has it");
  }
  if (spec.model != Model::kExact) {
    for (const auto& [field, given] : {std::pair{"measure", spec.measure.has_value()},
                                       {"threshold", spec.threshold.has_value()},
                                       {"shifts", spec.shifts.has_value()},
                                       {"ring", spec.ring.has_value()},
                                       {"step", spec.step.has_value()}}) {
      if (!given) continue;
      return InvalidField(field, "only an exact memory has this setting, and this is %s",
                          Name(spec.model));
    }
  }
  ENGRAM_RETURN_IF_ERROR(
      CheckMeasure(spec, spec.measure.value_or(Measure::kHamming), spec.radius, spec.threshold));
  return CheckShifts(spec);
}

absl::Status CheckMeasure(const MemorySpec& spec, Measure measure, std::optional<uint32_t> radius,
                          std::optional<double> threshold) {
  if (measure == Measure::kHamming) {
    if (!threshold) return absl::OkStatus();
    return InvalidField("threshold",
                        "the measure is hamming, which has a radius and no score; use a radius, or "
                        "the measure jaccard, dice or containment");
  }
  if (spec.unknown) {
    return InvalidField("measure",
                        "%s needs keys with no unknown bits, and the memory has unknown=%s",
                        Name(measure), Name(*spec.unknown));
  }
  if (radius) {
    return InvalidField("radius", "the measure is %s, which has a threshold and no radius",
                        Name(measure));
  }
  return threshold ? CheckScore("threshold", *threshold) : absl::OkStatus();
}

absl::Status CheckScore(std::string_view field, double score) {
  if (score >= 0 && score <= 1) return absl::OkStatus();
  return InvalidField(field, "is %.10g, but must be 0 to 1", score);
}

absl::Status CheckId(std::string_view id) { return CheckLabel(id, "an id", kMaxIdBytes); }

absl::Status CheckTags(std::span<const std::string> tags) {
  if (tags.size() > kMaxTags) {
    return InvalidField("tags", "there are %d, and the limit is %d", tags.size(), kMaxTags);
  }
  for (size_t i = 0; i < tags.size(); ++i) {
    ENGRAM_RETURN_IF_ERROR(At("tags", i, CheckLabel(tags[i], "a tag", kMaxTagBytes)));
  }
  return absl::OkStatus();
}

absl::Status RepeatedId(std::string_view id, size_t first) {
  return WithDetail(
      InvalidField("id", "%s is also the id of items[%d], which differs", Quoted(id), first),
      error::kOtherPosition, std::to_string(first));
}

absl::Status CheckDetails(const Item& item) {
  if (const absl::Status id = item.id.empty() ? absl::OkStatus() : CheckId(item.id); !id.ok()) {
    return InvalidField("id", "%s", id.message());
  }
  if (item.payload.size() > kMaxPayloadBytes) {
    return InvalidField("payload", "has %d bytes, and the limit is %d", item.payload.size(),
                        kMaxPayloadBytes);
  }
  return item.tags.empty() ? absl::OkStatus() : CheckTags(item.tags);
}

absl::Status CheckItem(const bits::Layout& layout, const Item& item) {
  ENGRAM_RETURN_IF_ERROR(CheckWidth("key", item.key, layout.key_bits));
  ENGRAM_RETURN_IF_ERROR(CheckWidth("value", item.value, layout.value_bits));
  if (item.key.has_unknown() && !layout.unknown) {
    return InvalidField("key",
                        "has unknown bits, which only an exact memory created with "
                        "unknown=wildcard or unknown=missing stores");
  }
  if (item.value.has_unknown()) {
    return InvalidField("value", "a stored value may not have unknown bits");
  }
  return CheckDetails(item);
}

}  // namespace engram
