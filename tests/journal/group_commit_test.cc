#include "journal/group_commit.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <thread>
#include <vector>

namespace engram::journal {
namespace {

// Eight threads submit an entry each. No group ends before all of them are about to. Returns the
// size of the largest group.
size_t SubmitTogether(GroupCommit<int>& commit) {
  std::vector<std::thread> threads(8);
  std::latch submitting(std::ssize(threads));
  std::atomic<int> running = 0;
  size_t largest = 0;
  const auto run = [&](std::span<int* const> group) {
    EXPECT_EQ(++running, 1);
    largest = std::max(largest, group.size());
    for (int* runs : group) ++*runs;
    submitting.wait();
    --running;
  };
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      int runs = 0;
      submitting.count_down();
      commit.Submit(runs, run);
      EXPECT_EQ(runs, 1);
    });
  }
  for (std::thread& thread : threads) thread.join();
  return largest;
}

TEST(GroupCommit, RunsEachEntryOnceAndOneGroupAtATime) {
  GroupCommit<int> commit;
  // Threads that are about to submit may still take turns, so only rounds that shared a group
  // count.
  int shared = 0;
  for (int round = 0; shared < 100; ++round) {
    ASSERT_LT(round, 100'000) << "entries do not share groups";
    shared += SubmitTogether(commit) > 1 ? 1 : 0;
  }
}

}  // namespace
}  // namespace engram::journal
