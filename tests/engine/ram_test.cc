// The RAM budget by itself, and memories at its limit.

#include <future>
#include <thread>

#include "engine/memory_fixture.h"
#include "engine/ram/ram_errors.h"

namespace engram::engine {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

void AwaitWaiter(RamBudget& budget) {
  while (budget.usage().longest_wait.count() == 0) std::this_thread::yield();
}

}  // namespace

TEST(RamBudget, ALargeClaimWaitsItsTurnAndASmallOneDoesNot) {
  RamBudget budget(0);
  const size_t room = budget.usage().free;
  Task first(budget);
  Claim held(first);
  ASSERT_TRUE(held.Resize(room - 8 * kMiB).ok());
  auto second = std::async(std::launch::async, [&] {
    Task task(budget);
    return Claim(task).Resize(16 * kMiB);
  });
  AwaitWaiter(budget);
  Task small(budget);
  EXPECT_TRUE(Claim(small).Resize(kMiB / 2).ok());
  Task cancelled(budget, [] { return true; });
  EXPECT_TRUE(absl::IsCancelled(Claim(cancelled).Resize(16 * kMiB)));
  Task huge(budget);
  EXPECT_TRUE(absl::IsResourceExhausted(Claim(huge).Resize(room + 1)));
  held.Shrink(0);
  EXPECT_TRUE(second.get().ok());
  EXPECT_EQ(budget.usage().free, room);
}

TEST(RamBudget, TasksThatGrowStepByStepNeitherOverdrawItNorAllWaitForEachOther) {
  for (const size_t most : {40, 80}) {  // MiB: within the reserve, and well past it
    RamBudget budget(0);
    const size_t room = budget.usage().free;
    std::atomic<size_t> finished = 0;
    const auto grow = [&] {
      Task task(budget);
      Claim claim(task);
      absl::Status status;
      for (size_t size = 2; size <= most && status.ok(); size += 2) {
        status = claim.Resize(size * kMiB);
        EXPECT_LE(budget.usage().work, room);
        std::this_thread::yield();
      }
      EXPECT_TRUE(status.ok() || WasShed(status)) << status;
      finished += status.ok() ? 1 : 0;
    };
    std::vector<std::thread> threads(20);
    for (std::thread& thread : threads) thread = std::thread(grow);
    for (std::thread& thread : threads) thread.join();
    EXPECT_GE(finished, most == 40 ? threads.size() : 1);
  }
}

TEST(RamBudget, AWaitingMergeLetsALoneCallFinish) {
  RamBudget budget(0);
  const size_t most_of_it = budget.usage().free / 5 * 3;
  Task call(budget);
  Claim claim(call);
  ASSERT_TRUE(claim.Resize(most_of_it).ok());
  call.Yield();
  std::thread merging([&] {
    Task merge(
        budget, [] { return false; }, Task::Kind::kMerge);
    EXPECT_TRUE(Claim(merge).Resize(most_of_it).ok());
  });
  AwaitWaiter(budget);
  EXPECT_EQ(claim.Grow(2 * kMiB), absl::OkStatus());
  claim.Shrink(0);
  merging.join();
}

TEST(Compactor, EndsItsRestForATaskThatWaits) {
  std::atomic<int> rounds = 0;
  Compactor compactor(
      [&] {
        if (rounds == 0) compactor.Wake();  // as a write would
        return ++rounds == 1;
      },
      /*rest_per_work=*/100'000'000);
  compactor.Wake();
  while (rounds == 0) std::this_thread::yield();
  // A waiting task says so again and again.
  while (rounds == 1) compactor.Hurry();
  compactor.WaitUntilIdle();
  EXPECT_GE(rounds, 2);
}

