// The parts of wire.h that follow from a message's descriptor, and so need no change for a new
// field.

#include <google/protobuf/reflection.h>

#include <type_traits>
#include <variant>
#include <vector>

#include "engram/options.h"
#include "engram/status.h"
#include "engram/wire.h"

namespace engram::wire {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// One field of one message. Each Get needs it to be set.
class Field {
 public:
  Field(const Message& message, const FieldDescriptor* field)
      : reflection_(*message.GetReflection()), field_(field) {}

  void Get(const Message& from, bool& value) const { value = reflection_.GetBool(from, field_); }
  void Get(const Message& from, std::vector<std::string>& values) const {
    const auto list = reflection_.GetRepeatedFieldRef<std::string>(from, field_);
    values.assign(list.begin(), list.end());
  }
  template <typename Value>
  void Get(const Message& from, std::optional<Value>& value) const {
    if constexpr (std::is_enum_v<Value>) {
      value = static_cast<Value>(reflection_.GetEnumValue(from, field_));
    } else if constexpr (std::is_same_v<Value, double>) {
      value = reflection_.GetDouble(from, field_);
    } else {
      value = reflection_.GetUInt32(from, field_);
    }
  }

  void Set(Message* to, bool value) const { reflection_.SetBool(to, field_, value); }
  void Set(Message* to, const std::vector<std::string>& values) const {
    for (const std::string& value : values) reflection_.AddString(to, field_, value);
  }
  template <typename Value>
  void Set(Message* to, const std::optional<Value>& value) const {
    if (!value) return;
    if constexpr (std::is_enum_v<Value>) {
      reflection_.SetEnumValue(to, field_, static_cast<int>(*value));
    } else if constexpr (std::is_same_v<Value, double>) {
      reflection_.SetDouble(to, field_, *value);
    } else {
      reflection_.SetUInt32(to, field_, *value);
    }
  }

 private:
  const google::protobuf::Reflection& reflection_;
  const FieldDescriptor* field_;
};

}  // namespace

absl::Status CheckKnown(const Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  if (const auto& unknown = reflection.GetUnknownFields(message); !unknown.empty()) {
    return Invalid("%s has no field %d of that type in this version of Engram; use a newer server",
                   type.name(), unknown.field(0).number());
  }
  for (int f = 0; f < type.field_count(); ++f) {
    const FieldDescriptor* const field = type.field(f);
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_ENUM && !field->is_repeated()) {
      const int number = reflection.GetEnumValue(message, field);
      if (number != 0 && field->enum_type()->FindValueByNumber(number) == nullptr) {
        return InvalidField(field->name(), "%d is not a known value", number);
      }
    } else if (field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) {
      continue;
    } else if (field->is_repeated()) {
      for (int i = 0, size = reflection.FieldSize(message, field); i < size; ++i) {
        const absl::Status status = CheckKnown(reflection.GetRepeatedMessage(message, field, i));
        if (!status.ok()) return At(field->name(), i, status);
      }
    } else if (reflection.HasField(message, field)) {
      ENGRAM_RETURN_IF_ERROR(CheckKnown(reflection.GetMessage(message, field)));
    }
  }
  return absl::OkStatus();
}

void Write(const QueryOptions& options, v1::QueryOptions* out) {
  for (const QueryOption& option : kQueryOptions) {
    const auto write = [&](auto member) {
      if (!IsSet(options.*member)) return;
      Field(*out, v1::QueryOptions::descriptor()->FindFieldByName(std::string(option.name)))
          .Set(out, options.*member);
    };
    std::visit(write, option.member);
  }
}

absl::StatusOr<QueryOptions> Read(const v1::QueryOptions& message) {
  std::vector<const FieldDescriptor*> given;
  v1::QueryOptions::GetReflection()->ListFields(message, &given);
  QueryOptions options;
  for (const FieldDescriptor* field : given) {
    const QueryOption* const option = FindQueryOption(field->name());
    if (option == nullptr) return InvalidField(field->name(), "no call takes this option");
    std::visit([&](auto member) { Field(message, field).Get(message, options.*member); },
               option->member);
  }
  return options;
}

}  // namespace engram::wire
