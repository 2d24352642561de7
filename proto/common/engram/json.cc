#include "engram/json.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "engram/utf8.h"

namespace engram {
namespace {

// The first byte of U+0080 to U+00BF, among which are the C1 control characters.
constexpr uint8_t kLatinLead = 0xc2;

bool MayNeedEscape(uint8_t c) {
  return c < 0x20 || c == '"' || c == '\\' || c == 0x7f || c == kLatinLead;
}

// All of an item but its id. A payload that is not UTF-8 is written as "payload_base64".
void AddContent(const Item& item, Notation notation, JsonObject& json) {
  json.Bits("key", item.key, notation).Bits("value", item.value, notation);
  if (!IsUtf8(item.payload)) {
    json.Word("payload_base64", absl::Base64Escape(item.payload));
  } else if (!item.payload.empty()) {
    json.Text("payload", item.payload);
  }
  if (item.tags.empty()) return;
  json.Array("tags", item.tags,
             [&](const std::string& tag) { AppendJsonString(tag, &json.out()); });
}

// For a match or a pair.
void AddCloseness(const auto& close, JsonObject& json) {
  json.Number("distance", close.distance);
  if (close.score) json.Number("score", *close.score);
  if (close.shift) json.Number("shift", static_cast<double>(*close.shift));
}

}  // namespace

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

void AppendNumber(double number, std::string* out) {
  char digits[32];
  const bool whole = std::abs(number) < 1e15 && number == std::trunc(number);
  const auto written = whole ? std::to_chars(digits, std::end(digits), static_cast<int64_t>(number))
                             : std::to_chars(digits, std::end(digits), number);
  out->append(digits, written.ptr - digits);
}

void AddMembers(const Item& item, Notation notation, JsonObject& json) {
  AddContent(item, notation, json.Text("id", item.id));
}

void AddMembers(const Result& result, Notation notation, JsonObject& json) {
  std::string& out = json.out();
  json.Word("verdict", Name(result.verdict)).Bits("output", result.output, notation);
  json.Bits("key", result.key, notation).Bits("value", result.value, notation);
  json.Array("matches", result.matches, [&](const Match& match) {
    JsonObject entry(out);
    AddCloseness(match, entry.Text("id", match.item.id));
    if (match.variant) entry.Number("variant", *match.variant);
    AddContent(match.item, notation, entry);
  });
  if (result.stop) json.Number("steps", result.steps).Word("stop", Name(*result.stop));
  if (!result.trace.empty()) {
    json.Array("trace", result.trace, [&](const Step& step) {
      JsonObject(out)
          .Word("layer", Name(step.layer))
          .Array("net_inputs", step.net_inputs, [&](double input) { AppendNumber(input, &out); })
          .Bits("state", step.state, notation)
          .Number("energy", step.energy);
    });
  }
}

void AddMembers(const Pair& pair, JsonObject& json) {
  AddCloseness(pair, json.Text("a", pair.a).Text("b", pair.b));
}

void AddMembers(const Group& group, JsonObject& json) {
  json.Array("ids", group.ids, [&](const std::string& id) { AppendJsonString(id, &json.out()); });
}

void AddMembers(const Receipt& receipt, JsonObject& json) {
  json.Text("id", receipt.id).Word("fate", Name(receipt.fate));
  if (receipt.fate == Fate::kSkipped) json.Text("blocking_id", receipt.blocking_id);
}

void AddMembers(const MemoryInfo& info, JsonObject& json) {
  const MemorySpec& spec = info.spec;
  json.Text("name", spec.name).Word("model", Name(spec.model));
  json.Number("key_bits", spec.key_bits).Number("value_bits", spec.value_bits);
  json.Number("items", info.items);
  if (spec.radius) json.Number("radius", *spec.radius);
  if (spec.coding) json.Word("coding", Name(*spec.coding));
  if (spec.unknown) json.Word("unknown", Name(*spec.unknown));
  if (spec.measure) json.Word("measure", Name(*spec.measure));
  if (spec.threshold) json.Number("threshold", *spec.threshold);
  if (spec.prefer) json.Word("prefer", Name(*spec.prefer));
  if (spec.shifts) json.Number("shifts", *spec.shifts);
  if (spec.ring) json.Number("ring", *spec.ring);
  if (spec.step) json.Number("step", *spec.step);
  json.Number("revision", info.revision).Number("ram_bytes", info.ram_bytes);
  if (info.unloaded) json.Bool("unloaded", true);
  if (!info.load) return;
  json.Number("load", info.load->load).Number("capacity", info.load->capacity);
  if (info.load->sampled == 0) return;
  json.Number("sampled", info.load->sampled).Number("recalled", info.load->recalled);
  if (info.load->mended) json.Number("mended", *info.load->mended);
}

}  // namespace engram
