#include "release1.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <climits>
#include <utility>

namespace engram::internal {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

// The last field number of each message in the requests of release 1. This never changes.
constexpr std::pair<std::string_view, int> kLastFields[] = {
    {"RecallRequest", 5},
    {"CompleteRequest", 7},
    {"QueryOptions", 10},
    {"Pattern", 4},
    {"PackedPatterns", 3},
    {"StoreRequest", 4},
    {"Item", 5},
    {"Tags", 1},
    {"PackedItems", 5},
    {"CreateMemoryRequest", 1},
    {"MemorySpec", 7},
    {"GetMemoryRequest", 3},
    {"ListMemoriesRequest", 3},
    {"DropMemoryRequest", 1},
    {"GetItemsRequest", 4},
    {"DeleteItemsRequest", 2},
    {"ListItemsRequest", 5},
    {"ExportItemsRequest", 3},
    {"BackupRequest", 1},
    {"StreamWeightsRequest", 2},
    {"GetServerRequest", 0},
};

// For the request of a later method, which release 1 refuses as a whole.
constexpr int kLaterMessage = INT_MAX;

int LastField(const Descriptor& type) {
  for (const auto& [name, last] : kLastFields) {
    if (name == type.name()) return last;
  }
  return kLaterMessage;
}

// Whether a message of this type can hold a new field, so that it is worth looking into.
bool HasGrown(const Descriptor* type) {
  if (type == nullptr) return false;
  const int last = LastField(*type);
  for (int i = 0; i < type->field_count(); ++i) {
    if (type->field(i)->number() > last || HasGrown(type->field(i)->message_type())) return true;
  }
  return false;
}

}  // namespace

std::string_view NewField(const google::protobuf::Message& request) {
  const Descriptor& type = *request.GetDescriptor();
  const google::protobuf::Reflection& fields = *request.GetReflection();
  const int last = LastField(type);
  if (last == kLaterMessage) return {};
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor* const field = type.field(i);
    const bool repeated = field->is_repeated();
    const int count = repeated ? fields.FieldSize(request, field) : fields.HasField(request, field);
    if (count == 0) continue;
    if (field->number() > last) return field->name();
    if (!HasGrown(field->message_type())) continue;
    for (int at = 0; at < count; ++at) {
      const std::string_view name =
          NewField(repeated ? fields.GetRepeatedMessage(request, field, at)
                            : fields.GetMessage(request, field));
      if (!name.empty()) return name;
    }
  }
  return {};
}

}  // namespace engram::internal
