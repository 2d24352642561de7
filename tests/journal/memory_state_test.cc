#include "journal/memory_state.h"

#include <gtest/gtest.h>

#include "absl/strings/match.h"
#include "engram/limits.h"
#include "journal/coding.h"
#include "journal/spec.h"

namespace engram::journal {
namespace {

absl::Status Read(const std::string& spec, const std::string& state = MemoryState().Encode()) {
  return MemoryState::Decode(0, "m", SealBytes(spec, Checksum("m", 0)), state).status();
}

TEST(MemoryStateTest, RefusesAValueOutOfRangeThoughItsChecksumHolds) {
  const std::string good = SerializeSpec({"m", Model::kExact, kMaxBits, kMaxBits, ~0U});
  EXPECT_TRUE(Read(good).ok());
  for (const MemorySpec& spec :
       std::vector<MemorySpec>{{.name = "m", .key_bits = 0},
                               {.name = "m", .key_bits = kMaxBits + 1},
                               {.name = "m", .key_bits = 1, .value_bits = kMaxBits + 1},
                               {.name = "m", .key_bits = 1, .coding = Coding::kBinary},
                               {.name = "other", .key_bits = 1}}) {
    EXPECT_TRUE(absl::IsDataLoss(Read(SerializeSpec(spec))));
  }
  EXPECT_TRUE(absl::IsDataLoss(Read("\xff")));
  // No lane, and more lanes than tallies.
  EXPECT_TRUE(absl::IsDataLoss(Read(good, Seal({{0, 0, 0, 0, 0}}, 0))));
  EXPECT_TRUE(absl::IsDataLoss(Read(good, Seal({{0, 0, 0, 0, 2, 0, 0}}, 0))));
}

TEST(MemoryStateTest, RefusesTheSpecificationOfANewerServer) {
  const std::string field_1000 = "\xc0\x3e\x01";
  for (const std::string& spec :
       {SerializeSpec({"m", Model::kExact, 1}) + field_1000, SerializeSpec({"m", Model{99}, 1})}) {
    EXPECT_TRUE(absl::IsFailedPrecondition(Read(spec)));
    EXPECT_TRUE(absl::StartsWith(Read(spec).message(), "memory \"m\" was made by a newer engramd"));
  }
}

}  // namespace
}  // namespace engram::journal
