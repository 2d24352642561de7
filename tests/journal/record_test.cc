// The bytes of a record, which no release may change.

#include "journal/record.h"

#include <gtest/gtest.h>

#include "journal/journal.h"

namespace engram::record {
namespace {

using namespace std::string_literals;

const Part kParts[] = {{PartKind::kFields, "text"}, {PartKind::kPhotoHashes, ""}};

TEST(RecordTest, PartsStandBetweenTheIdAndThePayload) {
  std::string bytes;
  AppendId("id", bytes);
  AppendParts(kParts, bytes);
  EXPECT_EQ(bytes, "\2id\x08\0\0\x80\1\4text\2\0"s);
  EXPECT_TRUE(Details(bytes).IsWellFormed());
  EXPECT_EQ(Details(bytes).payload(), "");
  EXPECT_EQ(Details(bytes).tag_count(), 0);

  AppendExtras({.payload = "hi", .tags = {"t"}}, bytes);
  const Details details(bytes);
  ASSERT_TRUE(details.IsWellFormed());
  EXPECT_EQ(details.payload(), "hi");
  EXPECT_EQ(details.encoded_tags(), "\1t");
  std::string_view parts = details.encoded_parts();
  for (const Part& stored : kParts) {
    const Part read = Details::PopPart(parts).value_or(Part());
    EXPECT_TRUE(read.kind == stored.kind && read.bytes == stored.bytes);
  }
  EXPECT_FALSE(Details::PopPart(parts));
}

TEST(RecordTest, ARecordWithNoPartsIsAsInFormat1) {
  std::string bytes;
  AppendId("a", bytes);
  AppendParts({}, bytes);
  AppendExtras({.payload = "hi", .tags = {"t"}}, bytes);
  EXPECT_EQ(bytes, "\1a\2\0\0\0hi\1t"s);
  EXPECT_EQ(Details(bytes).encoded_parts(), "");
  EXPECT_EQ(PatternBytes({.key_bits = 0}), 0);
}

TEST(RecordTest, RefusesPartsThatAreCutEmptyOrOutOfOrder) {
  for (const std::string& parts :
       {"\0\0\0\x80"s, "\3\0\0\x80\1\1"s, "\2\0\0\x80\1\1"s, "\1\0\0\x80\1"s, "\2\0\0\x80\0\0"s,
        "\4\0\0\x80\1\0\1\0"s, "\4\0\0\x80\2\0\1\0"s, "\2\0\0\x80\1\0\2\0\0\x80\2\0"s}) {
    EXPECT_FALSE(Details("\1a" + parts).IsWellFormed()) << testing::PrintToString(parts);
  }
}

// The values come from the xxHash library's XXH3_64bits_withSeed, called by itself.
TEST(RecordTest, TheHashOfAnIdIsFrozen) {
  EXPECT_EQ(IdHash("\1a"), 0x0a101f81);
  EXPECT_EQ(IdHash("\1a\2\0\0\0hi"s), 0x0a101f81);
  std::string id;
  AppendId("000102030405060708090a0b0c0d0e0f", id);
  EXPECT_EQ(IdHash(id), 0x4cb5d408);
}

TEST(RecordTest, ShardsCoverTheHashesWithNoGap) {
  for (const uint32_t count : {1, 2, 3, 64, 1000}) {
    uint64_t next = 0;
    for (journal::Shard shard{0, count}; shard.index < count; ++shard.index) {
      EXPECT_EQ(shard.lowest_hash(), next);
      EXPECT_TRUE(shard.Holds(shard.lowest_hash()) && shard.Holds(shard.highest_hash()));
      next = uint64_t{shard.highest_hash()} + 1;
    }
    EXPECT_EQ(next, uint64_t{1} << 32);
  }
}

}  // namespace
}  // namespace engram::record
