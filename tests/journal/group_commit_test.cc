#include "journal/group_commit.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

namespace engram::journal {
namespace {

TEST(GroupCommit, RunsEachJobOnceAndOneGroupAtATime) {
  GroupCommit<int> commit;
  std::atomic<int> running = 0;
  size_t largest = 0;
  const auto run = [&](std::span<int* const> group) {
    EXPECT_EQ(++running, 1);
    largest = std::max(largest, group.size());
    for (int* runs : group) ++*runs;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    --running;
  };
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 100; ++i) {
        int runs = 0;
        commit.Submit(runs, run);
        EXPECT_EQ(runs, 1);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_GT(largest, 1);
}

}  // namespace
}  // namespace engram::journal
