// The fixture of the tests that write a text file and read it.

#ifndef ENGRAM_TESTS_FILES_TEXT_H_
#define ENGRAM_TESTS_FILES_TEXT_H_

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "files/reader.h"
#include "sample.h"

namespace engram::files {

class Text : public testing::Test {
 protected:
  absl::StatusOr<std::vector<Item>> Items(const std::string& bytes) {
    const Sample file(name, bytes);
    notes.clear();
    options.note = [&](const std::string& note) { notes += note; };
    const auto reader = Reader::Open(file.path(), spec, purpose, options);
    if (!reader.ok()) return reader.status();
    const absl::StatusOr<uint64_t> count = (*reader)->Check();
    if (!count.ok()) return count.status();
    std::vector<Item> items;
    EXPECT_TRUE((*reader)->Read(*count + 1, &items).ok());
    EXPECT_EQ(items.size(), *count);
    return items;
  }

  // Such as "a=ff>01(text)#t b=00".
  static std::string Describe(const std::vector<Item>& items) {
    std::string text;
    for (const Item& item : items) {
      if (!text.empty()) text += ' ';
      if (!item.id.empty()) text.append(item.id) += '=';
      text += FormatPattern(item.key, item.key.width() < 8 ? Notation::kBits : Notation::kHex);
      if (!item.value.empty()) text.append(">") += item.value.ToString();
      if (!item.payload.empty()) text.append("(").append(item.payload) += ')';
      for (const std::string& tag : item.tags) text.append("#") += tag;
    }
    return text;
  }

  void Gives(const std::string& bytes, const std::string& expected) {
    const auto items = Items(bytes);
    EXPECT_EQ(items.ok() ? Describe(*items) : items.status().ToString(), expected) << bytes;
  }

  void Refuses(const std::string& bytes, std::initializer_list<std::string_view> words) {
    const auto items = Items(bytes);
    ASSERT_FALSE(items.ok()) << bytes.substr(0, 200) << "\ngave " << Describe(*items);
    EXPECT_TRUE(absl::IsInvalidArgument(items.status())) << items.status();
    for (const std::string_view word : words) {
      EXPECT_NE(items.status().ToString().find(word), std::string::npos)
          << items.status() << "\nlacks " << word;
    }
  }

  std::string name = "data.txt";
  MemorySpec spec{.key_bits = 16};
  Purpose purpose = Purpose::kStore;
  ReadOptions options;
  std::string notes;
};

}  // namespace engram::files

#endif  // ENGRAM_TESTS_FILES_TEXT_H_