TEST_F(MemoryTest, PastTheRamLimitStoresFailAndDeletesMakeRoom) {
  Restart(200'000);
  Create({.key_bits = 256});
  RandomKeys random(1, 256, Shape::kUniform);
  ASSERT_EQ(Store(Numbered(random, 0, 900))[0], "created");
  EXPECT_NE(Store(Numbered(random, 900, 2700))[0].find("would need"), std::string::npos);
  EXPECT_EQ(memory_->snapshot()->items().size(), 900);
  std::vector<std::string> ids;
  for (const naive::Item& item : Contents(*memory_->snapshot())) ids.push_back(item.id);
  Delete(ids);
  EXPECT_EQ(Store(Numbered(random, 900, 1800))[0], "created");
}

// A segment of a few items takes more RAM for each than the large one that they leave.
TEST_F(MemoryTest, AFullServerReplacesItemsWithOthersOfTheirSize) {
  Restart(200'000);
  Create({.key_bits = 256});
  RandomKeys random(1, 256, Shape::kUniform);
  size_t count = 1024;
  ASSERT_EQ(Store(Numbered(random, 0, count))[0], "created");
  for (const size_t more : {64, 8, 1}) {
    while (Store(Numbered(random, count, count + more))[0] == "created") count += more;
  }
  for (const size_t replaced : {1, 40, 520, 1024}) {
    EXPECT_EQ(Store(Numbered(random, 0, replaced)), std::vector<std::string>(replaced, "replaced"));
  }
  EXPECT_NE(Store(Numbered(random, count, 2 * count))[0].find("would need"), std::string::npos);
}

TEST_F(MemoryTest, TagsCountAgainstTheRamLimit) {
  Restart(1'000'000);
  Create({.key_bits = 64});
  RandomKeys random(1, 64, Shape::kUniform);
  std::vector<naive::Item> items = Numbered(random, 0, 1000);
  for (naive::Item& item : items) {
    for (int i = 0; i < 60; ++i) item.tags.insert(item.id + "/" + std::to_string(i));
  }
  EXPECT_NE(Store(items)[0].find("would need"), std::string::npos);
  EXPECT_EQ(catalog_->ram().usage().data.held, Memory::kEmpty.held);
}

TEST_F(MemoryTest, AnOldRevisionCountsForAsLongAsItIsRead) {
  Create({.model = Model::kDelta, .key_bits = 256});
  RandomKeys random(1, 256, Shape::kUniform);
  Store(Numbered(random, 0, 100));
  auto old = memory_->snapshot();
  Store(Numbered(random, 0, 100));
  catalog_->WaitUntilCompacted();
  EXPECT_EQ(catalog_->ram().usage().work, old->footprint().held);
  old.reset();
  EXPECT_EQ(catalog_->ram().usage().work, 0);
}

TEST_F(MemoryTest, AReplicaUnloadsWhatOthersMadeTooLargeAndLoadsItAgainOnceItFits) {
  Create({.key_bits = 8});
  const auto replica =
      Catalog::Open(std::make_unique<LossyJournal>(sqlite_, /*exclusive=*/false), kMiB).value();
  const auto items_on_replica = [&]() -> absl::StatusOr<size_t> {
    ENGRAM_ASSIGN_OR_RETURN(const auto snapshot, replica->Find("m").value()->Read());
    return snapshot->items().size();
  };
  std::vector<std::string> ids;
  // The replica counts the items whenever it tries to load them, so they must outgrow it at once.
  const auto store = [&](size_t count) {
    std::vector<naive::Item> items;
    for (size_t i = 0; i < count; ++i) {
      const std::string& id = ids.emplace_back(std::to_string(ids.size()));
      items.push_back({id, "00000000", "", std::string(kMiB, 'x')});
    }
    Store(items);
  };
  store(10);
  EXPECT_EQ(items_on_replica().value(), 10);
  store(30);
  EXPECT_TRUE(absl::IsResourceExhausted(items_on_replica().status()));
  EXPECT_EQ(replica->Find("m").value()->snapshot()->Describe().items, 40);
  EXPECT_LT(replica->ram().usage().data.held, kMiB);
  ids.resize(35);
  Delete(ids);
  // It rests after a load that did not fit, and tries again only when it is asked.
  while (!items_on_replica().ok()) std::this_thread::yield();
  EXPECT_EQ(items_on_replica().value(), 5);
}

}  // namespace engram::engine
