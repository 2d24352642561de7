#include "engram/wire.h"

#include <algorithm>

#include "engram/limits.h"
#include "engram/notation.h"
#include "engram/status.h"
#include "engram/v1/engram.pb.h"

namespace engram::wire {
namespace {

absl::StatusOr<uint32_t> AgreedWidth(uint32_t stated, uint32_t expected) {
  if (expected != 0 && stated != 0 && stated != expected) {
    return Invalid("has %d bits, but the memory takes %d", stated, expected);
  }
  if (expected == 0 && (stated == 0 || stated > kMaxBits)) return Invalid("has no valid width");
  return expected != 0 ? expected : stated;
}

void AppendBytes(const uint64_t* words, uint32_t width, std::string* out) {
  const size_t at = out->size();
  out->resize(at + BytesFor(width));
  WordsToBytes(words, width, out->data() + at);
}

// Extends a packed mask to `size` bytes with patterns whose every bit is known.
void FillKnown(uint32_t width, size_t size, std::string* known) {
  const size_t stride = BytesFor(width);
  const size_t from = known->size();
  known->resize(size, '\xff');
  for (size_t end = from + stride; end <= size; end += stride) {
    (*known)[end - 1] = static_cast<char>(0xffU << (stride * 8 - width));
  }
}

// The entry of the item at `index` in a column that stays empty until some item needs it.
template <typename Column>
auto* SparseEntry(Column* column, size_t index) {
  while (static_cast<size_t>(column->size()) < index) column->Add();
  return column->Add();
}

// A number that this version does not know stays one that it does not know.
template <typename Enum>
std::optional<Enum> ReadEnum(int number) {
  if (number == 0) return std::nullopt;
  return static_cast<Enum>(std::min<unsigned>(number, UINT8_MAX));
}

template <typename Message, typename Enum>
Message OrUnspecified(std::optional<Enum> value) {
  return static_cast<Message>(value.value_or(Enum{}));
}

template <typename Value>
std::optional<Value> If(bool present, Value value) {
  return present ? std::optional(value) : std::nullopt;
}

template <typename Value>
std::optional<Value> EntryIfAny(const google::protobuf::RepeatedField<Value>& column,
                                size_t index) {
  return column.empty() ? std::nullopt : std::optional(column[static_cast<int>(index)]);
}

bool IsFullOrEmpty(const auto& column, size_t count) {
  return column.empty() || static_cast<size_t>(column.size()) == count;
}

// Matches and pairs have the same columns for their distances, scores and shifts.
void AppendCloseness(const auto& from, auto* columns) {
  columns->add_distances(from.distance);
  if (from.score) columns->add_scores(*from.score);
  if (from.shift) columns->add_shifts(*from.shift);
}

bool HasCloseness(const auto& columns, size_t count) {
  return static_cast<size_t>(columns.distances_size()) == count &&
         IsFullOrEmpty(columns.scores(), count) && IsFullOrEmpty(columns.shifts(), count);
}

void ReadCloseness(const auto& columns, size_t index, auto* to) {
  to->distance = columns.distances(static_cast<int>(index));
  to->score = EntryIfAny(columns.scores(), index);
  to->shift = EntryIfAny(columns.shifts(), index);
}

absl::Status Assign(std::string_view field, absl::StatusOr<Pattern> pattern, Pattern* out) {
  if (!pattern.ok()) return At(field, pattern.status());
  *out = *std::move(pattern);
  return absl::OkStatus();
}

}  // namespace

void Write(const Pattern& pattern, bool as_text, v1::Pattern* out) {
  out->set_width(pattern.width());
  if (as_text) {
    out->set_text(pattern.ToString());
    return;
  }
  out->set_bits(pattern.ToBytes());
  if (pattern.has_unknown()) out->set_known(pattern.KnownToBytes());
}

absl::StatusOr<Pattern> Read(const v1::Pattern& message, uint32_t width) {
  const bool has_bytes = !message.bits().empty() || !message.known().empty();
  if (message.text().empty() && !has_bytes) return Pattern();
  ENGRAM_ASSIGN_OR_RETURN(width, AgreedWidth(message.width(), width));
  if (message.text().empty()) return Pattern::FromBytes(width, message.bits(), message.known());
  if (has_bytes) return Invalid("has both text and bytes; give one of them");
  return ParsePattern(message.text(), width);
}

void Append(const Pattern& pattern, v1::PackedPatterns* out) {
  const uint32_t width = pattern.width();
  out->set_width(width);
  if (pattern.has_unknown()) {
    FillKnown(width, out->bits().size(), out->mutable_known());
    AppendBytes(pattern.known().data(), width, out->mutable_known());
  }
  AppendBytes(pattern.ones().data(), width, out->mutable_bits());
  if (!out->known().empty()) FillKnown(width, out->bits().size(), out->mutable_known());
}

absl::StatusOr<size_t> Count(const v1::PackedPatterns& message, uint32_t width) {
  const size_t size = message.bits().size();
  if (!message.known().empty() && message.known().size() != size) {
    return Invalid("known has %d bytes, but bits has %d", message.known().size(), size);
  }
  if (size == 0) return 0;
  ENGRAM_ASSIGN_OR_RETURN(width, AgreedWidth(message.width(), width));
  if (size % BytesFor(width) != 0) {
    return Invalid("bits has %d bytes, which is no multiple of the %d that %d bits take", size,
                   BytesFor(width), width);
  }
  return size / BytesFor(width);
}

absl::StatusOr<Pattern> Read(const v1::PackedPatterns& message, uint32_t width, size_t index) {
  if (width == 0) width = message.width();
  const auto slice = [&](std::string_view all) {
    return all.empty() ? all : all.substr(index * BytesFor(width), BytesFor(width));
  };
  return Pattern::FromBytes(width, slice(message.bits()), slice(message.known()));
}

void Write(const Item& item, bool as_text, v1::Item* out) {
  out->set_id(item.id);
  Write(item.key, as_text, out->mutable_key());
  if (!item.value.empty()) Write(item.value, as_text, out->mutable_value());
  out->set_payload(item.payload);
  out->mutable_tags()->Assign(item.tags.begin(), item.tags.end());
}

absl::Status Read(const v1::Item& message, uint32_t key_bits, uint32_t value_bits, Item* out) {
  out->id = message.id();
  out->payload = message.payload();
  out->tags.assign(message.tags().begin(), message.tags().end());
  ENGRAM_RETURN_IF_ERROR(Assign("key", Read(message.key(), key_bits), &out->key));
  return Assign("value", Read(message.value(), value_bits), &out->value);
}

void Append(const Item& item, v1::PackedItems* out) {
  const size_t index = out->keys().bits().size() / BytesFor(item.key.width());
  Append(item.key, out->mutable_keys());
  if (!item.value.empty()) Append(item.value, out->mutable_values());
  if (!item.id.empty() || !out->ids().empty()) *SparseEntry(out->mutable_ids(), index) = item.id;
  if (!item.payload.empty() || !out->payloads().empty()) {
    *SparseEntry(out->mutable_payloads(), index) = item.payload;
  }
  if (!item.tags.empty() || !out->tags().empty()) {
    v1::Tags* tags = SparseEntry(out->mutable_tags(), index);
    tags->mutable_tags()->Assign(item.tags.begin(), item.tags.end());
  }
}

absl::StatusOr<size_t> Count(const v1::PackedItems& message, uint32_t key_bits,
                             uint32_t value_bits) {
  const absl::StatusOr<size_t> keys = Count(message.keys(), key_bits);
  if (!keys.ok()) return At("keys", keys.status());
  const absl::StatusOr<size_t> values = Count(message.values(), value_bits);
  if (!values.ok()) return At("values", values.status());
  for (const auto& [field, size] : {std::pair<const char*, size_t>{"values", *values},
                                    {"ids", message.ids_size()},
                                    {"payloads", message.payloads_size()},
                                    {"tags", message.tags_size()}}) {
    if (size != 0 && size != *keys) {
      return Invalid("%s has %d entries, but there are %d keys", field, size, *keys);
    }
  }
  return *keys;
}

absl::Status Read(const v1::PackedItems& message, uint32_t key_bits, uint32_t value_bits,
                  size_t index, Item* out) {
  const auto at = static_cast<int>(index);
  out->id = message.ids().empty() ? std::string_view() : message.ids(at);
  out->payload = message.payloads().empty() ? std::string_view() : message.payloads(at);
  out->tags.clear();
  if (!message.tags().empty()) {
    out->tags.assign(message.tags(at).tags().begin(), message.tags(at).tags().end());
  }
  ENGRAM_RETURN_IF_ERROR(Assign("key", Read(message.keys(), key_bits, index), &out->key));
  if (message.values().bits().empty()) {
    out->value = Pattern();
    return absl::OkStatus();
  }
  return Assign("value", Read(message.values(), value_bits, index), &out->value);
}

void Write(const Match& match, bool as_text, v1::Match* out) {
  Write(match.item, as_text, out->mutable_item());
  out->set_distance(match.distance);
  if (match.score) out->set_score(*match.score);
  if (match.shift) out->set_shift(*match.shift);
  if (match.variant) out->set_variant(*match.variant);
}

void Append(const Match& match, v1::PackedResults* out) {
  Append(match.item, out->mutable_items());
  AppendCloseness(match, out);
  if (match.variant) out->add_variants(*match.variant);
}

bool HasMatches(const v1::PackedResults& message, size_t count) {
  return Count(message.items(), 0, 0).value_or(0) == count && HasCloseness(message, count) &&
         IsFullOrEmpty(message.variants(), count);
}

absl::Status Read(const v1::PackedResults& message, size_t index, Match* out) {
  ReadCloseness(message, index, out);
  out->variant = EntryIfAny(message.variants(), index);
  return Read(message.items(), 0, 0, index, &out->item);
}

void Append(const Pair& pair, v1::PairsResponse* out) {
  out->add_a(pair.a);
  out->add_b(pair.b);
  AppendCloseness(pair, out);
}

bool HasPairs(const v1::PairsResponse& message) {
  return message.b_size() == message.a_size() && HasCloseness(message, message.a_size());
}

void Read(const v1::PairsResponse& message, size_t index, Pair* out) {
  out->a = message.a(static_cast<int>(index));
  out->b = message.b(static_cast<int>(index));
  ReadCloseness(message, index, out);
}

size_t SizeBound(const Pattern& pattern, bool as_text) {
  // In a packed column one unknown bit gives every pattern a mask, so the mask always counts.
  return pattern.empty() ? 0 : 16 + (as_text ? pattern.width() : 2 * BytesFor(pattern.width()));
}

size_t SizeBound(const Item& item, bool as_text) {
  size_t size = 16 + item.id.size() + item.payload.size() + SizeBound(item.key, as_text) +
                SizeBound(item.value, as_text);
  for (const std::string& tag : item.tags) size += tag.size() + 3;
  return size;
}

void Write(const MemorySpec& spec, v1::MemorySpec* out) {
  out->set_name(spec.name);
  out->set_model(static_cast<v1::Model>(spec.model));
  out->set_key_bits(spec.key_bits);
  out->set_value_bits(spec.value_bits);
  if (spec.radius) out->set_radius(*spec.radius);
  out->set_coding(OrUnspecified<v1::Coding>(spec.coding));
  out->set_unknown(OrUnspecified<v1::Unknown>(spec.unknown));
  out->set_measure(OrUnspecified<v1::Measure>(spec.measure));
  if (spec.threshold) out->set_threshold(*spec.threshold);
  out->set_prefer(OrUnspecified<v1::Prefer>(spec.prefer));
  if (spec.shifts) out->set_shifts(*spec.shifts);
  if (spec.ring) out->set_ring(*spec.ring);
  if (spec.step) out->set_step(*spec.step);
}

MemorySpec Read(const v1::MemorySpec& message) {
  return {.name = message.name(),
          .model = ReadEnum<Model>(message.model()).value_or(Model::kExact),
          .key_bits = message.key_bits(),
          .value_bits = message.value_bits(),
          .radius = If(message.has_radius(), message.radius()),
          .coding = ReadEnum<Coding>(message.coding()),
          .unknown = ReadEnum<Unknown>(message.unknown()),
          .measure = ReadEnum<Measure>(message.measure()),
          .threshold = If(message.has_threshold(), message.threshold()),
          .prefer = ReadEnum<Prefer>(message.prefer()),
          .shifts = If(message.has_shifts(), message.shifts()),
          .ring = If(message.has_ring(), message.ring()),
          .step = If(message.has_step(), message.step())};
}

void Write(const StoreOptions& options, v1::StoreRequest* out) {
  if (options.unless_within) out->set_unless_within(*options.unless_within);
  if (options.unless_similar) out->set_unless_similar(*options.unless_similar);
}

StoreOptions ReadOptions(const v1::StoreRequest& message) {
  return {If(message.has_unless_within(), message.unless_within()),
          If(message.has_unless_similar(), message.unless_similar())};
}

void Write(const Load& load, v1::Load* out) {
  out->set_load(load.load);
  out->set_capacity(load.capacity);
  out->set_sampled(load.sampled);
  out->set_recalled(load.recalled);
  if (load.mended) out->set_mended(*load.mended);
}

Load Read(const v1::Load& message) {
  Load load{message.load(), message.capacity(), message.sampled(), message.recalled()};
  if (message.has_mended()) load.mended = message.mended();
  return load;
}

void Write(const MemoryInfo& info, v1::Memory* out) {
  Write(info.spec, out->mutable_spec());
  out->set_items(info.items);
  out->set_revision(info.revision);
  out->set_ram_bytes(info.ram_bytes);
  if (info.load) Write(*info.load, out->mutable_load());
  out->set_unloaded(info.unloaded);
}

MemoryInfo Read(const v1::Memory& message) {
  MemoryInfo info;
  info.spec = Read(message.spec());
  info.items = message.items();
  info.revision = message.revision();
  info.ram_bytes = message.ram_bytes();
  if (message.has_load()) info.load = Read(message.load());
  info.unloaded = message.unloaded();
  return info;
}

void Write(const Step& step, bool as_text, v1::Step* out) {
  out->set_layer(static_cast<v1::Layer>(step.layer));
  out->mutable_net_inputs()->Assign(step.net_inputs.begin(), step.net_inputs.end());
  Write(step.state, as_text, out->mutable_state());
  out->set_energy(step.energy);
}

absl::StatusOr<Step> Read(const v1::Step& message) {
  Step step;
  step.layer = static_cast<Layer>(message.layer());
  step.net_inputs.assign(message.net_inputs().begin(), message.net_inputs().end());
  ENGRAM_ASSIGN_OR_RETURN(step.state, Read(message.state(), 0));
  step.energy = message.energy();
  return step;
}

}  // namespace engram::wire
