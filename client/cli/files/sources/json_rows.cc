#include "files/sources/json_rows.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "engram/status.h"
#include "files/sources/cells.h"
#include "files/sources/columns.h"
#include "files/sources/json_parser.h"

namespace engram::files {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kMostLeftOut = 8;

bool IsListOfObjects(std::string_view value) {
  return value.starts_with('[') && Trim(value.substr(1)).starts_with('{');
}

}  // namespace

JsonNames::JsonNames(const ReadContext& context) {
  for (const Field field : kFields) {
    const std::string_view usual = ReadContext::UsualName(field);
    const bool taken = std::any_of(kFields.begin(), kFields.end(), [&](Field other) {
      return IsNamed(context.column(other), usual);
    });
    if (!taken) names_[field] = usual;
    if (!context.column(field).empty()) names_[field] = context.column(field);
  }
}

size_t JsonCutter::Find(std::string_view text) {
  for (; at_ < text.size(); ++at_) {
    const char c = text[at_];
    if (in_string_) {
      if (c == '\\') ++at_;
      in_string_ = c != '"';
    } else if (c == '"') {
      in_string_ = true;
    } else if (c == '{' || c == '[') {
      ++depth_;
    } else if (c == '}' || c == ']') {
      if (depth_ == 0) return at_;
      --depth_;
    } else if (c == stop_ && depth_ == 0 && stop_ != 0) {
      return at_;
    }
  }
  return text.size();
}

JsonRows::JsonRows(Input* input, const ReadContext* context, bool one_document)
    : input_(input), context_(context), names_(*context), one_document_(one_document) {}

absl::Status JsonRows::Next(std::string_view* row) {
  if (!layout_) ENGRAM_RETURN_IF_ERROR(Begin());
  if (layout_ == Layout::kObjects) return NextObject(row);
  if (layout_ != Layout::kLines) return closed_ ? Finish() : NextEntry(row);
  do {
    ENGRAM_RETURN_IF_ERROR(input_->ReadLine(row));
    *row = Trim(*row);
  } while (row->empty());
  return absl::OkStatus();
}

std::string JsonRows::Place(uint64_t position) const {
  return absl::StrFormat("%s, %s %d", input_->name(), layout() == Layout::kLines ? "line" : "entry",
                         position);
}

// Chooses the layout by the first value. It consumes nothing until it has.
absl::Status JsonRows::Begin() {
  std::string_view bytes;
  ENGRAM_ASSIGN_OR_RETURN(const size_t start, FindText(&bytes));
  if (bytes.substr(start).starts_with('{')) {
    if (!cutter_) cutter_.emplace(start + 1);
    ENGRAM_ASSIGN_OR_RETURN(const size_t end, Cut(&bytes));
    return BeginObject(bytes, start, end);
  }
  layout_ = Layout::kLines;
  if (bytes.substr(start).starts_with('[')) Enter(bytes, start);
  return absl::OkStatus();
}

