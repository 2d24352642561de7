#include "journal/record.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/escaping.h"
#include "engram/limits.h"
#include "journal/coding.h"

namespace engram::record {
namespace {

constexpr size_t kLengthBytes = sizeof(uint32_t);
// Marks a length as that of the parts. No payload is so long.
constexpr uint32_t kPartsMark = uint32_t{1} << 31;
constexpr uint64_t kIdHashSeed = 0x456e6772;  // "Engr"

uint32_t LengthAt(std::string_view bytes) {
  uint32_t length = 0;
  std::memcpy(&length, bytes.data(), kLengthBytes);
  return length;
}

void AppendLength(uint32_t length, std::string& out) {
  out.append(reinterpret_cast<const char*>(&length), kLengthBytes);
}

// How many bytes at the start of the extras belong to the parts, their size included.
size_t PartsBytes(std::string_view extras) {
  if (extras.size() < kLengthBytes || LengthAt(extras) < kPartsMark) return 0;
  return kLengthBytes + (LengthAt(extras) - kPartsMark);
}

bool AreWellFormed(std::string_view parts) {
  PartKind last{};
  do {
    const std::optional<Part> part = Details::PopPart(parts);
    if (!part || part->kind <= last) return false;
    last = part->kind;
  } while (!parts.empty());
  return true;
}

bool IsHashId(std::string_view id) {
  return id.size() == kHashIdBytes && std::all_of(id.begin(), id.end(), [](char c) {
           return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
         });
}

}  // namespace

size_t PatternBytes(const bits::Layout& layout) {
  return BytesFor(layout.key_bits) * (layout.unknown ? 2 : 1) + BytesFor(layout.value_bits);
}

void EncodePatterns(const bits::Layout& layout, bits::Row row, char* bytes) {
  WordsToBytes(row, layout.key_bits, bytes);
  bytes += BytesFor(layout.key_bits);
  if (layout.unknown) {
    WordsToBytes(layout.known(row), layout.key_bits, bytes);
    bytes += BytesFor(layout.key_bits);
  }
  if (layout.value_bits != 0) WordsToBytes(layout.value(row), layout.value_bits, bytes);
}

void DecodePatterns(const bits::Layout& layout, const char* bytes, uint64_t* row) {
  BytesToWords(bytes, layout.key_bits, row);
  bytes += BytesFor(layout.key_bits);
  if (layout.unknown) {
    BytesToWords(bytes, layout.key_bits, row + layout.key_words() + layout.value_words());
    bytes += BytesFor(layout.key_bits);
  }
  if (layout.value_bits != 0) BytesToWords(bytes, layout.value_bits, row + layout.key_words());
}

void AppendId(std::string_view id, std::string& out) {
  if (IsHashId(id)) {
    out += '\0';
    const auto digit = [&](size_t i) { return id[i] <= '9' ? id[i] - '0' : id[i] - 'a' + 10; };
    for (size_t i = 0; i < id.size(); i += 2)
      out += static_cast<char>(digit(i) * 16 + digit(i + 1));
  } else {
    out += static_cast<char>(id.size());
    out += id;
  }
}

void AppendHashId(std::string_view patterns_and_extras, std::string& out) {
  XXH128_canonical_t hash;
  XXH128_canonicalFromHash(&hash,
                           XXH3_128bits(patterns_and_extras.data(), patterns_and_extras.size()));
  out += '\0';
  out.append(reinterpret_cast<const char*>(hash.digest), sizeof(hash.digest));
}

void AppendParts(std::span<const Part> parts, std::string& out) {
  if (parts.empty()) return;
  std::string encoded;
  for (const Part& part : parts) {
    encoded += static_cast<char>(part.kind);
    journal::AppendVarint(part.bytes.size(), encoded);
    encoded += part.bytes;
  }
  AppendLength(kPartsMark + encoded.size(), out);
  out += encoded;
}

void AppendExtras(const Item& item, std::string& out) {
  if (item.payload.empty() && item.tags.empty()) return;
  AppendLength(item.payload.size(), out);
  out += item.payload;
  absl::InlinedVector<std::string_view, 8> tags(item.tags.begin(), item.tags.end());
  std::sort(tags.begin(), tags.end());
  tags.erase(std::unique(tags.begin(), tags.end()), tags.end());
  for (const std::string_view tag : tags) {
    out += static_cast<char>(tag.size());
    out += tag;
  }
}

uint32_t IdHash(std::string_view details) {
  const std::string_view id = details.empty() ? details : Details(details).encoded_id();
  return journal::Checksum(id, kIdHashSeed);
}

bool Details::IsWellFormed() const {
  if (bytes_.empty()) return false;
  if (bytes_.size() <= (bytes_[0] == 0 ? 16U : static_cast<uint8_t>(bytes_[0]))) return false;
  if (!has_extras()) return true;
  if (const size_t parts = PartsBytes(extras());
      parts != 0 && (parts > extras().size() || !AreWellFormed(encoded_parts()))) {
    return false;
  }
  const std::string_view rest = payload_and_tags();
  if (rest.empty()) return true;
  if (rest.size() < kLengthBytes || rest.size() - kLengthBytes < LengthAt(rest)) return false;
  for (std::string_view tags = encoded_tags(); !tags.empty(); PopTag(tags)) {
    if (tags.size() <= static_cast<uint8_t>(tags[0])) return false;
  }
  return true;
}

void Details::CopyId(std::string& id) const {
  const std::string_view stored = encoded_id().substr(1);
  if (bytes_[0] != 0) {
    id = stored;
    return;
  }
  // In place: this runs once per match, and the library's form would allocate.
  id.resize(kHashIdBytes);
  char* digit = id.data();
  for (const uint8_t byte : stored) {
    *digit++ = "0123456789abcdef"[byte >> 4];
    *digit++ = "0123456789abcdef"[byte & 15];
  }
}

std::optional<Part> Details::PopPart(std::string_view& parts) {
  if (parts.empty()) return std::nullopt;
  const auto kind = static_cast<PartKind>(parts.front());
  parts.remove_prefix(1);
  uint64_t size = 0;
  if (!journal::TakeVarint(parts, size) || size > parts.size()) return std::nullopt;
  const Part part{kind, parts.substr(0, size)};
  parts.remove_prefix(size);
  return part;
}

std::string_view Details::encoded_parts() const {
  const std::string_view parts = extras().substr(0, PartsBytes(extras()));
  return parts.empty() ? parts : parts.substr(kLengthBytes);
}

std::string_view Details::payload_and_tags() const { return extras().substr(PartsBytes(extras())); }

std::string_view Details::payload() const {
  const std::string_view rest = payload_and_tags();
  return rest.empty() ? rest : rest.substr(kLengthBytes, LengthAt(rest));
}

std::string_view Details::encoded_tags() const {
  const std::string_view rest = payload_and_tags();
  return rest.empty() ? rest : rest.substr(kLengthBytes + LengthAt(rest));
}

std::string_view Details::PopTag(std::string_view& tags) {
  const std::string_view tag = tags.substr(1, static_cast<uint8_t>(tags[0]));
  tags.remove_prefix(1 + tag.size());
  return tag;
}

void View::CopyTo(const bits::Layout& layout, Item& item) const {
  details.CopyId(item.id);
  item.key = layout.KeyPattern(row);
  item.value = layout.ValuePattern(row);
  item.payload = details.payload();
  item.tags.clear();
  for (std::string_view tags = details.encoded_tags(); !tags.empty();) {
    item.tags.emplace_back(Details::PopTag(tags));
  }
}

}  // namespace engram::record
