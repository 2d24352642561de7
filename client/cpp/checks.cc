#include "checks.h"

#include <set>

#include "absl/container/flat_hash_map.h"
#include "engram/limits.h"
#include "engram/status.h"
#include "engram/utf8.h"

namespace engram::internal {
namespace {

bool SameContent(const Item& a, const Item& b) {
  using Set = std::set<std::string_view>;
  return a.key == b.key && a.value == b.value && a.payload == b.payload &&
         Set(a.tags.begin(), a.tags.end()) == Set(b.tags.begin(), b.tags.end());
}

}  // namespace

absl::Status CheckName(std::string_view memory) {
  if (memory.size() > kMaxNameBytes) {
    return Invalid("memory: %s has %d bytes, but the most is %d", Quoted(memory), memory.size(),
                   kMaxNameBytes);
  }
  return IsUtf8(memory) ? absl::OkStatus() : Invalid("memory: %s is not UTF-8", Quoted(memory));
}

absl::Status WidthCheck::AdoptOrRefuse(std::string_view field, uint32_t width) {
  if (width_) return Invalid("%s: has %d bits, but those before it have %d", field, width, *width_);
  if (width > kMaxBits) {
    return Invalid("%s: has %d bits, but the most is %d", field, width, kMaxBits);
  }
  width_ = width;
  return absl::OkStatus();
}

absl::Status ItemCheck::operator()(const Item& item, uint64_t position) {
  return At("items", position, Check(item));
}

absl::Status ItemCheck::Check(const Item& item) {
  if (item.key.empty()) return Invalid("key: is missing");
  ENGRAM_RETURN_IF_ERROR(keys_("key", item.key));
  ENGRAM_RETURN_IF_ERROR(values_("value", item.value));
  return CheckDetails(item);
}

absl::Status CheckItems(std::span<const Item> items) {
  ItemCheck check;
  absl::flat_hash_map<std::string_view, size_t> first_with_id;
  for (size_t i = 0; i < items.size(); ++i) {
    ENGRAM_RETURN_IF_ERROR(check(items[i], i));
    if (items[i].id.empty()) continue;
    if (first_with_id.empty()) first_with_id.reserve(items.size() - i);
    const size_t first = first_with_id.try_emplace(items[i].id, i).first->second;
    if (first != i && !SameContent(items[first], items[i])) {
      return At("items", i, RepeatedId(items[i].id, first));
    }
  }
  return absl::OkStatus();
}

}  // namespace engram::internal
