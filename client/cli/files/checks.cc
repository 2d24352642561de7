#include "files/checks.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "engram/limits.h"
#include "engram/status.h"
#include "files/io/json_writer.h"

namespace engram::files {
namespace {

absl::Status TooLong(std::string_view label, size_t longest) {
  return Invalid("%s has %d bytes, and the limit is %d", Quoted(label), label.size(), longest);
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

absl::Status CheckTags(std::vector<std::string>* tags) {
  std::sort(tags->begin(), tags->end());
  tags->erase(std::unique(tags->begin(), tags->end()), tags->end());
  if (tags->size() > kMaxTags) return Invalid("has more than the limit of %d tags", kMaxTags);
  if (!tags->empty() && tags->front().empty()) return Invalid("has an empty tag");
  for (const std::string& tag : *tags) {
    if (tag.size() > kMaxTagBytes) return TooLong(tag, kMaxTagBytes);
    if (!IsUtf8(tag)) return Invalid("%s is not UTF-8", Quoted(tag));
  }
  return absl::OkStatus();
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
  if (item->id.size() > kMaxIdBytes) return refuse(kId, TooLong(item->id, kMaxIdBytes));
  if (item->key.has_unknown() && !context.spec.unknown) {
    return refuse(kKey, UnknownKeyBits(context.spec, source.shape().has_value()));
  }
  if (context.spec.hetero() && item->value.empty()) {
    return refuse(kValue, Invalid("expected a value of %d bits, but there is none (if it is "
                                  "elsewhere, use --value-column)",
                                  context.spec.value_bits));
  }
  if (item->value.has_unknown())
    return refuse(kValue, Invalid("a stored value cannot have unknown bits"));
  if (item->payload.size() > kMaxPayloadBytes) {
    return refuse(kPayload, Invalid("has %d bytes, and the limit is %d", item->payload.size(),
                                    kMaxPayloadBytes));
  }
  if (item->tags.empty() && added_tags.empty()) return absl::OkStatus();
  item->tags.insert(item->tags.end(), added_tags.begin(), added_tags.end());
  absl::Status tags = CheckTags(&item->tags);
  if (!added_tags.empty() && item->tags.size() > kMaxTags) {
    tags = Invalid("%s, counting those of --tag", tags.message());
  }
  return tags.ok() ? tags : refuse(kTags, tags);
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
