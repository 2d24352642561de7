// What the client must check itself: text that protobuf would garble, and what packing assumes.

#ifndef ENGRAM_CLIENT_CPP_CHECKS_H_
#define ENGRAM_CLIENT_CPP_CHECKS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "engram/checks.h"
#include "engram/types.h"

namespace engram::internal {

// A name that the server would refuse anyway must at least reach it whole.
absl::Status CheckName(std::string_view memory);

// Checks that the patterns in one column of a job all have the width of the first.
class WidthCheck {
 public:
  absl::Status operator()(std::string_view field, const Pattern& pattern) {
    return width_ == pattern.width() ? absl::OkStatus() : AdoptOrRefuse(field, pattern.width());
  }

 private:
  absl::Status AdoptOrRefuse(std::string_view field, uint32_t width);

  std::optional<uint32_t> width_;
};

// Checks the items of one job in turn.
class ItemCheck {
 public:
  absl::Status operator()(const Item& item, uint64_t position);

 private:
  absl::Status Check(const Item& item);

  WidthCheck keys_, values_;
};

// ItemCheck on all, and that no two different items have one id.
absl::Status CheckItems(std::span<const Item> items);

}  // namespace engram::internal

#endif  // ENGRAM_CLIENT_CPP_CHECKS_H_
