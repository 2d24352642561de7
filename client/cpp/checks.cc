#include "checks.h"

#include <bit>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "engram/limits.h"
#include "engram/status.h"
#include "failure.h"

namespace engram::internal {
namespace {

absl::Status CheckText(std::string_view field, std::string_view text, size_t most) {
  if (text.size() > most) {
    return Invalid("%s: %s has %d bytes, but the most is %d", field, Quoted(text), text.size(),
                   most);
  }
  return IsUtf8(text) ? absl::OkStatus() : Invalid("%s: %s is not UTF-8", field, Quoted(text));
}

bool SameContent(const Item& a, const Item& b) {
  using Set = std::set<std::string_view>;
  return a.key == b.key && a.value == b.value && a.payload == b.payload &&
         Set(a.tags.begin(), a.tags.end()) == Set(b.tags.begin(), b.tags.end());
}

}  // namespace

bool IsUtf8(std::string_view text) {
  constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};  // by length
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<uint8_t>(text[at++]);
    if (lead < 0x80) continue;
    const int length = std::countl_one(lead);
    if (length < 2 || length > 4 || at + length - 1 > text.size()) return false;
    uint32_t code = lead & (0x7fU >> length);
    for (int i = 1; i < length; ++i, ++at) {
      if ((text[at] & 0xc0) != 0x80) return false;
      code = code << 6 | (text[at] & 0x3f);
    }
    if (code < kLeast[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return false;
  }
  return true;
}

absl::Status CheckName(std::string_view memory) {
  return CheckText("memory", memory, kMaxNameBytes);
}

absl::Status CheckId(std::string_view id) { return CheckText("id", id, kMaxIdBytes); }

absl::Status CheckTags(std::span<const std::string> tags) {
  if (tags.size() > kMaxTags) {
    return Invalid("tags: there are %d, but the most is %d", tags.size(), kMaxTags);
  }
  for (const std::string& tag : tags) {
    if (tag.empty()) return Invalid("tags: a tag is empty");
    ENGRAM_RETURN_IF_ERROR(CheckText("tags", tag, kMaxTagBytes));
  }
  return absl::OkStatus();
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
  return AtEntry("items", position, Check(item));
}

absl::Status ItemCheck::Check(const Item& item) {
  if (item.key.empty()) return Invalid("key: is missing");
  ENGRAM_RETURN_IF_ERROR(keys_("key", item.key));
  ENGRAM_RETURN_IF_ERROR(values_("value", item.value));
  if (item.payload.size() > kMaxPayloadBytes) {
    return Invalid("payload: has %d bytes, but the most is %d", item.payload.size(),
                   kMaxPayloadBytes);
  }
  ENGRAM_RETURN_IF_ERROR(CheckId(item.id));
  return CheckTags(item.tags);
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
      return AtEntry("items", i,
                     Invalid("id: %s is also the id of items[%d], a different item",
                             Quoted(items[i].id), first));
    }
  }
  return absl::OkStatus();
}

}  // namespace engram::internal
