// The fields of a row of JSON.

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "engram/status.h"
#include "files/sources/json_parser.h"
#include "files/sources/json_rows.h"
#include "files/sources/source.h"

namespace engram::files {
namespace {

using Layout = JsonRows::Layout;

constexpr std::string_view kBase64Payload = "payload_base64";
constexpr size_t kMostNotes = 8;

absl::Status Expected(std::string_view what, const JsonValue& found) {
  return Invalid("expected %s, but found %s", what, Quoted(found.raw));
}

// An id or a tag.
absl::Status ReadLabel(const JsonValue& json, std::string* label) {
  if (!json.is_string() && !json.is_integer()) return Expected("a string or an integer", json);
  label->assign(json.text);
  return absl::OkStatus();
}

absl::Status ReadPayload(const JsonValue& json, bool base64, std::string* payload) {
  if (!base64) {
    payload->assign(json.text);
    return absl::OkStatus();
  }
  const absl::string_view text(json.text.data(), json.text.size());
  if (json.is_string() && absl::Base64Unescape(text, payload)) return absl::OkStatus();
  return Expected("base64", json);
}

class JsonSource final : public Source {
 public:
  JsonSource(Input* input, ReadContext* context, Format format)
      : input_(*input),
        context_(*context),
        names_(*context),
        unread_rows_(input, context, format == Format::kJson),
        rows_(unread_rows_) {
    for (const Field field : kFields) {
      if (!context_.column(field).empty()) unmet_.push_back(field);
    }
  }

  absl::Status Next(Item* item) override {
    std::string_view row;
    if (absl::Status status = rows_.Next(&row); !status.ok()) {
      if (absl::IsOutOfRange(status)) NoteWrapper();
      return status;
    }
    if (!unmet_.empty()) ENGRAM_RETURN_IF_ERROR(FindChosenFields(&row));
    item->id.clear();
    item->payload.clear();
    item->tags.clear();
    PerField<bool> seen{};
    ENGRAM_RETURN_IF_ERROR(ForEachMember(row, &item->id, [&](const JsonValue& member) {
      return member.is_null() ? absl::OkStatus() : ReadMember(member, &seen, item);
    }));
    if (!seen[kKey]) item->key = Pattern();
    if (!seen[kValue] && !item->value.empty()) item->value = Pattern();
    if (names_[kKnown].empty()) return absl::OkStatus();
    return Placed(kKnown, ApplyMask(seen[kKnown] ? mask_ : Pattern(), &item->key));
  }

  uint64_t position() const override { return rows_.position(); }

  std::string Place(uint64_t position, Field field) const override {
    if (bare_) return rows_.Place(position);
    return absl::StrFormat("%s, field %s", rows_.Place(position),
                           Quoted(names_[field].empty() ? kFieldNames[field] : names_[field]));
  }

 private:
  // Visits the members of a row. An entry of a list or a map may also be a bare key, which is
  // visited as the key's member. Sets `*id` to the name that the entry has by its place, if any.
  absl::Status ForEachMember(std::string_view row, std::string* id, JsonParser::Visitor visit) {
    const Layout layout = rows_.layout();
    const auto visit_entry = [&](const JsonValue& entry) {
      *id = layout == Layout::kMap ? std::string(entry.name) : std::to_string(position() - 1);
      bare_ = !entry.is_object();
      if (!bare_) return row_parser_.ForEach(entry.raw, visit);
      return visit({.name = names_[kKey], .raw = entry.raw, .text = entry.text});
    };
    bare_ = false;
    absl::Status status;
    if (layout == Layout::kMap || (layout == Layout::kList && !row.starts_with('{'))) {
      status = entry_parser_.ForEach(row, visit_entry, layout == Layout::kMap ? "{}" : "[]");
    } else if (row.starts_with('{') && row.ends_with('}')) {
      status = row_parser_.ForEach(row, visit);
    } else {
      status = absl::DataLossError("each row is one whole object, from { to }");
    }
    if (status.ok() || !absl::IsDataLoss(status)) return status;
    return Invalid("%s: expected %s, but found %s: %s", rows_.Place(position()),
                   row.starts_with('{') || layout == Layout::kLines ? "a JSON object" : "JSON",
                   Quoted(row), status.message());
  }

