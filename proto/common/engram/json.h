// The one JSON form of items, results, receipts and memories, and the writer beneath it. Not part
// of the public interface.

#ifndef ENGRAM_JSON_H_
#define ENGRAM_JSON_H_

#include <charconv>
#include <concepts>
#include <string>
#include <string_view>
#include <utility>

#include "engram/notation.h"
#include "engram/types.h"

namespace engram {

// Appends `text`, which must be UTF-8, in quotes. No control character is left for a terminal.
void AppendJsonString(std::string_view text, std::string* out);
// In the fewest digits that read back the same, and never "-0".
void AppendNumber(double number, std::string* out);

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
    AppendJsonString(text, &Field(name));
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
  // `append` writes one element to out().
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

  std::string& out() { return out_; }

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

// Each adds the members of a value to an object, so that the caller can add others.
void AddMembers(const Item& item, Notation notation, JsonObject& json);
void AddMembers(const Result& result, Notation notation, JsonObject& json);  // but its revision
void AddMembers(const Pair& pair, JsonObject& json);
void AddMembers(const Group& group, JsonObject& json);
void AddMembers(const Receipt& receipt, JsonObject& json);
void AddMembers(const MemoryInfo& info, JsonObject& json);

// Appends an item as a line, which the file readers read back as the same item.
inline void AppendJsonLine(const Item& item, Notation notation, std::string* out) {
  JsonObject json = JsonLine(*out);
  AddMembers(item, notation, json);
}

}  // namespace engram

#endif  // ENGRAM_JSON_H_
