// Pipes, batches and cues.

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <string>
#include <vector>

#include "files/reader.h"
#include "sample.h"

namespace engram::files {
namespace {

class Pipe : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(pipe(ends_.data()), 0); }
  void TearDown() override {
    Close();
    close(ends_[0]);
  }

  std::unique_ptr<Reader> Open(const ReadOptions& options = {}) {
    return Reader::Open("/dev/fd/" + std::to_string(ends_[0]), {.key_bits = 16}, Purpose::kStore,
                        options)
        .value();
  }
  void Write(std::string_view bytes) {
    ASSERT_EQ(write(ends_[1], bytes.data(), bytes.size()), static_cast<ssize_t>(bytes.size()));
  }
  void Close() { close(std::exchange(ends_[1], -1)); }

  // Writes one byte at a time, and reads whenever the reader is ready.
  std::vector<Item> Trickle(std::string_view bytes) {
    const std::unique_ptr<Reader> reader = Open();
    std::vector<Item> items;
    for (const char& byte : bytes) {
      Write({&byte, 1});
      if (!reader->Ready()) continue;
      EXPECT_EQ(reader->Read(10, &batch), absl::OkStatus());
      items.insert(items.end(), batch.begin(), batch.end());
    }
    return items;
  }

  std::vector<Item> batch;

 private:
  std::array<int, 2> ends_{};
};

Pattern Hex(std::string_view text) { return ParsePattern(text, 16).value(); }

TEST_F(Pipe, GivesEachRowAsSoonAsItIsWhole) {
  const std::unique_ptr<Reader> reader = Open();
  EXPECT_FALSE(reader->rereadable());
  EXPECT_FALSE(reader->Ready());
  Write("00ff\n\nab");
  ASSERT_TRUE(reader->Read(10, &batch).ok());
  EXPECT_EQ(batch, (std::vector<Item>{{.key = Hex("00ff")}}));
  EXPECT_FALSE(reader->Ready());
  Write("12\n");
  EXPECT_TRUE(reader->Ready());
  Close();
  ASSERT_TRUE(reader->Read(10, &batch).ok());
  EXPECT_EQ(batch, (std::vector<Item>{{.key = Hex("ab12")}}));
  ASSERT_TRUE(reader->Read(10, &batch).ok());
  EXPECT_TRUE(batch.empty());
}

TEST_F(Pipe, ReadsATableInAnyPieces) {
  EXPECT_EQ(Trickle("\xef\xbb\xbfTitle\r\nkey,payload\r\n00ff,\"a\r\nb\"\r\nab12,c\r\n"),
            (std::vector<Item>{{.key = Hex("00ff"), .payload = "a\r\nb"},
                               {.key = Hex("ab12"), .payload = "c"}}));
}

TEST_F(Pipe, ReadsJsonInAnyPieces) {
  EXPECT_EQ(Trickle("\xef\xbb\xbf\n{\"key\":\"00ff\"}\n"),
            (std::vector<Item>{{.key = Hex("00ff")}}));
}

TEST_F(Pipe, ReadsAJsonListInAnyPieces) {
  EXPECT_EQ(Trickle(R"([{"key":"00ff","payload":"\\\"],"}, "ab12"])"),
            (std::vector<Item>{{.key = Hex("00ff"), .payload = R"(\"],)"}, {"1", Hex("ab12")}}));
}

TEST_F(Pipe, ReadsIndentedJsonInAnyPieces) {
  EXPECT_EQ(Trickle("{\n  \"key\": \"00ff\"\n}\n{\n  \"key\": \"ab12\"\n}\n"),
            (std::vector<Item>{{.key = Hex("00ff")}, {.key = Hex("ab12")}}));
}

TEST_F(Pipe, ReadsUtf16InAnyPieces) {
  const std::u16string text = u"\ufeffid,key\r\n😀,00ff\r\nb,ab12\r\n";
  EXPECT_EQ(Trickle({reinterpret_cast<const char*>(text.data()), 2 * text.size()}),
            (std::vector<Item>{{"😀", Hex("00ff")}, {"b", Hex("ab12")}}));
}

TEST_F(Pipe, ReadsGzipInAnyPieces) {
  using namespace std::string_view_literals;
  // A header, and then a block of 5 bytes that are stored as they are.
  EXPECT_EQ(Trickle("\x1f\x8b\x08\0\0\0\0\0\0\x03"
                    "\0\x05\0\xfa\xff"
                    "00ff\n"sv),
            (std::vector<Item>{{.key = Hex("00ff")}}));
}

TEST_F(Pipe, DeliversTheRowsBeforeABadOne) {
  Write("id,key\na,00ff\nb,ab12\na,0000\nc,1111\n");
  const std::unique_ptr<Reader> reader = Open();
  ASSERT_TRUE(reader->Read(10, &batch).ok());
  EXPECT_EQ(batch.size(), 2);
  EXPECT_NE(reader->Read(10, &batch).message().find("line 4, column 1 (id)"), std::string::npos);
  EXPECT_TRUE(batch.empty());
}

TEST_F(Pipe, RefusesABadFirstPatternAtOnce) {
  Write("00f\n");
  const std::unique_ptr<Reader> reader = Open();
  ASSERT_TRUE(reader->Ready());
  EXPECT_TRUE(absl::IsInvalidArgument(reader->Read(10, &batch)));
}

TEST_F(Pipe, StopsWaitingWhenToldTo) {
  const std::atomic<bool> stop = true;
  EXPECT_TRUE(absl::IsCancelled(Open({.stop = &stop})->Read(10, &batch)));
}

TEST(Batches, CoverALongFileOnceAndReportProgress) {
  constexpr uint32_t kRows = 100000;
  std::string bytes;
  for (uint32_t i = 0; i < kRows; ++i) bytes += std::to_string(i) + (i % 3 == 0 ? "\r\n" : "\n");
  const Sample file("numbers", bytes);
  const auto reader =
      Reader::Open(file.path(), {.key_bits = 20}, Purpose::kStore, {.notation = Notation::kInt})
          .value();
  Progress last;
  EXPECT_EQ(reader->Check([&](Progress progress) { last = progress; }).value(), kRows);
  EXPECT_EQ(last.bytes, bytes.size());
  EXPECT_EQ(last.total_bytes, bytes.size());
  uint32_t next = 0;
  for (std::vector<Item> batch; reader->Read(777, &batch).ok() && !batch.empty();) {
    ASSERT_LE(batch.size(), 777);
    for (const Item& item : batch)
      ASSERT_EQ(FormatPattern(item.key, Notation::kInt), std::to_string(next++));
  }
  EXPECT_EQ(next, kRows);
}

TEST(Cues, CarryTheirLabelAndNotation) {
  const Sample file("cues.csv", "id,key,value\na,0f,1\nb,0xf,\n,0000111?,0\n");
  const auto reader =
      Reader::Open(file.path(), {.key_bits = 8, .value_bits = 1}, Purpose::kRecall).value();
  std::vector<LabelledCue> cues;
  ASSERT_TRUE(reader->Read(10, &cues).ok());
  ASSERT_EQ(cues.size(), 3);
  EXPECT_EQ(cues[0].label, "a");
  EXPECT_TRUE(cues[0].cue.value.empty());
  EXPECT_EQ(cues[0].notation, Notation::kHex);
  EXPECT_EQ(cues[1].notation, Notation::kPrefixedHex);
  EXPECT_EQ(cues[2].notation, Notation::kBits);
  EXPECT_EQ(cues[2].cue.key.ToString(), "0000111?");
}

}  // namespace
}  // namespace engram::files
