#include "journal/spec.h"

#include "engram/status.h"
#include "engram/wire.h"

namespace engram::journal {

std::string SerializeSpec(const MemorySpec& spec) {
  v1::MemorySpec message;
  wire::Write(spec, &message);
  return message.SerializeAsString();
}

absl::StatusOr<MemorySpec> ParseSpec(std::string_view bytes) {
  v1::MemorySpec message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return absl::DataLossError("a memory's specification is malformed");
  }
  if (const absl::Status known = wire::CheckKnown(message); !known.ok()) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "memory %s was made by a newer engramd: %s", Quoted(message.name()), known.message()));
  }
  return wire::Read(message);
}

}  // namespace engram::journal
