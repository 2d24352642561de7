// How an item is encoded. This is part of the stored format: released layouts never change.
//
//   record   = patterns details
//   patterns = key [known] value   each in numpy.packbits order; `known` only in a memory that
//                                  allows unknown bits, where an unknown bit of the key is 0
//   details  = id extras
//   id       = 0x00 and 16 bytes   an id of exactly 32 lower-case hex digits
//            | length and bytes    any other id; the length is one byte
//   extras   = [parts] [payload tag*]
//   parts    = size part+          size: 4 bytes, little-endian: 2^31 plus the bytes of the parts
//   part     = kind length bytes   kind: 1 byte, above the one before; length: a varint
//   payload  = length bytes        length: 4 bytes, little-endian. It is left out only if there is
//                                  no payload and no tag.
//   tag      = length bytes        length: 1 byte. Tags are distinct, and in byte order.
//
// A memory that derives its keys stores no patterns, as if their widths were 0.
// An item stored without an id gets XXH3-128(patterns extras), seed 0, in big-endian hex.

#ifndef ENGRAM_SERVER_JOURNAL_RECORD_H_
#define ENGRAM_SERVER_JOURNAL_RECORD_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engram/layout.h"
#include "engram/types.h"

namespace engram::record {

// What a record may hold beside its patterns, id, payload and tags. A number is never reused.
enum class PartKind : uint8_t {
  kFields = 1,       // the fields of a record of text
  kPhotoHashes = 2,  // the hashes of a photo's other orientations
};

struct Part {
  PartKind kind{};
  std::string_view bytes;
};

size_t PatternBytes(const bits::Layout& layout);
// `bytes` has room for PatternBytes, and `row` for a Row.
void EncodePatterns(const bits::Layout& layout, bits::Row row, char* bytes);
void DecodePatterns(const bits::Layout& layout, const char* bytes, uint64_t* row);

// Needs 1 to kMaxIdBytes bytes.
void AppendId(std::string_view id, std::string& out);
void AppendHashId(std::string_view patterns_and_extras, std::string& out);
// Needs ascending kinds. It comes before AppendExtras.
void AppendParts(std::span<const Part> parts, std::string& out);
// Appends the payload and the tags. Needs the item to be within the limits.
void AppendExtras(const Item& item, std::string& out);

// The hash that decides an item's shard. It takes any bytes that start with the encoded id.
uint32_t IdHash(std::string_view details);

// An item's encoded id, parts, payload and tags.
class Details {
 public:
  explicit Details(std::string_view bytes) : bytes_(bytes) {}

  // The other methods need this to hold.
  bool IsWellFormed() const;

  std::string_view bytes() const { return bytes_; }
  // Equal exactly when the ids are.
  std::string_view encoded_id() const {
    return bytes_.substr(0, 1 + (bytes_[0] == 0 ? 16 : static_cast<uint8_t>(bytes_[0])));
  }
  void CopyId(std::string& id) const;
  // Removes the first part from `parts`, which starts as encoded_parts(), and returns it. Nothing
  // if there is no whole part.
  static std::optional<Part> PopPart(std::string_view& parts);
  std::string_view encoded_parts() const;
  bool has_extras() const { return !extras().empty(); }
  std::string_view payload() const;
  // Removes the first tag from `tags`, which starts as encoded_tags(), and returns it.
  static std::string_view PopTag(std::string_view& tags);
  std::string_view encoded_tags() const;
  size_t tag_count() const {
    size_t count = 0;
    if (!has_extras()) return count;
    for (std::string_view tags = encoded_tags(); !tags.empty(); PopTag(tags)) ++count;
    return count;
  }

 private:
  std::string_view extras() const { return bytes_.substr(encoded_id().size()); }
  std::string_view payload_and_tags() const;

  std::string_view bytes_;
};

// A stored item, which lasts as long as what it was read from.
struct View {
  bits::Row row;
  Details details;

  // Reuses the storage of `item`.
  void CopyTo(const bits::Layout& layout, Item& item) const;
};

}  // namespace engram::record

#endif  // ENGRAM_SERVER_JOURNAL_RECORD_H_
