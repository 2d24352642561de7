#include "files/sources/row_parser.h"

#include "absl/strings/str_format.h"
#include "engram/status.h"
#include "files/sources/comments.h"

namespace engram::files {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

void Assign(std::string_view text, std::string* to) {
  if (text.empty()) return to->clear();
  to->assign(text);
}

absl::Status CheckErrorMark(std::string_view text) {
  if (ErrorMark(text).empty()) return absl::OkStatus();
  return Invalid(
      "%s is a spreadsheet's error mark (repair the cell, or widen its column, and export it "
      "again)",
      Quoted(ErrorMark(text)));
}

}  // namespace

std::string RowParser::Line(uint64_t line) const {
  return absl::StrFormat("%s, line %d", input_.name(), line);
}

std::string RowParser::Place(uint64_t line, Field field) const {
  const size_t index = columns_ ? columns_->index[field] : static_cast<size_t>(field == kValue);
  if (index == kNoColumn) return Line(line);
  return absl::StrFormat("%s, column %d (%s)", Line(line), index + 1, kFieldNames[field]);
}

absl::Status RowParser::ParsePatterns(std::string_view key, std::string_view value, Item* item) {
  if (key.starts_with('#')) ENGRAM_RETURN_IF_ERROR(Placed(kKey, CheckErrorMark(key)));
  if (value.starts_with('#')) ENGRAM_RETURN_IF_ERROR(Placed(kValue, CheckErrorMark(value)));
  ENGRAM_RETURN_IF_ERROR(Placed(kKey, context_.keys.Parse(key, position(), &item->key)));
  return Placed(kValue, context_.values.Parse(value, position(), &item->value));
}

// The row's cells in those columns, as a list such as "[1,0,?]". An empty cell is unknown.
std::string_view RowParser::Joined(const std::vector<size_t>& parts, std::string* list) const {
  list->assign(1, '[');
  for (const size_t index : parts) {
    const std::string_view cell = splitter_.cells()[index];
    list->append(cell.empty() ? "?" : cell) += ',';
  }
  list->back() = ']';
  return *list;
}

absl::Status RowParser::ParseLine(std::string_view row, Item* item) {
  item->id.clear();
  item->payload.clear();
  item->tags.clear();
  const Notation notation = context_.options.notation;
  const uint32_t separated_bits =
      notation == Notation::kAuto || notation == Notation::kBits ? context_.spec.key_bits : 0;
  if (!context_.spec.hetero()) {
    absl::Status status = ParsePatterns(Unwrapped(row), {}, item);
    if (status.ok()) return status;
    // If it has more than a key, that is the better thing to say.
    const KeyAndValue cut = SplitKeyAndValue(row, 0);
    const bool surplus = cut.key.size() > 2 && !cut.value.empty() && context_.IsKey(cut.key);
    return surplus ? ParsePatterns(cut.key, cut.value, item) : status;
  }
  const KeyAndValue cut = SplitKeyAndValue(row, separated_bits);
  return ParsePatterns(cut.key, cut.value, item);
}

// Refuses the rest of a line of words as one cell if it could as well be read another way.
absl::Status RowParser::CheckRest(std::string_view row, std::string_view rest) const {
  const bool shared = columns_->loose != kNoColumn && rest.find(' ') != kNowhere &&
                      !FromWord(row, columns_->loose).starts_with('"');
  if (!shared && rest.find_first_of("\r\n") == kNowhere) return absl::OkStatus();
  return Placed(*columns_->rest,
                Invalid("cannot tell whether %s is one cell (put text that holds spaces in "
                        "quotes, or separate the columns with tabs)",
                        Quoted(rest)));
}

absl::Status RowParser::ParseCells(std::string_view row, Item* item) {
  std::string_view rest = columns_->rest ? FromWord(row, columns_->count - 1) : "";
  if (rest.starts_with('"')) rest = {};
  if (!rest.empty()) ENGRAM_RETURN_IF_ERROR(CheckRest(row, rest));
  if (!splitter_.Split(rest.empty() ? row : row.substr(0, rest.data() - row.data()),
                       columns_->delimiter)) {
    return Invalid(
        "%s, column %d: a quote is out of place (put the whole cell in quotes, and write each "
        "quote inside it twice)",
        Line(position()), splitter_.cells().size() + 1);
  }
  const Cells& cells = splitter_.cells();
  for (size_t i = columns_->count; i < cells.size(); ++i) {
    if (cells[i].empty()) continue;
    return Invalid(
        "%s, column %d: expected %d columns, but found %s (put a cell that holds %s "
        "in quotes)",
        Line(position()), i + 1, columns_->count, Quoted(cells[i]),
        Quoted({&columns_->delimiter, 1}));
  }
  if (cells.size() < columns_->least) {
    return Invalid(
        "%s: has %d columns, but the first row has %d (put a cell that holds %s in quotes)",
        Line(position()), cells.size(), columns_->least, Quoted({&columns_->delimiter, 1}));
  }
  const auto cell = [&](Field field) {
    const size_t index = columns_->index[field];
    if (!rest.empty() && index == columns_->count - 1) return rest;
    return index < cells.size() ? cells[index] : std::string_view();
  };
  Assign(Trim(cell(kId)), &item->id);
  if (context_.purpose == Purpose::kStore) {
    Assign(cell(kPayload), &item->payload);
    SplitTags(cell(kTags), &item->tags);
  }
  const bool spread = !columns_->key_parts.empty();
  const std::string_view key = spread ? Joined(columns_->key_parts, &key_list_) : Trim(cell(kKey));
  std::string_view value = context_.purpose == Purpose::kRecall ? "" : Trim(cell(kValue));
  if (spread && context_.purpose != Purpose::kRecall && !columns_->value_parts.empty()) {
    value = Joined(columns_->value_parts, &value_list_);
  }
  if (key.empty() && value.empty()) {
    if (columns_->index[kKey] == kNoColumn && context_.purpose != Purpose::kComplete) {
      return Invalid(
          "%s: the header has no column named key, and those that no flag chose are not as many as "
          "its "
          "%d bits or %d bytes (choose one with --key-column, or remove the others)",
          Line(position()), context_.spec.key_bits, BytesFor(context_.spec.key_bits));
    }
    return Placed(kKey, Invalid("expected a key, but the row %s has none there", Quoted(row)));
  }
  ENGRAM_RETURN_IF_ERROR(ParsePatterns(key, value, item));
  if (columns_->index[kKnown] == kNoColumn) return absl::OkStatus();
  Pattern mask;
  ENGRAM_RETURN_IF_ERROR(
      Placed(kKnown, context_.masks.Parse(Trim(cell(kKnown)), position(), &mask)));
  return Placed(kKnown, ApplyMask(mask, &item->key));
}

}  // namespace engram::files
