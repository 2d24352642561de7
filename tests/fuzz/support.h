// What all the fuzz targets share. Each choice takes its first alternative from zero bytes.

#ifndef ENGRAM_TESTS_FUZZ_SUPPORT_H_
#define ENGRAM_TESTS_FUZZ_SUPPORT_H_

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engram/notation.h"
#include "engram/types.h"

#define REQUIRE(condition) ::engram::fuzz::Require(condition, #condition, __FILE__, __LINE__)

namespace engram::fuzz {

using Choices = FuzzedDataProvider;

// Reports on standard output, since standard error is closed to silence the libraries' logs.
inline void Require(bool holds, std::string_view what, const char* file, int line) {
  if (holds) return;
  std::cout << file << ':' << line << ": failed: " << what << std::endl;
  std::abort();
}

inline void Require(const absl::Status& status, std::string_view what, const char* file, int line) {
  if (!status.ok()) Require(false, std::string(what) + ": " + status.ToString(), file, line);
}

// Whether a refusal says something, and nothing that a terminal would act on.
inline bool IsFitToShow(const absl::Status& status) {
  const auto message = status.message();
  return !message.empty() && std::none_of(message.begin(), message.end(),
                                          [](uint8_t c) { return c < 0x20 || c == 0x7f; });
}

inline uint32_t Below(Choices& in, uint32_t bound) {
  return in.ConsumeIntegralInRange<uint32_t>(0, bound - 1);
}

inline bool OneIn(Choices& in, uint32_t times) { return Below(in, times) == times - 1; }

inline uint32_t AnyWidth(Choices& in) {
  if (OneIn(in, 64)) return in.PickValueInArray({4099, 65535, 65536});
  return in.PickValueInArray({16, 1, 2, 6, 8, 9, 31, 63, 64, 65, 130, 256});
}

inline Notation AnyNotation(Choices& in) {
  return static_cast<Notation>(Below(in, static_cast<uint32_t>(Notation::kSignedInt) + 1));
}

// One that the server takes.
inline MemorySpec AnySpec(Choices& in, std::string_view name) {
  MemorySpec spec{.name = std::string(name),
                  .model = in.PickValueInArray({Model::kExact, Model::kHebb, Model::kDelta,
                                                Model::kWillshaw, Model::kExact}),
                  .key_bits = AnyWidth(in)};
  if (in.ConsumeBool()) spec.value_bits = AnyWidth(in);
  if (OneIn(in, 4)) spec.radius = Below(in, spec.key_bits + 1);
  if (spec.model == Model::kHebb && OneIn(in, 4)) spec.coding = Coding::kBinary;
  if (spec.model == Model::kExact && in.ConsumeBool()) {
    spec.unknown = in.PickValueInArray({Unknown::kWildcard, Unknown::kMissing});
  }
  return spec;
}

}  // namespace engram::fuzz

#endif  // ENGRAM_TESTS_FUZZ_SUPPORT_H_