// The first object is a row if more follows it. Otherwise it may hold the rows in one member: the
// key's, or else a list of objects. Failing that it is a row if it has any field, or else a map.
absl::Status JsonRows::BeginObject(std::string_view bytes, size_t start, size_t end) {
  const std::string_view inside = bytes.substr(start + 1, end - start - 1);
  const std::string_view after = bytes.substr(std::min(end + 1, bytes.size()));
  const bool own_line = end < bytes.size() && inside.find_first_of("\r\n") == kNowhere &&
                        Trim(after.substr(0, after.find_first_of("\r\n"))).empty();
  layout_ = own_line ? Layout::kLines : Layout::kObjects;
  if (!one_document_ || !Trim(after).empty()) return absl::OkStatus();

  std::optional<std::string_view> key;
  std::optional<std::string_view> objects;
  bool has_field = false;
  size_t others = 0;
  bool all_keys = !context_->chosen();
  ForEachMember(inside, [&](const Member& member) {
    const bool is_field = names_.FieldsOf(member.name) != 0;
    has_field |= is_field;
    others += !is_field;
    all_keys = all_keys && context_->IsKey(Unwrapped(member.value));
    if (!key && names_.Names(member.name, kKey)) key = member.value;
    if (!objects && !is_field && IsListOfObjects(member.value)) objects = member.value;
  });
  in_key_member_ = key && HoldsRows(*key);
  wrapped_ = key ? in_key_member_ : objects.has_value();
  if (!wrapped_) {
    if (has_field && all_keys && others > 1) {
      return Invalid(
          "%s: could be one item, or a map of ids to keys in which an id is a field's name "
          "(for one item use --format jsonl; write a map as a list of objects)",
          input_->name());
    }
    if (has_field) return absl::OkStatus();
    // On a pipe more rows may be on their way, and any row of numbers would pass for a map.
    if (!context_->options.format && (!input_->size() || IsDecimal(context_->options.notation))) {
      return Invalid(
          "%s: could be a row that has no \"key\", or a map of ids to keys (for a row use "
          "--key-column; for a map, --format json)",
          input_->name());
    }
    Enter(bytes, start);
    return absl::OkStatus();
  }
  const char* const bracket = (key ? key : objects)->data();
  Enter(bytes, bracket - bytes.data());
  return LeaveOut({inside.data(), bracket});
}

void JsonRows::Enter(std::string_view bytes, size_t bracket) {
  layout_ = bytes[bracket] == '[' ? Layout::kList : Layout::kMap;
  input_->Skip(bracket + 1);
}

// Whether the key's member is a list or a map of rows, and not one pattern as a list of numbers.
bool JsonRows::HoldsRows(std::string_view value) const {
  if (!value.starts_with('[')) return value.starts_with('{');
  return Trim(value.substr(1)).find_first_of("\"[]{") == 0 ||
         (IsDecimal(context_->options.notation) && value.find_first_of("23456789") != kNowhere);
}

template <typename Visit>
void JsonRows::ForEachMember(std::string_view inside, const Visit& visit) {
  JsonParser parser;
  for (size_t start = 0, end = 0; start < inside.size(); start = end + 1) {
    end = JsonCutter(start, ',').Find(inside);
    const std::string_view text = inside.substr(start, end - start);
    const size_t colon = JsonCutter(0, ':').Find(text);
    if (colon == text.size()) continue;
    Member member{.value = Trim(text.substr(colon + 1))};
    const auto take_name = [&](const JsonValue& name) {
      member.name = name.text;
      return absl::OkStatus();
    };
    if (!member.value.empty() && parser.ForEach(text.substr(0, colon), take_name, "[]").ok()) {
      visit(member);
    }
  }
}

// Passes over the other members of a wrapper, unless they look like more of the data.
absl::Status JsonRows::LeaveOut(std::string_view members) {
  absl::Status status;
  ForEachMember(members, [&](const Member& member) {
    const bool many = member.value.find_first_of("[{") == 0;
    if (IsListOfObjects(member.value) || (many && names_.FieldsOf(member.name) != 0)) {
      status.Update(Invalid(
          "%s: has %s beside the list that is read; write one list with an object for each item, "
          "as pandas does with orient=\"records\"",
          input_->name(), Quoted(member.name)));
    }
    if (left_out_.size() < kMostLeftOut) left_out_.push_back(member.name);
  });
  return status;
}

absl::Status JsonRows::NextEntry(std::string_view* row) {
  std::string_view bytes;
  if (!cutter_) cutter_.emplace(0, ',');
  ENGRAM_ASSIGN_OR_RETURN(const size_t end, Cut(&bytes));
  ++count_;
  ENGRAM_RETURN_IF_ERROR(CheckCut(bytes, end));
  *row = Trim(bytes.substr(0, end));
  input_->Skip(end + 1);
  closed_ = bytes[end] != ',';
  if (closed_ && bytes[end] != (layout_ == Layout::kList ? ']' : '}')) {
    return Invalid("%s: ends in the wrong kind of bracket", Place(count_));
  }
  if (!row->empty()) return absl::OkStatus();
  // The list is empty, or has a comma after its last entry.
  return closed_ ? Finish() : Invalid("%s: is empty", Place(count_));
}

