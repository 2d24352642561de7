#include "journal/memory_state.h"

#include <gtest/gtest.h>

#include "engram/limits.h"

namespace engram::journal {
namespace {

absl::Status Reread(const MemorySpec& spec) {
  const MemoryState state{.memory = {.id = 1, .spec = spec}};
  return MemoryState::Decode(1, spec.name, state.Encode()).status();
}

TEST(MemoryStateTest, RefusesAValueOutOfRangeThoughItsChecksumHolds) {
  EXPECT_TRUE(Reread({.key_bits = kMaxBits, .value_bits = kMaxBits, .radius = ~0U}).ok());
  for (const MemorySpec& spec : std::vector<MemorySpec>{{.key_bits = 0},
                                                        {.key_bits = kMaxBits + 1},
                                                        {.key_bits = 1, .value_bits = kMaxBits + 1},
                                                        {.model = Model{0}, .key_bits = 1},
                                                        {.model = Model{5}, .key_bits = 1},
                                                        {.key_bits = 1, .coding = Coding{3}},
                                                        {.key_bits = 1, .unknown = Unknown{3}}}) {
    EXPECT_TRUE(absl::IsDataLoss(Reread(spec)));
  }
}

}  // namespace
}  // namespace engram::journal
