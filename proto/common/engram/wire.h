// Conversions between the plain types and their messages. Not part of the public interface.

#ifndef ENGRAM_WIRE_H_
#define ENGRAM_WIRE_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "engram/types.h"
#include "engram/v1/resources.pb.h"

namespace engram::v1 {
class PairsResponse;
class StoreRequest;
}  // namespace engram::v1

namespace engram::wire {

// Refuses a message that has, at any depth, a field or an enum value that this version does not
// know. The readers below let those pass, as a client must with the reply of a newer server.
absl::Status CheckKnown(const google::protobuf::Message& message);

// Readers take the width that a pattern must have. With 0 they take the message's word for it, as a
// client does with a reply. An empty message gives an empty pattern.

void Write(const Pattern& pattern, bool as_text, v1::Pattern* out);
absl::StatusOr<Pattern> Read(const v1::Pattern& message, uint32_t width);

// Needs all patterns in `out` to have one width.
void Append(const Pattern& pattern, v1::PackedPatterns* out);
// Checks the message's shape, and returns how many patterns it holds.
absl::StatusOr<size_t> Count(const v1::PackedPatterns& message, uint32_t width);
// Needs index < Count(message, width).
absl::StatusOr<Pattern> Read(const v1::PackedPatterns& message, uint32_t width, size_t index);

void Write(const Item& item, bool as_text, v1::Item* out);
absl::Status Read(const v1::Item& message, uint32_t key_bits, uint32_t value_bits, Item* out);

// Needs all items in `out` to have a key of one width, and all or none a value of one width.
void Append(const Item& item, v1::PackedItems* out);
absl::StatusOr<size_t> Count(const v1::PackedItems& message, uint32_t key_bits,
                             uint32_t value_bits);
absl::Status Read(const v1::PackedItems& message, uint32_t key_bits, uint32_t value_bits,
                  size_t index, Item* out);

void Write(const Match& match, bool as_text, v1::Match* out);
// These see only the columns of matches, and leave `match_counts` to the caller.
void Append(const Match& match, v1::PackedResults* out);
bool HasMatches(const v1::PackedResults& message, size_t count);
absl::Status Read(const v1::PackedResults& message, size_t index, Match* out);

void Append(const Pair& pair, v1::PairsResponse* out);
// Whether its columns are equally long, which Read needs.
bool HasPairs(const v1::PairsResponse& message);
void Read(const v1::PairsResponse& message, size_t index, Pair* out);

// At least what the value adds to a message, in any form with that `as_text`.
size_t SizeBound(const Pattern& pattern, bool as_text);
size_t SizeBound(const Item& item, bool as_text);
inline size_t SizeBound(const Match& match, bool as_text) {
  return SizeBound(match.item, as_text) + (match.score || match.shift || match.variant ? 28 : 12);
}

void Write(const MemorySpec& spec, v1::MemorySpec* out);
MemorySpec Read(const v1::MemorySpec& message);

void Write(const StoreOptions& options, v1::StoreRequest* out);
StoreOptions ReadOptions(const v1::StoreRequest& message);

void Write(const Load& load, v1::Load* out);
Load Read(const v1::Load& message);

void Write(const MemoryInfo& info, v1::Memory* out);
MemoryInfo Read(const v1::Memory& message);

void Write(const QueryOptions& options, v1::QueryOptions* out);
absl::StatusOr<QueryOptions> Read(const v1::QueryOptions& message);

void Write(const Step& step, bool as_text, v1::Step* out);
absl::StatusOr<Step> Read(const v1::Step& message);

}  // namespace engram::wire

#endif  // ENGRAM_WIRE_H_
