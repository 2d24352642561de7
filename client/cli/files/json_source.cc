// JSON Lines: one object a line.

#include <simdjson.h>

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engram/status.h"
#include "files/columns.h"
#include "files/source.h"

namespace engram::files {
namespace {

using Json = simdjson::dom::element;

constexpr std::string_view kBase64Payload = "payload_base64";

absl::Status Expected(std::string_view what, Json found) {
  return Invalid("expected %s, but found %s", what, Quoted(simdjson::minify(found)));
}

bool IsInteger(Json json) { return json.is_int64() || json.is_uint64(); }

// An id or a tag.
absl::Status ReadLabel(Json json, std::string* label) {
  if (json.is_string()) {
    label->assign(json.get_string().value_unsafe());
  } else if (IsInteger(json)) {
    *label = simdjson::minify(json);
  } else {
    return Expected("a string or an integer", json);
  }
  return absl::OkStatus();
}

absl::Status ReadTags(Json json, std::vector<std::string>* tags) {
  simdjson::dom::array array;
  if (json.get(array) != simdjson::SUCCESS) return ReadLabel(json, &tags->emplace_back());
  for (const Json tag : array) ENGRAM_RETURN_IF_ERROR(ReadLabel(tag, &tags->emplace_back()));
  return absl::OkStatus();
}

absl::Status ReadPayload(Json json, bool base64, std::string* payload) {
  std::string_view text;
  const bool is_text = json.get(text) == simdjson::SUCCESS;
  if (base64) {
    if (is_text && absl::Base64Unescape({text.data(), text.size()}, payload)) return {};
    return Expected("base64", json);
  }
  if (is_text) {
    payload->assign(text);
  } else {
    *payload = simdjson::minify(json);
  }
  return absl::OkStatus();
}

class JsonSource final : public Source {
 public:
  JsonSource(Input* input, Job* job) : input_(*input), job_(*job) {
    for (const Field field : kFields) {
      const std::string_view usual = kFieldNames[field];
      const bool taken = std::any_of(kFields.begin(), kFields.end(), [&](Field other) {
        return IsNamed(job_.column(other), usual);
      });
      if (!taken) names_[field] = usual;
      if (job_.column(field).empty()) continue;
      names_[field] = job_.column(field);
      unmet_.push_back(field);
    }
  }

  absl::Status Next(Item* item) override {
    simdjson::dom::object object;
    ENGRAM_RETURN_IF_ERROR(ReadObject(&object));
    if (!unmet_.empty()) ENGRAM_RETURN_IF_ERROR(FindChosenFields(&object));
    item->id.clear();
    item->payload.clear();
    item->tags.clear();
    PerField<bool> seen{};
    for (const auto [name, json] : object) {
      if (!json.is_null()) ENGRAM_RETURN_IF_ERROR(ReadMember(name, json, &seen, item));
    }
    if (!seen[kKey]) item->key = Pattern();
    if (!seen[kValue] && !item->value.empty()) item->value = Pattern();
    return absl::OkStatus();
  }

  uint64_t position() const override { return input_.line_number(); }

  std::string Place(uint64_t line, Field field) const override {
    return absl::StrFormat("%s, line %d, field %s", input_.name(), line,
                           Quoted(names_[field].empty() ? kFieldNames[field] : names_[field]));
  }

 private:
  absl::Status ReadObject(simdjson::dom::object* object) {
    std::string_view line;
    do {
      ENGRAM_RETURN_IF_ERROR(input_.ReadLine(&line));
      line = Trim(line);
    } while (line.empty());
    if (const auto error = parser_.parse(line.data(), line.size()).get(*object)) {
      return Invalid("%s, line %d: expected a JSON object, but found %s: %s", input_.name(),
                     position(), Quoted(line),
                     line.starts_with('{') && line.ends_with('}')
                         ? simdjson::error_message(error)
                         : "write one whole object on each line and nothing else, as `jq -c` does");
    }
    return absl::OkStatus();
  }

  bool Names(std::string_view name, Field field) const {
    return name.size() == names_[field].size() && !name.empty() &&
           (name == names_[field] || IsNamed(name, names_[field]));
  }

