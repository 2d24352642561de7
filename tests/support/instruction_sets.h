#ifndef ENGRAM_TESTS_SUPPORT_INSTRUCTION_SETS_H_
#define ENGRAM_TESTS_SUPPORT_INSTRUCTION_SETS_H_

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstdint>

namespace engram {

template <typename Body>
void OnEachInstructionSet(const Body& body) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    SCOPED_TRACE(hwy::TargetName(target));
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace engram

#endif  // ENGRAM_TESTS_SUPPORT_INSTRUCTION_SETS_H_
