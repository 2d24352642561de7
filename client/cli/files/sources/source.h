// What the readers of the formats have in common.

#ifndef ENGRAM_CLI_FILES_SOURCES_SOURCE_H_
#define ENGRAM_CLI_FILES_SOURCES_SOURCE_H_

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engram/status.h"
#include "files/io/input.h"
#include "files/reader.h"
#include "files/sources/pattern_column.h"

namespace engram::files {

enum Field : uint8_t { kId, kKey, kValue, kPayload, kTags, kKnown };
inline constexpr std::array kFields = {kId, kKey, kValue, kPayload, kTags, kKnown};
template <typename T>
using PerField = std::array<T, kFields.size()>;
inline constexpr PerField<std::string_view> kFieldNames = {"id",      "key",  "value",
                                                           "payload", "tags", "known"};

// One file being read for one memory. It outlasts each pass over the file.
struct ReadContext {
  ReadContext(MemorySpec memory, Purpose read_for, ReadOptions read_options);

  // What the user chose for the field: a name, a number, or nothing.
  const std::string& column(Field field) const;
  // The first field that has a choice.
  std::optional<Field> chosen() const;
  // The name that marks the field when the user has chosen none. A mask has no such name.
  static std::string_view UsualName(Field field) {
    return field == kKnown ? "" : kFieldNames[field];
  }
  bool IsKey(std::string_view text) const {
    return ParsePattern(text, spec.key_bits, options.notation).ok();
  }
  void Note(const std::string& message) const;

  MemorySpec spec;
  Purpose purpose;
  ReadOptions options;
  PatternColumn keys;
  PatternColumn values;
  PatternColumn masks;
};

// Makes the bits of `*key` unknown where `mask` has a 0.
absl::Status ApplyMask(const Pattern& mask, Pattern* key);

// One pass over the rows of one format. Whether they suit the memory is checked elsewhere.
class Source {
 public:
  virtual ~Source() = default;

  // Sets every field of `*item`, or gives End(), or NotYet() and can be called again. The id is
  // UTF-8.
  virtual absl::Status Next(Item* item) = 0;

  // Where the last row was, and the words for it: "a.csv, line 3, column 2 (key)".
  virtual uint64_t position() const = 0;
  virtual std::string Place(uint64_t position, Field field) const = 0;

  // Of the last row, if it was not text: what to answer in, and its shape if it has one.
  virtual std::optional<Notation> notation() const { return std::nullopt; }
  virtual std::optional<Shape> shape() const { return std::nullopt; }

 protected:
  // The same status, with an error placed at a field of the last row.
  absl::Status Placed(Field field, absl::Status status) const {
    return status.ok() ? std::move(status) : At(Place(position(), field), status);
  }
};

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// Without the spaces, line ends, no-break spaces and byte-order marks around it.
inline std::string_view Trim(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  const auto space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && space(text.back())) text.remove_suffix(1);
  while (!text.empty() && space(text.front())) text.remove_prefix(1);
  if (text.empty() || ((text.front() | text.back()) & 0x80) == 0) return text;
  for (size_t size = 0; size != text.size() && !text.empty();) {
    size = text.size();
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    if (text.starts_with(kNoBreakSpace)) text.remove_prefix(kNoBreakSpace.size());
    if (text.ends_with(kNoBreakSpace)) text.remove_suffix(kNoBreakSpace.size());
    if (!text.empty() && space(text.back())) text.remove_suffix(1);
    if (!text.empty() && space(text.front())) text.remove_prefix(1);
  }
  return text;
}

// The arguments outlive the source.
std::unique_ptr<Source> NewTableSource(Input* input, ReadContext* context, Format format);
std::unique_ptr<Source> NewJsonSource(Input* input, ReadContext* context, Format format);
std::unique_ptr<Source> NewFpsSource(Input* input, ReadContext* context);
std::unique_ptr<Source> NewNpySource(Input* input, ReadContext* context);

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_SOURCES_SOURCE_H_
