#ifndef ENGRAM_CLI_FILES_SOURCES_JSON_PARSER_H_
#define ENGRAM_CLI_FILES_SOURCES_JSON_PARSER_H_

#include <algorithm>
#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/ascii.h"

namespace engram::files {

// A member of an object, or an element of an array.
struct JsonValue {
  std::string_view name;  // empty in an array
  std::string_view raw;   // exactly as it was written
  std::string_view text;  // what a string holds; of anything else, the same as `raw`

  bool is_string() const { return raw.front() == '"'; }
  bool is_array() const { return raw.front() == '['; }
  bool is_object() const { return raw.front() == '{'; }
  bool is_null() const { return raw.front() == 'n'; }
  bool is_integer() const {
    return std::all_of(raw.begin(), raw.end(),
                       [](char c) { return c == '-' || absl::ascii_isdigit(c); });
  }
};

// Parses JSON with simdjson, but leaves numbers as text, so that none is rounded or too long.
class JsonParser {
 public:
  using Visitor = absl::FunctionRef<absl::Status(const JsonValue&)>;

  JsonParser();
  ~JsonParser();

  // Calls `visit` for each value directly inside an object or array, until it gives an error. The
  // views last until this parser's next call. `brackets`, if given, are the two that `json` lacks.
  // Text that is not JSON gives DataLoss.
  absl::Status ForEach(std::string_view json, Visitor visit, std::string_view brackets = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_SOURCES_JSON_PARSER_H_
