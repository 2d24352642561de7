// What a memory accepts, for the server, the library and the file readers alike. Each refusal is
// InvalidArgument, and names its field in its text and as a detail. Not part of the public
// interface.

#ifndef ENGRAM_CHECKS_H_
#define ENGRAM_CHECKS_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "engram/layout.h"
#include "engram/types.h"

namespace engram {

absl::Status CheckSpec(const MemorySpec& spec);
// Refuses a measure that the memory cannot answer by, and a limit that belongs to another measure.
absl::Status CheckMeasure(const MemorySpec& spec, Measure measure, std::optional<uint32_t> radius,
                          std::optional<double> threshold);
absl::Status CheckScore(std::string_view field, double score);

// Its refusal names no field, since an id may be an item's or one of a list.
absl::Status CheckId(std::string_view id);
absl::Status CheckTags(std::span<const std::string> tags);

// For an item that differs from an earlier one with its id, which is at `first` in the batch.
absl::Status RepeatedId(std::string_view id, size_t first);

// The id, the payload and the tags, whose limits are the same in every memory.
absl::Status CheckDetails(const Item& item);
// Those, and the patterns.
absl::Status CheckItem(const bits::Layout& layout, const Item& item);

}  // namespace engram

#endif  // ENGRAM_CHECKS_H_
