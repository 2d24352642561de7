// What a replica's engine makes of rewrites, renames and parts that reach it through the journal.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/catalog.h"
#include "journal/postgres/postgres_journal.h"
#include "journal/scratch_postgres.h"
#include "journal/support.h"

namespace engram::journal {
namespace {

using absl::OkStatus;
using namespace std::string_literals;

class ReplayTest : public testing::Test {
 protected:
  ReplayTest() {
    ScratchPostgres::Clear();
    journal_ = Open();
    model_ = NewMemory(*journal_, "m");
    EXPECT_EQ(model_.Write(*journal_, {}, {"k\1a", "k\1b"}), OkStatus());
    replica_ = engine::Catalog::Open(Open(), size_t{1} << 30).value();
  }

  static std::unique_ptr<Journal> Open() {
    return OpenPostgresJournal(ScratchPostgres::Url()).value();
  }

  // The replica's items, oldest first, each as its encoded id and extras.
  Strings Held(std::string_view name) const {
    const std::shared_ptr<const engine::Snapshot> held = replica_->Find(name).value()->snapshot();
    Strings items;
    held->items().ForEach(0, [&](bits::Place place) {
      items.emplace_back(held->items()[place].details.bytes());
      return true;
    });
    return items;
  }

  std::unique_ptr<Journal> journal_;
  Copy model_;
  std::unique_ptr<engine::Catalog> replica_;
};

TEST_F(ReplayTest, AReplicaFollowsARewriteAndARename) {
  ASSERT_EQ(model_.Rewrite(*journal_, {{0, "k\1a\0\0\0\0\3tag"s}}), OkStatus());
  const Strings tagged = {"\1a\0\0\0\0\3tag"s, "\1b"};
  EXPECT_EQ(Held("m"), tagged);

  NewMemory(*journal_, "n");
  EXPECT_EQ(Held("n"), Strings());
  ASSERT_EQ(journal_->Rename("m", "n", true), OkStatus());
  EXPECT_EQ(Held("n"), tagged);
  EXPECT_TRUE(absl::IsNotFound(replica_->Find("m").status()));
}

TEST_F(ReplayTest, APartThatTheServerCannotUseIsRefused) {
  ASSERT_EQ(model_.Write(*journal_, {}, {"k\1c\2\0\0\x80\x63\0"s}), OkStatus());
  for (const absl::Status& status :
       {replica_->Find("m").status(), engine::Catalog::Open(Open(), size_t{1} << 30).status()}) {
    EXPECT_THAT(status.ToString(),
                testing::HasSubstr("memory \"m\": stored item 2 has a part of kind 99"));
  }
}

}  // namespace
}  // namespace engram::journal