  // Refuses a chosen name that no row has, before any row is given out. `*row` is the first row,
  // before and after. A pipe cannot be searched, so there the first row must have every name.
  absl::Status FindChosenFields(std::string_view* row) {
    std::string id;
    for (bool first = true;; first = false) {
      ENGRAM_RETURN_IF_ERROR(ForEachMember(*row, &id, [&](const JsonValue& member) {
        const bool named = !bare_ || rows_.in_key_member();
        std::erase_if(unmet_,
                      [&](Field field) { return named && names_.Names(member.name, field); });
        return absl::OkStatus();
      }));
      if (unmet_.empty()) {
        if (first) return absl::OkStatus();
        ENGRAM_RETURN_IF_ERROR(input_.Rewind());
        rows_ = unread_rows_;
        return rows_.Next(row);
      }
      const absl::Status status = input_.size() ? rows_.Next(row) : End();
      if (absl::IsOutOfRange(status)) break;
      ENGRAM_RETURN_IF_ERROR(status);
    }
    const Field field = unmet_.front();
    return Invalid("%s: %s field %s, which --%s-column asks for%s", input_.name(),
                   input_.size() ? "no row has the" : "the first row has no", Quoted(names_[field]),
                   kFieldNames[field],
                   input_.size() ? "" : " (in a pipe it must, if only as null)");
  }

  absl::Status ReadMember(const JsonValue& member, PerField<bool>* seen, Item* item) {
    const bool base64 = member.name == kBase64Payload && context_.column(kPayload).empty();
    bool read = false;
    for (uint32_t fields = names_.FieldsOf(member.name) | (base64 ? 1 << kPayload : 0); fields != 0;
         fields &= fields - 1) {
      const auto field = static_cast<Field>(std::countr_zero(fields));
      if (field == kValue && context_.purpose == Purpose::kRecall) continue;
      if (std::exchange((*seen)[field], true)) return Placed(field, Invalid("is given twice"));
      ENGRAM_RETURN_IF_ERROR(Placed(field, ReadField(field, member, base64, item)));
      read = true;
    }
    if (!read) NoteUnread(member.name);
    return absl::OkStatus();
  }

  void NoteUnread(std::string_view name) {
    if (context_.purpose != Purpose::kStore || unread_.size() == kMostNotes ||
        std::find(unread_.begin(), unread_.end(), name) != unread_.end()) {
      return;
    }
    unread_.emplace_back(name);
    context_.Note(absl::StrFormat("%s: leaving out the field %s", input_.name(), Quoted(name)));
  }

  void NoteWrapper() {
    for (const std::string& name : rows_.left_out()) NoteUnread(name);
  }

  absl::Status ReadField(Field field, const JsonValue& json, bool base64, Item* item) {
    switch (field) {
      case kId:
        return ReadLabel(json, &item->id);
      case kKey:
        return ReadPattern(json, &context_.keys, &item->key);
      case kValue:
        return ReadPattern(json, &context_.values, &item->value);
      case kKnown:
        return ReadPattern(json, &context_.masks, &mask_);
      case kPayload:
        return ReadPayload(json, base64, &item->payload);
      case kTags:
        break;
    }
    const auto add = [&](const JsonValue& tag) {
      return ReadLabel(tag, &item->tags.emplace_back());
    };
    return json.is_array() ? tags_parser_.ForEach(json.raw, add) : add(json);
  }

  absl::Status ReadPattern(const JsonValue& json, PatternColumn* column, Pattern* pattern) {
    if (json.is_string()) return column->Parse(Trim(json.text), position(), pattern);
    if (json.is_array()) {
      if (json.raw.find('n') == std::string_view::npos) {
        return column->ParseList(json.raw, position(), pattern);
      }
      const absl::string_view list(json.raw.data(), json.raw.size());
      return column->ParseList(absl::StrReplaceAll(list, {{"null", "?"}}), position(), pattern);
    }
    if (!json.is_integer()) {
      return Expected("a string, a whole number in all its digits, or an array of bits or bytes",
                      json);
    }
    if (!IsDecimal(context_.options.notation)) {
      return Expected("a string (for integers, use --notation int)", json);
    }
    return column->Parse(json.raw, position(), pattern);
  }

  Input& input_;
  ReadContext& context_;
  const JsonNames names_;
  const JsonRows unread_rows_;  // to start again from
  JsonRows rows_;
  std::vector<Field> unmet_;  // chosen, and in no row so far
  bool bare_ = false;         // the last row was a key by itself
  JsonParser entry_parser_;
  JsonParser row_parser_;
  JsonParser tags_parser_;
  Pattern mask_;
  std::vector<std::string> unread_;
};

}  // namespace

std::unique_ptr<Source> NewJsonSource(Input* input, ReadContext* context, Format format) {
  return std::make_unique<JsonSource>(input, context, format);
}

}  // namespace engram::files