  // Refuses a chosen name that no row has, before any row is given out. `*object` is the first row,
  // before and after. A pipe cannot be searched, so there the first row must have every name.
  absl::Status FindChosenFields(simdjson::dom::object* object) {
    for (bool first = true;; first = false) {
      for (const auto member : *object) {
        std::erase_if(unmet_, [&](Field field) { return Names(member.key, field); });
      }
      if (unmet_.empty()) {
        if (first) return absl::OkStatus();
        ENGRAM_RETURN_IF_ERROR(input_.Rewind());
        return ReadObject(object);
      }
      const absl::Status status = input_.size() ? ReadObject(object) : End();
      if (absl::IsOutOfRange(status)) break;
      ENGRAM_RETURN_IF_ERROR(status);
    }
    const Field field = unmet_.front();
    return Invalid("%s: %s field %s, which --%s-column asks for%s", input_.name(),
                   input_.size() ? "no row has the" : "the first row has no", Quoted(names_[field]),
                   kFieldNames[field],
                   input_.size() ? "" : " (in a pipe it must, if only as null)");
  }

  absl::Status ReadMember(std::string_view name, Json json, PerField<bool>* seen, Item* item) {
    const bool base64 = name == kBase64Payload && job_.column(kPayload).empty();
    bool read = false;
    for (const Field field : kFields) {
      if (!Names(name, field) && !(base64 && field == kPayload)) continue;
      if (field == kValue && job_.purpose == Purpose::kRecall) continue;
      if (std::exchange((*seen)[field], true)) return Placed(field, Invalid("is given twice"));
      ENGRAM_RETURN_IF_ERROR(Placed(field, ReadField(field, json, base64, item)));
      read = true;
    }
    if (!read && job_.purpose == Purpose::kStore && unread_.size() < kMostNotes &&
        std::find(unread_.begin(), unread_.end(), name) == unread_.end()) {
      unread_.emplace_back(name);
      job_.Note(absl::StrFormat("%s: leaving out the field %s", input_.name(), Quoted(name)));
    }
    return absl::OkStatus();
  }

  absl::Status ReadField(Field field, Json json, bool base64, Item* item) {
    switch (field) {
      case kId:
        return ReadLabel(json, &item->id);
      case kKey:
        return ReadPattern(json, &job_.keys, &item->key);
      case kValue:
        return ReadPattern(json, &job_.values, &item->value);
      case kPayload:
        return ReadPayload(json, base64, &item->payload);
      case kTags:
        break;
    }
    return ReadTags(json, &item->tags);
  }

  absl::Status ReadPattern(Json json, PatternColumn* column, Pattern* pattern) {
    if (std::string_view text; json.get(text) == simdjson::SUCCESS) {
      return column->Parse(Trim(text), position(), pattern);
    }
    const Notation notation = job_.options.notation;
    if (IsInteger(json)) {
      if (notation != Notation::kInt && notation != Notation::kSignedInt) {
        return Expected("a string (for integers, use --notation int)", json);
      }
      return column->Parse(simdjson::minify(json), position(), pattern);
    }
    simdjson::dom::array array;
    if (json.get(array) != simdjson::SUCCESS) {
      return Expected("a string, a whole number in all its digits, or an array of bits", json);
    }
    bits_.assign(1, '[');
    for (const Json bit : array) {
      double number = 0;
      if (bit.is_bool()) {
        number = bit.get_bool().value_unsafe() ? 1 : 0;
      } else if (!bit.is_null() && (bit.get(number) != simdjson::SUCCESS ||
                                    (number != 0 && number != 1 && number != -1))) {
        return Expected("a bit (0, 1, -1, true, false, or null if unknown)", bit);
      }
      bits_ += bit.is_null() ? "?," : number == 1 ? "1," : number == 0 ? "0," : "-1,";
    }
    bits_.back() = ']';
    return column->ParseBits(bits_, position(), pattern);
  }

  static constexpr size_t kMostNotes = 8;

  Input& input_;
  Job& job_;
  PerField<std::string_view> names_;
  std::vector<Field> unmet_;  // chosen, and in no row so far
  simdjson::dom::parser parser_;
  std::string bits_;
  std::vector<std::string> unread_;
};

}  // namespace

std::unique_ptr<Source> NewJsonSource(Input* input, Job* job) {
  return std::make_unique<JsonSource>(input, job);
}

}  // namespace engram::files
