#include "files/sources/columns.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engram/status.h"

namespace engram::files {
namespace {

bool StartsLikeName(std::string_view cell) {
  return absl::ascii_isalpha(cell[0]) || cell[0] == '_' || !absl::ascii_isascii(cell[0]);
}

bool CouldBeName(std::string_view cell) {
  const size_t digits = std::count_if(cell.begin(), cell.end(), absl::ascii_isdigit);
  const size_t hex = std::count_if(cell.begin(), cell.end(), absl::ascii_isxdigit);
  const bool one_long_word = cell.size() >= 16 && cell.find_first_of(" _") == std::string::npos;
  const bool like_pattern = digits * 2 > cell.size() || hex == cell.size() || one_long_word ||
                            (cell.size() >= 8 && hex * 4 >= cell.size() * 3) || cell.ends_with('=');
  constexpr std::array kMissing = {"na", "n/a", "nan", "null", "none"};
  return StartsLikeName(cell) && !like_pattern &&
         std::none_of(kMissing.begin(), kMissing.end(),
                      [&](const char* word) { return IsNamed(cell, word); });
}

// Whether two names differ only in the numbers that they end in, and the second has the smaller.
bool Descends(std::string_view first, std::string_view second) {
  const size_t stem = first.find_last_not_of("0123456789") + 1;
  if (!second.starts_with(first.substr(0, stem))) return false;
  const std::optional<size_t> later = ColumnNumber(second.substr(stem));
  return later && later < ColumnNumber(first.substr(stem));
}

bool IsTaken(const Columns& columns, size_t index) {
  return std::find(columns.index.begin(), columns.index.end(), index) != columns.index.end();
}

// Gives the `free` columns to the key, and then to a value that has no column, if they are as many
// as the bits or as the bytes. With `whole`, one column for each will do too. False if none fits.
bool PlacePatterns(const std::vector<size_t>& free, bool whole, const ReadContext& context,
                   Columns* columns) {
  const Notation notation = context.options.notation;
  const bool has_value = columns->index[kValue] != kNoColumn;
  const uint32_t key_bits = context.spec.key_bits;
  const uint32_t value_bits = has_value ? 0 : context.spec.value_bits;
  const auto place = [&](size_t key, size_t value) {
    const bool key_will_do = context.purpose != Purpose::kStore && free.size() == key;
    if (free.size() != key + value && !key_will_do) return false;
    if (key == 1 && value <= 1) {
      columns->index[kKey] = free[0];
      if (free.size() > 1) columns->index[kValue] = free[1];
    } else {
      columns->key_parts.assign(free.begin(), free.begin() + key);
      columns->value_parts.assign(free.begin() + key, free.end());
    }
    return true;
  };
  const bool unasked = notation == Notation::kAuto;
  if ((unasked || notation == Notation::kBits) && key_bits > 1 && place(key_bits, value_bits)) {
    return true;
  }
  // A cue may be a value alone, and then a column or two beside it need not be a key.
  if (context.purpose == Purpose::kComplete && has_value && free.size() <= 2) return false;
  return (whole && place(1, value_bits == 0 ? 0 : 1)) ||
         ((unasked || IsByteList(notation)) && key_bits > 8 &&
          place(BytesFor(key_bits), BytesFor(value_bits)));
}

// With only the fields that were chosen by number.
Columns Numbered(const Cells& cells, char delimiter, const ReadContext& context) {
  Columns columns{.delimiter = delimiter, .count = cells.size()};
  for (const Field field : kFields) {
    const std::optional<size_t> number = ColumnNumber(context.column(field));
    columns.index[field] = number ? *number - 1 : kNoColumn;
  }
  return columns;
}

absl::StatusOr<size_t> Find(const Cells& header, std::string_view name) {
  const auto named = [&](std::string_view cell) { return IsNamed(cell, name); };
  const auto found = std::find_if(header.begin(), header.end(), named);
  if (found == header.end()) return kNoColumn;
  if (std::any_of(found + 1, header.end(), named)) {
    return Invalid("two columns are named %s; choose one by its number", Quoted(name));
  }
  return found - header.begin();
}

}  // namespace

std::optional<size_t> ColumnNumber(std::string_view choice) {
  uint32_t number = 0;
  const char* const end = choice.data() + choice.size();
  const auto [stop, error] = std::from_chars(choice.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

bool IsNamed(std::string_view cell, std::string_view name) {
  if (cell.starts_with("# ") && !name.starts_with('#')) cell.remove_prefix(2);  // numpy.savetxt
  cell = Trim(cell);
  return absl::EqualsIgnoreCase({cell.data(), cell.size()}, {name.data(), name.size()});
}

std::string_view HeaderMark(const ReadContext& context) {
  for (const Field field : {kKey, kValue, kKnown, kId, kPayload, kTags}) {
    if (!context.column(field).empty() && !ColumnNumber(context.column(field)))
      return context.column(field);
  }
  return context.column(kKey).empty() ? kFieldNames[kKey] : "";
}

bool IsMarkedHeader(const Cells& cells, const ReadContext& context) {
  const std::string_view mark = HeaderMark(context);
  const bool value_will_do = context.purpose == Purpose::kComplete && mark == kFieldNames[kKey];
  return !mark.empty() && std::any_of(cells.begin(), cells.end(), [&](std::string_view cell) {
    return IsNamed(cell, mark) || (value_will_do && IsNamed(cell, kFieldNames[kValue]));
  });
}

size_t CountNames(const Cells& cells) {
  size_t names = 0;
  for (const std::string_view cell : cells) {
    if (cell.empty()) continue;
    if (!CouldBeName(cell)) return 0;
    ++names;
  }
  return names;
}

Labels FindLabels(const Cells& cells) {
  Labels longest;
  for (size_t first = 0; first < cells.size(); ++first) {
    const size_t base = cells[first] == "1" ? 1 : 0;
    size_t count = 0;
    while (first + count < cells.size() && cells[first + count] == std::to_string(base + count)) {
      ++count;
    }
    if (count > longest.count && (base == 0 || count >= 3)) longest = {first, count};
  }
  const size_t empty = std::count(cells.begin(), cells.end(), "");
  longest.alone = longest.count > 0 && longest.count + empty == cells.size();
  return longest;
}

absl::StatusOr<Columns> ColumnsOfHeader(const Cells& header, char delimiter,
                                        const ReadContext& context) {
  Columns columns = Numbered(header, delimiter, context);
  for (const Field field : kFields) {
    const std::string& choice = context.column(field);
    if (choice.empty()) continue;
    if (!ColumnNumber(choice)) {
      ENGRAM_ASSIGN_OR_RETURN(columns.index[field], Find(header, choice));
    }
    if (columns.index[field] >= header.size()) {
      return Invalid("the header has no column %s, which --%s-column asks for", Quoted(choice),
                     kFieldNames[field]);
    }
  }
  for (const Field field : kFields) {
    if (!context.column(field).empty() || ReadContext::UsualName(field).empty()) continue;
    ENGRAM_ASSIGN_OR_RETURN(const size_t index, Find(header, ReadContext::UsualName(field)));
    if (!IsTaken(columns, index)) columns.index[field] = index;
  }
  std::vector<size_t> free;
  for (size_t i = 0; i < header.size(); ++i) {
    if (!header[i].empty() && !IsTaken(columns, i)) free.push_back(i);
  }
  if (columns.index[kKey] == kNoColumn && PlacePatterns(free, /*whole=*/true, context, &columns)) {
    if (!columns.key_parts.empty()) columns.least = free.back() + 1;
    const auto descends = [&](size_t a, size_t b) { return Descends(header[a], header[b]); };
    const std::vector<size_t>& parts = columns.key_parts;
    columns.parts_out_of_order =
        std::adjacent_find(parts.begin(), parts.end(), descends) != parts.end();
    columns.left_for_key =
        free.size() == 1 ? "the column " + Quoted(header[free[0]])
                         : absl::StrFormat("the columns from %s to %s", Quoted(header[free[0]]),
                                           Quoted(header[free.back()]));
    if (header[0].empty() && !IsTaken(columns, 0)) columns.unread = "1, which has no name";
    return columns;
  }
  for (size_t i = 0; i < free.size() && columns.unread.size() < 200; ++i) {
    absl::StrAppend(&columns.unread, i == 0 ? "" : ", ", Quoted(header[free[i]]));
  }
  return columns;
}

bool LabelsParts(const Cells& cells, const Columns& columns) {
  const std::vector<size_t>& parts = columns.key_parts;
  const auto is_name = [&](size_t index) {
    return StartsLikeName(cells[index]) && !ParsePattern(cells[index], 1, Notation::kBits).ok();
  };
  return !parts.empty() && (FindLabels(cells).count >= std::max<size_t>(parts.size(), 3) ||
                            std::all_of(parts.begin(), parts.end(), is_name));
}

std::optional<Columns> SpreadColumns(const Cells& cells, char delimiter,
                                     const ReadContext& context) {
  Columns columns = Numbered(cells, delimiter, context);
  std::vector<size_t> free;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (!IsTaken(columns, i) && !(i + 1 == cells.size() && cells[i].empty())) free.push_back(i);
  }
  if (columns.index[kKey] != kNoColumn ||
      !PlacePatterns(free, /*whole=*/false, context, &columns)) {
    return std::nullopt;
  }
  columns.least = free.back() + 1;
  return columns;
}

Columns ColumnsByNumber(std::string_view row, const Cells& cells, char delimiter,
                        const ReadContext& context) {
  Columns columns = Numbered(cells, delimiter, context);
  // The key and the value take the first columns that are free, as in `KEY [VALUE]`.
  const auto take_free = [&](Field field) {
    if (columns.index[field] != kNoColumn) return;
    size_t index = 0;
    while (IsTaken(columns, index)) ++index;
    columns.index[field] = index;
  };
  if (context.column(kKey).empty()) {
    if (context.purpose != Purpose::kComplete || context.column(kValue).empty()) take_free(kKey);
    if (context.spec.hetero()) take_free(kValue);
  }
  size_t chosen = 0;
  size_t needed = 0;
  size_t after_patterns = 0;
  std::optional<Field> last_text;
  for (const Field field : kFields) {
    const size_t index = columns.index[field];
    if (index == kNoColumn) continue;
    ++chosen;
    needed = std::max(needed, index + 1);
    if (field == kKey || field == kValue || field == kKnown) {
      after_patterns = std::max(after_patterns, index + 1);
    } else if (!last_text || index > columns.index[*last_text]) {
      last_text = field;
    }
  }
  columns.count = std::max(columns.count, needed);
  const bool words = delimiter == ' ';
  if (!last_text) {
    // Words after the patterns shift nothing, unless they are an integer's groups of digits.
    if (words && chosen == needed && context.options.notation != Notation::kInt)
      columns.count = kNoColumn;
    return columns;
  }
  const bool more = cells.size() > needed;
  if (words && needed > after_patterns && !(more && FromWord(row, needed - 1).starts_with('"'))) {
    columns.rest = last_text;
    columns.count = needed;
    for (const size_t index : columns.index) {
      if (index >= after_patterns && index < needed - 1) columns.loose = index;
    }
  } else if (more && !cells.back().empty()) {
    // If rows differ, the cells that this one has over may be pieces of its text.
    columns.least = cells.size();
  }
  return columns;
}

}  // namespace engram::files
