#include "journal/format1.h"

#include <optional>
#include <string>
#include <vector>

#include "engram/limits.h"
#include "engram/status.h"
#include "journal/coding.h"

namespace engram::journal {
namespace {

// The places in the sealed list. The recent removals that follow are of no use after a restart.
enum Field : uint8_t {
  kModel,
  kKeyBits,
  kValueBits,
  kRadius,
  kCoding,
  kUnknown,
  kRevision,
  kNextSequence,
  kItems,
  kDigest,
  kFields
};

}  // namespace

absl::StatusOr<MemoryState> DecodeFormat1State(MemoryId id, std::string_view name,
                                               std::string_view sealed) {
  const std::optional<std::vector<uint64_t>> numbers = Unseal(sealed, Checksum(name, id));
  if (!numbers || numbers->size() < kFields) return BadDescription(name);
  const std::vector<uint64_t>& field = *numbers;
  if (field[kModel] == 0 || field[kModel] > static_cast<uint64_t>(Model::kWillshaw) ||
      field[kKeyBits] == 0 || field[kKeyBits] > kMaxBits || field[kValueBits] > kMaxBits ||
      field[kRadius] > uint64_t{1} << 32 ||
      field[kCoding] > static_cast<uint64_t>(Coding::kBinary) ||
      field[kUnknown] > static_cast<uint64_t>(Unknown::kMissing)) {
    return BadDescription(name, "has a value out of range");
  }
  MemoryState state{.memory = {.id = id, .position = {field[kRevision], field[kNextSequence]}},
                    .tallies = {{field[kItems], field[kDigest]}},
                    .horizon = field[kRevision]};
  MemorySpec& spec = state.memory.spec;
  spec.name = name;
  spec.model = static_cast<Model>(field[kModel]);
  spec.key_bits = field[kKeyBits];
  spec.value_bits = field[kValueBits];
  if (field[kRadius] != 0) spec.radius = field[kRadius] - 1;
  if (field[kCoding] != 0) spec.coding = static_cast<Coding>(field[kCoding]);
  if (field[kUnknown] != 0) spec.unknown = static_cast<Unknown>(field[kUnknown]);
  return state;
}

absl::Status UpgradeFailed(const absl::Status& cause, std::string_view needed) {
  const std::string needs =
      absl::IsResourceExhausted(cause) ? ", which needs " + std::string(needed) + "," : "";
  return At("the upgrade" + needs + " did not finish and lost nothing", cause);
}

}  // namespace engram::journal
