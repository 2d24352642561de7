// Backup files whose checksums are right, but whose items no Store could have made.

#include <gtest/gtest.h>

#include <array>
#include <string>
#include <vector>

#include "engine/restore.h"
#include "engram/limits.h"
#include "files/sample.h"

namespace engram::backup {
namespace {

struct RawItem {
  std::string id = "a";
  std::vector<std::string> tags;
  std::string payload;
  std::array<uint64_t, 2> key_and_known = {0b000101, 0b001111};
  std::vector<record::Part> parts;
};

std::string VerdictOn(const std::vector<RawItem>& items) {
  const MemorySpec spec{.name = "m", .key_bits = 6, .unknown = Unknown::kWildcard};
  std::string bytes;
  Writer writer(bytes);
  writer.AddMemory(spec);
  for (const RawItem& item : items) {
    std::string details = static_cast<char>(item.id.size()) + item.id;
    record::AppendParts(item.parts, details);
    record::AppendExtras({.payload = "." + item.payload}, details);
    for (const std::string& tag : item.tags) details += static_cast<char>(tag.size()) + tag;
    writer.AddItem(bits::Layout::Of(spec), {item.key_and_known.data(), record::Details(details)});
  }
  writer.Finish();
  const absl::Status status = Verify(files::Sample("backup", bytes).path()).status();
  if (status.ok()) return "accepted";
  EXPECT_TRUE(absl::IsDataLoss(status)) << status;
  const std::string message(status.message());
  const std::string_view opening = "is malformed: ";
  return message.substr(message.find(opening) + opening.size());
}

TEST(VerifyTest, AcceptsWhatStoreWrites) {
  EXPECT_EQ(VerdictOn({{.id = "\xc3\xa9", .tags = {"a", "b"}, .payload = "\xff"}, {}}), "accepted");
}

TEST(VerifyTest, RefusesWhatNoClientCouldRead) {
  EXPECT_EQ(VerdictOn({{.id = "\xff"}}), R"(id: "\xff" is not UTF-8)");
  EXPECT_EQ(VerdictOn({{.tags = {"\xff"}}}), R"(tags[0]: "\xff" is not UTF-8)");
}

TEST(VerifyTest, RefusesWhatStoreRefuses) {
  EXPECT_EQ(VerdictOn({{}, {.payload = "other"}}), "two items have the id \"a\"");
  EXPECT_TRUE(VerdictOn({{.tags = {""}}}).starts_with("tags[0]: "));
  EXPECT_TRUE(VerdictOn({{.payload = std::string(kMaxPayloadBytes, 'x')}}).starts_with("payload"));
}

TEST(VerifyTest, RefusesAPartThatItWouldLose) {
  EXPECT_EQ(VerdictOn({{.parts = {{record::PartKind{99}, "new"}}}}),
            "stored item 0 has a part of kind 99, which this engramd cannot use; run a newer one");
}

TEST(VerifyTest, RefusesAnotherSpellingOfAnItem) {
  for (const RawItem& item : std::vector<RawItem>{{.id = std::string(kHashIdBytes, 'a')},
                                                  {.tags = {"b", "a"}},
                                                  {.tags = {"a", "a"}},
                                                  {.key_and_known = {0b1000000, 0b111111}},
                                                  {.key_and_known = {0b100000, 0b011111}}}) {
    EXPECT_EQ(VerdictOn({item}), "a record is not in canonical form");
  }
}

}  // namespace
}  // namespace engram::backup
