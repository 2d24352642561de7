#ifndef ENGRAM_CLI_OUTPUT_JSON_H_
#define ENGRAM_CLI_OUTPUT_JSON_H_

#include <charconv>
#include <concepts>
#include <string>
#include <string_view>
#include <utility>

#include "engram/notation.h"
#include "files/io/json_writer.h"
#include "output/text.h"

namespace engram::cli {

// A field's name with all that surrounds it, `,"name":"`, so that it takes one append.
class FieldName {
 public:
  consteval FieldName(const char* name) {  // NOLINT(google-explicit-constructor): a literal
    for (const std::string_view part : {",\"", name, "\":\""}) {
      for (const char c : part) text_[size_++] = c;
    }
  }

  void AppendTo(std::string& out, bool comma, bool quote) const {
    out.append(text_ + !comma, size_ - !comma - !quote);
  }

 private:
  char text_[24] = {};
  size_t size_ = 0;
};

// Appends one JSON object to a buffer, field by field, and closes it when it goes out of scope.
class JsonObject {
 public:
  // `closing` lets an object end its line.
  explicit JsonObject(std::string& out, std::string_view closing = "}")
      : out_(out), closing_(closing) {
    out_ += '{';
  }
  JsonObject(const JsonObject&) = delete;
  ~JsonObject() { out_ += closing_; }

  // For the program's own words, which need no escaping.
  JsonObject& Word(const FieldName& name, std::string_view word) {
    Field(name, /*quote=*/true).append(word) += '"';
    return *this;
  }
  JsonObject& Text(const FieldName& name, std::string_view text) {
    files::AppendJsonString(text, &Field(name));
    return *this;
  }
  JsonObject& Bool(const FieldName& name, bool value) {
    Field(name) += value ? "true" : "false";
    return *this;
  }
  JsonObject& Number(const FieldName& name, std::unsigned_integral auto number) {
    char digits[20];
    Field(name).append(digits, std::to_chars(digits, std::end(digits), number).ptr - digits);
    return *this;
  }
  JsonObject& Number(const FieldName& name, double number) {
    AppendNumber(number, &Field(name));
    return *this;
  }
  // An empty pattern is left out.
  JsonObject& Bits(const FieldName& name, const Pattern& pattern, Notation notation) {
    if (pattern.empty()) return *this;
    AppendPattern(pattern, notation, &Field(name, /*quote=*/true));
    out_ += '"';
    return *this;
  }
  // `append` writes one element.
  template <typename Elements, typename Append>
  JsonObject& Array(const FieldName& name, const Elements& elements, Append append) {
    Field(name) += '[';
    for (const auto& element : elements) {
      if (out_.back() != '[') out_ += ',';
      append(element);
    }
    out_ += ']';
    return *this;
  }

 private:
  // Starts a field, whose value the caller appends.
  std::string& Field(const FieldName& name, bool quote = false) {
    name.AppendTo(out_, /*comma=*/!std::exchange(first_, false), quote);
    return out_;
  }

  std::string& out_;
  const std::string_view closing_;
  bool first_ = true;
};

inline JsonObject JsonLine(std::string& out) { return JsonObject(out, "}\n"); }

}  // namespace engram::cli

#endif  // ENGRAM_CLI_OUTPUT_JSON_H_
