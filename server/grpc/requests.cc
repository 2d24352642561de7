#include "grpc/requests.h"

#include <algorithm>
#include <utility>

#include "engram/limits.h"
#include "engram/status.h"
#include "engram/wire.h"
#include "grpc/reply_ram.h"

namespace engram::rpc {
namespace {

constexpr std::string_view kNoValues = "the memory is auto-associative, so its items have no value";

absl::Status CheckBatch(std::string_view field, size_t count) {
  if (count == 0) return InvalidField(field, "the batch is empty");
  if (count <= kMaxBatch) return absl::OkStatus();
  return InvalidField(field, "the batch has %d entries, and the limit is %d; split it", count,
                      kMaxBatch);
}

// One side of the cues of a request, in either of its forms.
struct CueColumn {
  std::string_view field;
  const google::protobuf::RepeatedPtrField<v1::Pattern>& plain;
  const v1::PackedPatterns& packed;
  uint32_t width;
  Pattern Cue::*side;

  bool given() const { return !plain.empty() || !packed.bits().empty() || !packed.known().empty(); }

  v1::Form form() const {
    if (plain.empty()) return v1::FORM_PACKED;
    return plain[0].bits().empty() ? v1::FORM_TEXT : v1::FORM_BYTES;
  }

  // Sizes `cues` unless another column has.
  absl::Status ReadInto(std::vector<Cue>& cues, engine::Claim& ram) const {
    const absl::StatusOr<size_t> packed_count = wire::Count(packed, width);
    if (!packed_count.ok()) {
      return InvalidField(absl::StrFormat("packed_%s", field), "%s",
                          packed_count.status().message());
    }
    if (!plain.empty() && *packed_count != 0) {
      return InvalidField(field, "give this or packed_%s, not both", field);
    }
    const size_t count = plain.size() + *packed_count;
    ENGRAM_RETURN_IF_ERROR(CheckBatch(field, count));
    if (!cues.empty() && count != cues.size()) {
      return InvalidField(field, "has %d entries, but cues has %d", count, cues.size());
    }
    // "0x1" is a short way to write a wide pattern.
    if (count * BytesFor(width) > kMaxRequestBytes) {
      return InvalidField(field, "the patterns take more than %d bytes; split the batch",
                          kMaxRequestBytes);
    }
    const size_t copies = plain.empty() && packed.known().empty() ? 1 : 2;  // with a mask
    ENGRAM_RETURN_IF_ERROR(ram.Grow(count * (sizeof(Cue) + 16 + copies * 8 * WordsFor(width))));
    cues.resize(count);
    for (size_t i = 0; i < count; ++i) {
      absl::StatusOr<Pattern> pattern = plain.empty()
                                            ? wire::Read(packed, width, i)
                                            : wire::Read(plain[static_cast<int>(i)], width);
      if (!pattern.ok()) return At(field, i, pattern.status());
      cues[i].*side = *std::move(pattern);
    }
    return absl::OkStatus();
  }
};

template <typename Request>
absl::StatusOr<QueryRequest> ReadCommon(const Request& request, const MemorySpec& spec,
                                        QueryCall call, const CueColumn* values,
                                        engine::Claim& ram) {
  const CueColumn keys{"cues", request.cues(), request.packed_cues(), spec.key_bits, &Cue::key};
  QueryRequest query{.call = call};
  if (keys.given() || values == nullptr) ENGRAM_RETURN_IF_ERROR(keys.ReadInto(query.cues, ram));
  if (values != nullptr) ENGRAM_RETURN_IF_ERROR(values->ReadInto(query.cues, ram));
  for (size_t i = 0; i < query.cues.size(); ++i) {
    if (query.cues[i].key.empty() && query.cues[i].value.empty()) {
      return At("cues", i, Invalid("is empty; the memory takes %d bits", spec.key_bits));
    }
  }
  ENGRAM_ASSIGN_OR_RETURN(query.options, wire::Read(request.options()));
  const bool by_keys = keys.given() || values == nullptr;
  query.form =
      request.form() != v1::FORM_UNSPECIFIED ? request.form() : (by_keys ? keys : *values).form();
  return query;
}

}  // namespace

absl::StatusOr<QueryRequest> ReadQuery(const v1::RecallRequest& request, const MemorySpec& spec,
                                       engine::Claim& ram) {
  return ReadCommon(request, spec, QueryCall::kRecall, nullptr, ram);
}

absl::StatusOr<QueryRequest> ReadQuery(const v1::CompleteRequest& request, const MemorySpec& spec,
                                       engine::Claim& ram) {
  const CueColumn values{"value_cues", request.value_cues(), request.packed_value_cues(),
                         spec.value_bits, &Cue::value};
  if (values.given() && !spec.hetero()) {
    return InvalidField("value_cues", "the memory is auto-associative, so it has no values");
  }
  return ReadCommon(request, spec, QueryCall::kComplete, values.given() ? &values : nullptr, ram);
}

absl::StatusOr<size_t> CountItems(const v1::StoreRequest& request, const MemorySpec& spec,
                                  engine::Claim& ram) {
  const v1::PackedItems& packed = request.packed_items();
  if (!spec.hetero() && !packed.values().bits().empty()) {
    return InvalidField("packed_items", "values: %s", kNoValues);
  }
  const absl::StatusOr<size_t> packed_count = wire::Count(packed, spec.key_bits, spec.value_bits);
  if (!packed_count.ok())
    return InvalidField("packed_items", "%s", packed_count.status().message());
  if (!request.items().empty() && *packed_count != 0) {
    return InvalidField("items", "give this or packed_items, not both");
  }
  const size_t count = request.items().size() + *packed_count;
  ENGRAM_RETURN_IF_ERROR(CheckBatch("items", count));
  if (count * (BytesFor(spec.key_bits) + BytesFor(spec.value_bits)) > kMaxRequestBytes) {
    return InvalidField("items", "the patterns take more than %d bytes; split the batch",
                        kMaxRequestBytes);
  }

  const bool may_skip = wire::ReadOptions(request).may_skip();
  size_t reply_bytes = 0;
  for (int i = 0; i < static_cast<int>(count); ++i) {
    const size_t id_bytes = *packed_count == 0     ? request.items(i).id().size()
                            : packed.ids().empty() ? 0
                                                   : packed.ids(i).size();
    // An id that is too long is refused as such later.
    reply_bytes += StoreReplyBytes(std::min(id_bytes, kMaxIdBytes), may_skip);
    if (reply_bytes > kMaxReplyBytes) {
      return InvalidField(
          "items", "the reply to more than the first %d might pass 4 MiB; split the batch", i);
    }
  }
  ENGRAM_RETURN_IF_ERROR(ram.Grow(2 * reply_bytes + count * ReplyRam::kObjectBytes));
  return count;
}

absl::Status ReadItem(const v1::StoreRequest& request, const MemorySpec& spec, size_t index,
                      Item& item) {
  if (request.items().empty()) {
    return wire::Read(request.packed_items(), spec.key_bits, spec.value_bits, index, &item);
  }
  const v1::Item& plain = request.items(static_cast<int>(index));
  if (!spec.hetero() && plain.value().ByteSizeLong() != 0) return Invalid("value: %s", kNoValues);
  return wire::Read(plain, spec.key_bits, spec.value_bits, &item);
}

absl::StatusOr<std::vector<std::string_view>> ReadIds(
    const google::protobuf::RepeatedPtrField<std::string>& ids, engine::Claim& ram) {
  ENGRAM_RETURN_IF_ERROR(CheckBatch("ids", ids.size()));
  ENGRAM_RETURN_IF_ERROR(ram.Grow(ids.size() * 2 * sizeof(std::string_view)));
  return std::vector<std::string_view>(ids.begin(), ids.end());
}

}  // namespace engram::rpc
