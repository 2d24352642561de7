#include "fuzz/request_maker.h"

#include <limits>
#include <numeric>
#include <utility>

#include "engram/limits.h"
#include "engram/wire.h"

namespace engram::fuzz {

using google::protobuf::FieldDescriptor;

RequestMaker::RequestMaker(Choices& in, MemorySpec spec)
    : in_(in),
      spec_(std::move(spec)),
      count_(OneIn(in, 16) ? in.PickValueInArray({70, 600}) : 1 + Below(in, 8)),
      random_(Below(in, 256)) {
  if (spec_.key_bits + spec_.value_bits > 4096) count_ = std::min<size_t>(count_, 70);
}

// From a small family, so that cues meet keys and keys meet each other.
Pattern RequestMaker::AnyPattern(uint32_t width, bool unknown) {
  if (width == 0) return {};
  std::mt19937_64 family(random_() % 16);
  const bool sparse = spec_.model == Model::kWillshaw;
  std::vector<uint64_t> ones(WordsFor(width));
  std::vector<uint64_t> known(ones.size());
  for (size_t i = 0; i < ones.size(); ++i) {
    ones[i] = family();
    for (int halvings = sparse ? 3 : 0; halvings > 0; --halvings) ones[i] &= family();
    known[i] = random_();
  }
  ones[0] ^= uint64_t{random_() % 4} << random_() % std::min(width, 64U);
  return Pattern::FromWords(width, ones.data(),
                            unknown && random_() % 2 == 0 ? known.data() : nullptr);
}

void RequestMaker::Fill(v1::CreateMemoryRequest& request) {
  MemorySpec spec = AnySpec(in_, spec_.name);
  if (spec.unknown == Unknown::kWildcard && in_.ConsumeBool()) spec.prefer = Prefer::kOldest;
  if (spec.model == Model::kExact && !spec.unknown && !spec.radius && in_.ConsumeBool()) {
    spec.measure = AnyMeasure();
    if (spec.measure != Measure::kHamming && in_.ConsumeBool()) spec.threshold = AnyScore();
  }
  if (spec.model == Model::kExact && OneIn(in_, 4)) {
    spec.shifts = Below(in_, 4);
    spec.ring = std::gcd(spec.key_bits, Below(in_, 131));
    spec.step = 1 + Below(in_, *spec.ring);
  }
  wire::Write(spec, request.mutable_spec());
}

void RequestMaker::Fill(v1::StoreRequest& request) {
  const v1::Form form = AnyForm();
  const bool with_ids = in_.ConsumeBool();
  const size_t payload_bytes = count_ <= 8 && OneIn(in_, 32) ? kMaxPayloadBytes : Below(in_, 3);
  for (size_t i = 0, first = random_() % 16; i < count_; ++i) {
    Item item{with_ids ? std::to_string(first + i) : "",
              AnyPattern(spec_.key_bits, spec_.unknown.has_value()),
              AnyPattern(spec_.value_bits, false), std::string(payload_bytes, '\xff')};
    while (random_() % 3 == 0) item.tags.push_back(std::to_string(random_() % 2));
    if (form == v1::FORM_PACKED) {
      wire::Append(item, request.mutable_packed_items());
    } else {
      wire::Write(item, form == v1::FORM_TEXT, request.add_items());
    }
  }
  if (!OneIn(in_, 4)) return;
  if (spec_.measure.value_or(Measure::kHamming) == Measure::kHamming) {
    request.set_unless_within(Below(in_, 8));
  } else {
    request.set_unless_similar(AnyScore());
  }
}

void RequestMaker::FillCues(uint32_t width, Patterns& plain, v1::PackedPatterns& packed) {
  const v1::Form form = AnyForm();
  const bool unknown = in_.ConsumeBool();
  for (size_t i = 0; i < count_; ++i) {
    if (form == v1::FORM_PACKED) {
      wire::Append(AnyPattern(width, unknown), &packed);
    } else {
      wire::Write(AnyPattern(width, unknown), form == v1::FORM_TEXT, plain.Add());
    }
  }
}

void RequestMaker::FillCriterion(v1::QueryOptions& options) {
  const bool exact = spec_.model == Model::kExact;
  Measure measure = spec_.measure.value_or(Measure::kHamming);
  if (exact && OneIn(in_, 4)) {
    measure = AnyMeasure();
    options.set_measure(static_cast<v1::Measure>(measure));
  }
  if (measure != Measure::kHamming) {
    if (in_.ConsumeBool()) options.set_threshold(AnyScore());
  } else if (OneIn(in_, 4)) {
    options.set_radius(Below(in_, spec_.key_bits + 1));
  }
  if (exact && OneIn(in_, 8)) options.set_shifts(in_.PickValueInArray({1U, 0U, 5U, kMaxShifts}));
  if (OneIn(in_, 8)) options.add_tags("0");
}

template <typename Request>
void RequestMaker::FillQuery(Request& request) {
  FillCues(spec_.key_bits, *request.mutable_cues(), *request.mutable_packed_cues());
  request.set_form(AnyForm());
  v1::QueryOptions& options = *request.mutable_options();
  if (OneIn(in_, 4)) options.set_top(1 + Below(in_, 100));
  FillCriterion(options);
  if (spec_.model == Model::kExact && OneIn(in_, 4)) {
    options.set_variants(std::gcd(count_, Below(in_, 11)));
  }
  options.set_explain(OneIn(in_, 4));
  if (OneIn(in_, 8)) options.set_tie(static_cast<v1::Tie>(1 + Below(in_, 4)));
  if (OneIn(in_, 8)) options.set_diagonal(Below(in_, 5) / 4.0);
}

void RequestMaker::Fill(v1::RecallRequest& request) { FillQuery(request); }

void RequestMaker::Fill(v1::CompleteRequest& request) {
  FillQuery(request);
  v1::QueryOptions& options = *request.mutable_options();
  options.set_clamp(OneIn(in_, 4));
  if (OneIn(in_, 8)) options.set_update(v1::UPDATE_SYNC);
  if (OneIn(in_, 8)) options.set_max_steps(1 + Below(in_, 4));
  if (!spec_.hetero() || in_.ConsumeBool()) return;
  FillCues(spec_.value_bits, *request.mutable_value_cues(), *request.mutable_packed_value_cues());
  if (in_.ConsumeBool()) {
    request.clear_cues();
    request.clear_packed_cues();
  }
}

void RequestMaker::Fill(v1::GetItemsRequest& request) {
  for (size_t i = 0; i < count_; ++i) request.add_ids(AnyId());
  request.set_form(AnyForm());
}

void RequestMaker::Fill(v1::DeleteItemsRequest& request) {
  for (size_t i = 0; i < count_; ++i) request.add_ids(AnyId());
}

void RequestMaker::Fill(v1::ListItemsRequest& request) {
  request.set_page_size(Below(in_, 4));
  if (in_.ConsumeBool()) request.set_page_token(std::to_string(Below(in_, 4)) + "." + AnyId());
  request.set_form(AnyForm());
}

void RequestMaker::Spoil(google::protobuf::Message& message) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  if (type.field_count() == 0) return;
  const FieldDescriptor* field = type.field(Below(in_, type.field_count()));
  const google::protobuf::Reflection& fields = *message.GetReflection();
  if (OneIn(in_, 8)) return fields.ClearField(&message, field);
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE: {
      if (!field->is_repeated()) return Spoil(*fields.MutableMessage(&message, field));
      const int size = fields.FieldSize(message, field);
      const int i = Below(in_, size + 1);
      return Spoil(i == size ? *fields.AddMessage(&message, field)
                             : *fields.MutableRepeatedMessage(&message, field, i));
    }
    case FieldDescriptor::CPPTYPE_STRING: {
      std::string text = in_.ConsumeRandomLengthString(16);
      if (field->type() == FieldDescriptor::TYPE_STRING) {
        for (char& c : text) c &= 0x7f;
      }
      if (OneIn(in_, 4)) text.resize(in_.PickValueInArray({32, 128, 129, 255, 256, 9000}), 'a');
      return field->is_repeated() ? fields.AddString(&message, field, text)
                                  : fields.SetString(&message, field, text);
    }
    case FieldDescriptor::CPPTYPE_UINT32:
      return fields.SetUInt32(
          &message, field,
          in_.PickValueInArray({0U, 1U, 7U, 10000U, 65536U, 65537U, ~0U >> 1, 1U << 31, ~0U}));
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return fields.SetDouble(&message, field,
                              in_.PickValueInArray({-0.0, -1.0, 5e-324, 1e308,
                                                    std::numeric_limits<double>::quiet_NaN()}));
    case FieldDescriptor::CPPTYPE_ENUM:
      return fields.SetEnumValue(&message, field, in_.PickValueInArray({1, 2, 3, 4, 5, 257, -1}));
    case FieldDescriptor::CPPTYPE_BOOL:
      return fields.SetBool(&message, field, true);
    default:
      REQUIRE(absl::UnimplementedError("a field of this type"));
  }
}

}  // namespace engram::fuzz
