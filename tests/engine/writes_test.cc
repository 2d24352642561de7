// Writes that fail, are cancelled, or take long.

#include <future>
#include <latch>
#include <thread>

#include "engine/memory_fixture.h"

namespace engram::engine {

TEST_F(MemoryTest, ACommitOfUnknownOutcomeIsFoundByTheNextWrite) {
  Create({.key_bits = 4});
  Store({{"a", "0000"}});
  journal_->lose_reply = true;
  EXPECT_EQ(Store({{"a", "1111"}}), std::vector<std::string>{"lost"});
  EXPECT_EQ(Store({{"a", "0000"}}), std::vector<std::string>{"replaced"});
  Restart();
  EXPECT_EQ(Contents(*memory_->snapshot()).at(0).key, "0000");
}

TEST_F(MemoryTest, AStoreThatFindsTheDiskFullDoesNotFailTheDeletesBesideIt) {
  Create({.key_bits = 64});
  RandomKeys random(1, 64, Shape::kUniform);
  constexpr int kWriters = 8;
  int mixed_groups = 0;
  // Writers that are about to submit may still take turns, so only mixed groups count.
  for (int round = 0; mixed_groups < 5; ++round) {
    ASSERT_LT(round, 10'000) << "writes do not share groups";
    journal_->before_commit = [](auto) { return absl::OkStatus(); };
    Store(Numbered(random, 0, kWriters / 2));
    std::latch submitting(kWriters);
    journal_->before_commit = [&](std::span<const journal::Revision> revisions) {
      submitting.wait();
      const auto adds = std::count_if(revisions.begin(), revisions.end(),
                                      [](const auto& revision) { return !revision.added.empty(); });
      mixed_groups += adds != 0 && adds != std::ssize(revisions) ? 1 : 0;
      return adds == 0 ? absl::OkStatus() : absl::ResourceExhaustedError("full");
    };
    const auto write = [&](int writer) {
      submitting.count_down();
      if (writer % 2 == 0) {
        EXPECT_EQ(Delete({std::to_string(writer / 2)}), std::vector<bool>{true});
      } else {
        EXPECT_EQ(Store({{"new", std::string(64, '1')}}), std::vector<std::string>{"full"});
      }
    };
    std::vector<std::thread> threads(kWriters);
    for (int writer = 0; writer < kWriters; ++writer) threads[writer] = std::thread(write, writer);
    for (std::thread& thread : threads) thread.join();
    ASSERT_EQ(memory_->snapshot()->items().size(), 0);
  }
}

TEST_F(MemoryTest, RamThatRunsOutAfterACommitIsNotReportedAsARefusal) {
  Create({.key_bits = 4});
  journal_->run_out_of_ram = true;
  Task task(catalog_->ram());
  const absl::Status status = memory_->Store(Batch({{"a", "0000"}}), {}, task).status();
  EXPECT_TRUE(absl::IsUnavailable(status)) << status;
  EXPECT_EQ(Store({{"a", "0000"}}), std::vector<std::string>{"unchanged"});
}

TEST_F(MemoryTest, ACreateOrADropOfUnknownOutcomeIsFoundByTheNextCall) {
  journal_->lose_reply = true;
  EXPECT_TRUE(absl::IsUnavailable(catalog_->Create({.name = "a", .key_bits = 4}).status()));
  EXPECT_TRUE(catalog_->Find("a").ok());

  journal_->run_out_of_ram = true;
  EXPECT_THROW(catalog_->Create({.name = "b", .key_bits = 4}).IgnoreError(), std::bad_alloc);
  EXPECT_TRUE(absl::IsAlreadyExists(catalog_->Create({.name = "b", .key_bits = 4}).status()));
  EXPECT_TRUE(catalog_->Find("b").ok());

  journal_->lose_reply = true;
  EXPECT_TRUE(absl::IsUnavailable(catalog_->Drop("a")));
  EXPECT_TRUE(absl::IsNotFound(catalog_->Find("a").status()));
  journal_->lose_reply = true;
  EXPECT_TRUE(absl::IsUnavailable(catalog_->Drop("b")));
  EXPECT_TRUE(catalog_->Drop("b").ok());
  EXPECT_TRUE(catalog_->List("", 10).empty());
}

TEST_F(MemoryTest, AWriteToANetworkCanBeCancelledAtEveryStepAndThenChangesNothing) {
  for (const MemorySpec& spec : {MemorySpec{.model = Model::kDelta, .key_bits = 256},
                                 {.model = Model::kDelta, .key_bits = 64, .value_bits = 64},
                                 {.model = Model::kHebb, .key_bits = 8},
                                 {.model = Model::kWillshaw, .key_bits = 256}}) {
    Create(spec);
    RandomKeys random(1, spec.key_bits, Shape::kUniform);
    std::vector<naive::Item> items = Numbered(random, 0, 200);
    for (naive::Item& item : items) item.value = random.Uniform(spec.value_bits);
    Store(items);
    int patience = 0;
    for (;; ++patience) {
      std::atomic<int> asked = 0;
      Task task(catalog_->ram(), [&] { return ++asked > patience; });
      const absl::Status status = memory_->Delete({{std::string_view("7")}}, task).status();
      if (status.ok()) break;
      ASSERT_TRUE(absl::IsCancelled(status)) << status;
      ASSERT_EQ(memory_->snapshot()->items().size(), 200);
    }
    // It looks before and after in any case, and `delta` between blocks of 32 items.
    EXPECT_GT(patience, spec.model == Model::kDelta ? 200 / 32 : 2) << Name(spec.model);
  }
}

TEST_F(MemoryTest, AReplicaCatchesUpWhileAWriteOfItsOwnIsBeingPrepared) {
  Create({.key_bits = 4});
  const auto replica =
      Catalog::Open(std::make_unique<LossyJournal>(sqlite_, /*exclusive=*/false), 1 << 30).value();
  std::latch preparing(1);
  std::latch read(1);
  std::once_flag once;
  auto write = std::async(std::launch::async, [&] {
    Task task(replica->ram(), [&] {
      std::call_once(once, [&] { preparing.count_down(); });
      read.wait();
      return false;
    });
    return replica->Find("m").value()->Store(Batch({{"a", "1111"}}), {}, task)->fates;
  });
  preparing.wait();
  Store({{"a", "0000"}});
  EXPECT_EQ(Contents(*replica->Find("m").value()->snapshot()).size(), 1);
  read.count_down();
  EXPECT_EQ(write.get(), std::vector{Fate::kReplaced});
}

}  // namespace engram::engine