absl::Status JsonRows::NextObject(std::string_view* row) {
  std::string_view bytes;
  ENGRAM_ASSIGN_OR_RETURN(const size_t start, FindText(&bytes));
  if (start == bytes.size()) return End();
  if (bytes[start] != '{') {
    return Invalid("%s: expected a JSON object, but found %s", Place(count_ + 1),
                   Quoted(bytes.substr(start)));
  }
  if (!cutter_) cutter_.emplace(start + 1);
  ENGRAM_ASSIGN_OR_RETURN(const size_t end, Cut(&bytes));
  ++count_;
  ENGRAM_RETURN_IF_ERROR(CheckCut(bytes, end));
  *row = bytes.substr(start, end + 1 - start);
  input_->Skip(end + 1);
  return absl::OkStatus();
}

// Reads what follows the list or map.
absl::Status JsonRows::Finish() {
  std::string_view bytes;
  if (wrapped_) {
    if (!cutter_) cutter_.emplace();
    ENGRAM_ASSIGN_OR_RETURN(const size_t end, Cut(&bytes));
    ENGRAM_RETURN_IF_ERROR(CheckCut(bytes, end));
    ENGRAM_RETURN_IF_ERROR(LeaveOut(bytes.substr(0, end)));
    input_->Skip(end + 1);
    wrapped_ = false;
  }
  ENGRAM_ASSIGN_OR_RETURN(const size_t start, FindText(&bytes));
  if (start == bytes.size()) return End();
  return Invalid(
      "%s: goes on with %s after its %s (if each object is a row, name the key with --key-column)",
      input_->name(), Quoted(Trim(bytes)),
      layout_ == Layout::kList ? "list" : "map of ids to keys");
}

// Buffers up to the next text, and returns its offset in `*bytes`, or their size at the end.
absl::StatusOr<size_t> JsonRows::FindText(std::string_view* bytes) {
  const auto blank = [](char c) {
    return absl::ascii_isspace(c) || kByteOrderMark.find(c) != kNowhere;
  };
  for (size_t wanted = 1; wanted <= kMaxRowBytes; wanted = bytes->size() + 1) {
    ENGRAM_RETURN_IF_ERROR(input_->Peek(wanted, bytes));
    const size_t start = std::find_if_not(bytes->begin(), bytes->end(), blank) - bytes->begin();
    if (start < bytes->size() || bytes->size() < wanted) return start;
  }
  return Invalid("%s: has over %d MiB of blank space", input_->name(), kMaxRowBytes >> 20);
}

// Buffers the piece that cutter_ is in, and returns its end. That is the size of `*bytes` if the
// input ends first or the piece is too long.
absl::StatusOr<size_t> JsonRows::Cut(std::string_view* bytes) {
  for (size_t wanted = 1;; wanted = bytes->size() + 1) {
    ENGRAM_RETURN_IF_ERROR(input_->Peek(wanted, bytes));
    *bytes = bytes->substr(0, kMaxRowBytes);
    const size_t end = cutter_->Find(*bytes);
    if (end < bytes->size() || bytes->size() < wanted || end == kMaxRowBytes) {
      cutter_.reset();
      return end;
    }
  }
}

absl::Status JsonRows::CheckCut(std::string_view bytes, size_t end) const {
  if (end < bytes.size()) return absl::OkStatus();
  if (end == kMaxRowBytes) {
    return Invalid("%s: is longer than %d MiB, or lacks a closing bracket or quote", Place(count_),
                   kMaxRowBytes >> 20);
  }
  return Invalid("%s: the JSON is cut short, or lacks a closing bracket or quote", Place(count_));
}

}  // namespace engram::files
