#ifndef ENGRAM_CLI_JSON_H_
#define ENGRAM_CLI_JSON_H_

#include <charconv>
#include <concepts>
#include <string>
#include <string_view>

#include "engram/notation.h"
#include "files/json_writer.h"
#include "text.h"

namespace engram::cli {

// Appends one JSON object to a buffer, field by field, and closes it when it goes out of scope.
// Names must need no escaping.
class JsonObject {
 public:
  // `closing` lets an object end its line.
  explicit JsonObject(std::string& out, std::string_view closing = "}")
      : out_(out), closing_(closing) {
    out_ += '{';
  }
  JsonObject(const JsonObject&) = delete;
  ~JsonObject() { out_ += closing_; }

  // Starts a field, whose value the caller appends.
  std::string& Field(std::string_view name) {
    if (!first_) out_ += ',';
    first_ = false;
    out_ += '"';
    out_ += name;
    out_ += '"';
    return out_ += ':';
  }

  JsonObject& Text(std::string_view name, std::string_view text) {
    files::AppendJsonString(text, &Field(name));
    return *this;
  }
  JsonObject& Bool(std::string_view name, bool value) {
    Field(name) += value ? "true" : "false";
    return *this;
  }
  JsonObject& Number(std::string_view name, std::unsigned_integral auto number) {
    char digits[20];
    Field(name).append(digits, std::to_chars(digits, std::end(digits), number).ptr - digits);
    return *this;
  }
  JsonObject& Number(std::string_view name, double number) {
    AppendNumber(number, &Field(name));
    return *this;
  }
  // An empty pattern is left out.
  JsonObject& Bits(std::string_view name, const Pattern& pattern, Notation notation) {
    if (pattern.empty()) return *this;
    AppendPattern(pattern, notation, &(Field(name) += '"'));
    out_ += '"';
    return *this;
  }
  // `append` writes one element.
  template <typename Elements, typename Append>
  JsonObject& Array(std::string_view name, const Elements& elements, Append append) {
    Field(name) += '[';
    for (const auto& element : elements) {
      if (out_.back() != '[') out_ += ',';
      append(element);
    }
    out_ += ']';
    return *this;
  }

 private:
  std::string& out_;
  const std::string_view closing_;
  bool first_ = true;
};

inline JsonObject JsonLine(std::string& out) { return JsonObject(out, "}\n"); }

}  // namespace engram::cli

#endif  // ENGRAM_CLI_JSON_H_
