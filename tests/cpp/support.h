#ifndef ENGRAM_TESTS_CPP_SUPPORT_H_
#define ENGRAM_TESTS_CPP_SUPPORT_H_

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "engram/client.h"

namespace engram {

inline Pattern Bits(std::string_view text) { return ParsePattern(text, text.size()).value(); }

// The 64 bits of a number that is distinct for each `seed`, and far from the others.
inline Pattern Key(uint64_t seed) {
  uint64_t word = (seed + 1) * 0x9e3779b97f4a7c15;
  word = (word ^ (word >> 29)) * 0xbf58476d1ce4e5b9;
  return Pattern::FromWords(64, &word);
}

inline std::vector<Item> NumberedItems(size_t count) {
  std::vector<Item> items(count);
  for (size_t i = 0; i < count; ++i) items[i] = {.id = std::to_string(i), .key = Key(i)};
  return items;
}

inline std::vector<Pattern> Keys(size_t count) {
  std::vector<Pattern> keys(count);
  for (size_t i = 0; i < count; ++i) keys[i] = Key(i);
  return keys;
}

inline testing::AssertionResult Fails(const absl::Status& status, absl::StatusCode code,
                                      const std::string& text = "") {
  if (status.code() == code && absl::StrContains(status.message(), text)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "got " << status.ToString();
}

}  // namespace engram

#endif  // ENGRAM_TESTS_CPP_SUPPORT_H_
