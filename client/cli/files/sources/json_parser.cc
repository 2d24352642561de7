#include "files/sources/json_parser.h"

#include <simdjson.h>

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "files/io/input.h"

namespace engram::files {
namespace {

namespace ondemand = simdjson::ondemand;
using simdjson::error_code;

constexpr int kMaxDepth = 1000;

bool IsNumber(std::string_view text) {
  const auto take = [&](char one, char other) {
    const bool found = text.starts_with(one) || text.starts_with(other);
    if (found) text.remove_prefix(1);
    return found;
  };
  const auto take_digits = [&] {
    const size_t count =
        std::find_if_not(text.begin(), text.end(), absl::ascii_isdigit) - text.begin();
    text.remove_prefix(count);
    return count > 0;
  };
  take('-', '-');
  if (!take('0', '0') && !take_digits()) return false;
  if (take('.', '.') && !take_digits()) return false;
  if (!take('e', 'E')) return text.empty();
  take('+', '-');
  return take_digits() && text.empty();
}

// simdjson's On Demand parser checks only what it is asked for, so this asks for everything.
class Walk {
 public:
  Walk(ondemand::document* document, bool has_escapes)
      : document_(*document), has_escapes_(has_escapes) {}

  // `container` is the document or a value. `visit` returns false to stop.
  template <typename Container, typename Visit>
  error_code Inside(Container& container, bool is_object, const Visit& visit) {
    JsonValue read;
    if (is_object) {
      ondemand::object object;
      SIMDJSON_TRY(container.get_object().get(object));
      for (auto member : object) {
        ondemand::field field;
        SIMDJSON_TRY(std::move(member).get(field));
        SIMDJSON_TRY(ReadName(field, &read.name));
        SIMDJSON_TRY(Read(field.value(), &read));
        if (!visit(read)) break;
      }
      return simdjson::SUCCESS;
    }
    ondemand::array array;
    SIMDJSON_TRY(container.get_array().get(array));
    for (auto element : array) {
      SIMDJSON_TRY(element.error());
      ondemand::value value = element.value_unsafe();
      SIMDJSON_TRY(Read(value, &read));
      if (!visit(read)) break;
    }
    return simdjson::SUCCESS;
  }

 private:
  static error_code ReadName(ondemand::field& field, std::string_view* name) {
    const char* const begin = field.key().raw();
    const char* end = begin;
    while (*end != '"' && *end != '\\') ++end;
    *name = {begin, end};
    return *end == '"' ? simdjson::SUCCESS : field.unescaped_key().get(*name);
  }

  [[gnu::always_inline]] error_code Read(ondemand::value& value, JsonValue* read) {
    const std::string_view token = Trimmed(value.raw_json_token());
    read->raw = read->text = token;
    if (token.starts_with('"')) {
      if (has_escapes_ && token.find('\\') != std::string_view::npos) {
        return value.get_string().get(read->text);
      }
      read->text = {token.data() + 1, token.size() - 2};
      return value.get_raw_json_string().error();
    }
    if (token.starts_with('{') || token.starts_with('[')) return ReadNested(value, read);
    const bool valid = IsNumber(token) || token == "true" || token == "false" || token == "null";
    return valid ? simdjson::SUCCESS : simdjson::INCORRECT_TYPE;
  }

  // `*read` holds the opening bracket, and is extended to the closing one.
  error_code ReadNested(ondemand::value& value, JsonValue* read) {
    if (++depth_ > kMaxDepth) return simdjson::DEPTH_ERROR;
    SIMDJSON_TRY(Inside(value, read->is_object(), [](const JsonValue& /*value*/) { return true; }));
    --depth_;
    const char* next = nullptr;
    if (document_.current_location().get(next) != simdjson::SUCCESS) return simdjson::TAPE_ERROR;
    read->raw = read->text = Trimmed({read->raw.data(), next});
    return simdjson::SUCCESS;
  }

  // simdjson's tokens run on to the next one.
  static std::string_view Trimmed(std::string_view token) {
    const auto space = [](char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; };
    while (!token.empty() && space(token.back())) token.remove_suffix(1);
    return token;
  }

  ondemand::document& document_;
  const bool has_escapes_;
  int depth_ = 0;
};

}  // namespace

struct JsonParser::State {
  ondemand::parser parser;
  std::string padded;  // simdjson reads past the end of its text
};

JsonParser::JsonParser() : state_(std::make_unique<State>()) {}
JsonParser::~JsonParser() = default;

absl::Status JsonParser::ForEach(std::string_view json, Visitor visit, std::string_view brackets) {
  std::string& padded = state_->padded;
  const size_t size = json.size() + brackets.size();
  if (padded.size() < size + simdjson::SIMDJSON_PADDING) {
    padded.resize(size + simdjson::SIMDJSON_PADDING);
  }
  json.copy(&padded[brackets.empty() ? 0 : 1], json.size());
  if (!brackets.empty()) {
    padded[0] = brackets[0];
    padded[size - 1] = brackets[1];
  }
  padded[size] = ' ';

  ondemand::document document;
  absl::Status status;
  error_code error = state_->parser.iterate(padded.data(), size, padded.size()).get(document);
  if (error == simdjson::SUCCESS) {
    error = Walk(&document, json.find('\\') != std::string_view::npos)
                .Inside(document, padded[0] == '{', [&](const JsonValue& value) {
                  status = visit(value);
                  return status.ok();
                });
  }
  switch (error) {
    case simdjson::SUCCESS:
      if (!status.ok() || document.current_location().error() != simdjson::SUCCESS) return status;
      return absl::DataLossError("more follows its closing bracket");
    case simdjson::UTF8_ERROR:
      return absl::DataLossError(absl::StrCat("it ", NotUtf8().message()));
    case simdjson::INCORRECT_TYPE:
      return absl::DataLossError("a value is missing, or is a word that JSON lacks, such as NaN");
    default:
      return absl::DataLossError(simdjson::error_message(error));
  }
}

}  // namespace engram::files
