// Finds the rows of a JSON file and cuts them out one at a time, so that a file of any size
// streams.

#ifndef ENGRAM_CLI_FILES_SOURCES_JSON_ROWS_H_
#define ENGRAM_CLI_FILES_SOURCES_JSON_ROWS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "files/io/input.h"
#include "files/sources/columns.h"
#include "files/sources/source.h"

namespace engram::files {

// The name of each field in the rows of one file.
class JsonNames {
 public:
  explicit JsonNames(const ReadContext& context);

  // It is empty if the field has none.
  std::string_view operator[](Field field) const { return names_[field]; }
  // Has bit `field` set for each field with that name, in any case.
  uint32_t FieldsOf(std::string_view name) const {
    uint32_t fields = 0;
    for (const Field field : kFields) {
      if (name.size() != names_[field].size() || name.empty()) continue;
      if (name == names_[field] || IsNamed(name, names_[field])) fields |= 1 << field;
    }
    return fields;
  }
  bool Names(std::string_view name, Field field) const {
    return (FieldsOf(name) >> field & 1) != 0;
  }

 private:
  PerField<std::string_view> names_;
};

// Looks for the end of a piece of JSON, and checks nothing. It can go on when there is more text.
class JsonCutter {
 public:
  // The piece ends at the bracket that closes what it is in, or at `stop`, if that is not 0.
  explicit JsonCutter(size_t start = 0, char stop = 0) : at_(start), stop_(stop) {}

  // The offset of the character that ends it, or text.size() if there is none yet.
  size_t Find(std::string_view text);

 private:
  size_t at_;
  char stop_;
  size_t depth_ = 0;
  bool in_string_ = false;
};

class JsonRows {
 public:
  enum class Layout : uint8_t {
    kLines,    // an object a line
    kObjects,  // objects one after another, as jq prints them
    kList,     // the elements of an array
    kMap,      // the members of an object, each as `"name": value`
  };

  // If `one_document` is false, a lone object is a row, and never a map or a wrapper of the rows.
  JsonRows(Input* input, const ReadContext* context, bool one_document);

  // Gives the text of the next row, or End(), or NotYet() and can be called again.
  absl::Status Next(std::string_view* row);

  // These hold once Next has given a row.
  Layout layout() const { return layout_.value_or(Layout::kLines); }
  bool in_key_member() const { return in_key_member_; }  // the rows are under the key's name
  const std::vector<std::string>& left_out() const { return left_out_; }  // a wrapper's members

  // Counts lines, or else rows, from 1.
  uint64_t position() const { return layout() == Layout::kLines ? input_->line_number() : count_; }
  std::string Place(uint64_t position) const;

 private:
  struct Member {
    std::string name;
    std::string_view value;  // only its start, if the text ends inside it
  };
  template <typename Visit>
  static void ForEachMember(std::string_view inside, const Visit& visit);

  absl::Status Begin();
  absl::Status BeginObject(std::string_view bytes, size_t start, size_t end);
  void Enter(std::string_view bytes, size_t bracket);
  absl::Status LeaveOut(std::string_view members);
  absl::Status NextEntry(std::string_view* row);
  absl::Status NextObject(std::string_view* row);
  absl::Status Finish();

  absl::StatusOr<size_t> FindText(std::string_view* bytes);
  absl::StatusOr<size_t> Cut(std::string_view* bytes);
  absl::Status CheckCut(std::string_view bytes, size_t end) const;
  bool HoldsRows(std::string_view value) const;

  Input* input_;
  const ReadContext* context_;
  JsonNames names_;
  bool one_document_;

  std::optional<Layout> layout_;
  std::optional<JsonCutter> cutter_;  // of the piece whose end has not come yet
  uint64_t count_ = 0;
  bool closed_ = false;   // the list or map has ended
  bool wrapped_ = false;  // in an object, which has not ended
  bool in_key_member_ = false;
  std::vector<std::string> left_out_;
};

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_SOURCES_JSON_ROWS_H_
