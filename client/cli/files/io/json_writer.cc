#include "files/io/json_writer.h"

#include <simdjson.h>

#include <algorithm>
#include <cstdint>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"

namespace engram::files {
namespace {

// The first byte of U+0080 to U+00BF, among which are the C1 control characters.
constexpr uint8_t kLatinLead = 0xc2;

bool MayNeedEscape(uint8_t c) {
  return c < 0x20 || c == '"' || c == '\\' || c == 0x7f || c == kLatinLead;
}

void AppendField(std::string_view opening, const Pattern& pattern, Notation notation,
                 std::string* out) {
  *out += opening;
  AppendPattern(pattern, notation, out);
  *out += '"';
}

}  // namespace

bool IsUtf8(std::string_view text) {
  // Most ids and tags are short and ASCII, for which this is quicker than the call.
  constexpr size_t kShort = 256;
  uint8_t all = text.size() < kShort ? 0 : 0x80;
  for (const char c : text.substr(0, kShort)) all |= c;
  return all < 0x80 || simdjson::validate_utf8(text.data(), text.size());
}

void AppendJsonString(std::string_view text, std::string* out) {
  *out += '"';
  while (true) {
    const size_t plain = std::find_if(text.begin(), text.end(), MayNeedEscape) - text.begin();
    out->append(text.data(), plain);
    if (plain == text.size()) break;
    auto c = static_cast<uint8_t>(text[plain]);
    text.remove_prefix(plain + 1);
    if (c == kLatinLead) {
      if (text.empty() || static_cast<uint8_t>(text.front()) >= 0xa0) {
        *out += static_cast<char>(c);
        continue;
      }
      c = text.front();
      text.remove_prefix(1);
    }
    if (const size_t at = std::string_view("\"\\\n\r\t").find(c); at != std::string_view::npos) {
      *out += {'\\', "\"\\nrt"[at]};
    } else {
      absl::StrAppendFormat(out, "\\u%04x", c);
    }
  }
  *out += '"';
}

void AppendJsonPayloadAndTags(const Item& item, std::string* out) {
  if (!IsUtf8(item.payload)) {
    *out += ",\"payload_base64\":";
    AppendJsonString(absl::Base64Escape(item.payload), out);
  } else if (!item.payload.empty()) {
    *out += ",\"payload\":";
    AppendJsonString(item.payload, out);
  }
  for (size_t i = 0; i < item.tags.size(); ++i) {
    *out += i == 0 ? ",\"tags\":[" : ",";
    AppendJsonString(item.tags[i], out);
  }
  if (!item.tags.empty()) *out += ']';
}

void AppendJsonLine(const Item& item, Notation notation, std::string* out) {
  *out += "{\"id\":";
  AppendJsonString(item.id, out);
  AppendField(",\"key\":\"", item.key, notation, out);
  if (!item.value.empty()) AppendField(",\"value\":\"", item.value, notation, out);
  AppendJsonPayloadAndTags(item, out);
  *out += "}\n";
}

}  // namespace engram::files
