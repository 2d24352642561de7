#include "files/checks.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "engram/checks.h"
#include "engram/limits.h"
#include "engram/status.h"

namespace engram::files {
namespace {

// The column that a refusal by CheckItem is about.
Field FieldOf(const absl::Status& refusal) {
  const std::string name = Detail(refusal, error::kField);
  return name == "id"        ? kId
         : name == "value"   ? kValue
         : name == "payload" ? kPayload
         : name == "tags"    ? kTags
                             : kKey;
}

absl::Status UnknownKeyBits(const MemorySpec& spec, bool picture) {
  return Invalid("has %s, which %s",
                 picture ? "transparent pixels, and so unknown bits" : "unknown bits",
                 spec.model == Model::kExact
                     ? "only a memory created with --unknown wildcard or --unknown missing stores"
                     : "a network cannot store");
}

uint32_t ContentHash(const Item& item) {
  uint64_t hash = 0;
  const auto add = [&](const auto& part) {
    const size_t bytes = part.size() * sizeof(part[0]);
    hash = bytes == 0 ? hash + 1 : XXH3_64bits_withSeed(part.data(), bytes, hash);
  };
  add(item.key.ones());
  add(item.key.known());
  add(item.value.ones());
  add(item.payload);
  for (const std::string& tag : item.tags) add(tag);
  return hash;
}

}  // namespace

void SortTags(std::vector<std::string>& tags) {
  std::sort(tags.begin(), tags.end());
  tags.erase(std::unique(tags.begin(), tags.end()), tags.end());
}

absl::Status CheckRow(const ReadContext& context, const Source& source,
                      std::span<const std::string> added_tags, Item* item) {
  const auto refuse = [&](Field field, const absl::Status& status) {
    return At(source.Place(source.position(), field), status);
  };
  if (item->key.empty() && (context.purpose != Purpose::kComplete || item->value.empty())) {
    return refuse(kKey, Invalid("expected a key of %d bits, but there is none (if it is elsewhere, "
                                "use --key-column)",
                                context.spec.key_bits));
  }
  if (context.purpose != Purpose::kStore) return absl::OkStatus();
  if (item->key.has_unknown() && !context.spec.unknown) {
    return refuse(kKey, UnknownKeyBits(context.spec, source.shape().has_value()));
  }
  if (context.spec.hetero() && item->value.empty()) {
    return refuse(kValue, Invalid("expected a value of %d bits, but there is none (if it is "
                                  "elsewhere, use --value-column)",
                                  context.spec.value_bits));
  }
  item->tags.insert(item->tags.end(), added_tags.begin(), added_tags.end());
  if (item->tags.size() > 1) SortTags(item->tags);
  absl::Status status = CheckItem(bits::Layout::Of(context.spec), *item);
  if (status.ok()) return status;
  const bool by_flag = !added_tags.empty() && item->tags.size() > kMaxTags;
  return refuse(FieldOf(status),
                Invalid("%s%s", Reason(status), by_flag ? ", counting those of --tag" : ""));
}

size_t IdCheck::Add(std::span<const Item> items) {
  entries_.clear();
  for (size_t i = 0; i < items.size(); ++i) {
    if (items[i].id.empty()) continue;
    const XXH128_hash_t id = XXH3_128bits(items[i].id.data(), items[i].id.size());
    entries_.push_back({i, &shards_[id.high64 % shards_.size()], Key(id.low64 >> 32, id.low64),
                        ContentHash(items[i])});
  }
  constexpr size_t kAhead = 16;
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (i + kAhead < entries_.size()) entries_[i + kAhead].shard->prefetch(entries_[i + kAhead].id);
    const Entry& entry = entries_[i];
    if (entry.shard->try_emplace(entry.id, entry.content).first->second != entry.content) {
      return entry.index;
    }
  }
  return items.size();
}

}  // namespace engram::files
