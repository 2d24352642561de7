#include "files/sources/cells.h"

#include <csv.h>

#include <algorithm>

#include "engram/digits.h"
#include "engram/limits.h"
#include "engram/status.h"
#include "files/sources/source.h"

namespace engram::files {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
// Past this many, the rest of a row is one cell. It bounds the memory that a row takes.
constexpr size_t kMaxCells = 4 * size_t{kMaxBits};

bool IsDelimiter(char c) { return c == ',' || c == ';' || c == '|' || c == '\t' || c == ' '; }

// A spreadsheet writes an empty row as its delimiters, and perhaps empty quotes.
bool IsBlank(std::string_view line) {
  line = Trim(line);
  return std::all_of(line.begin(), line.end(), [](char c) { return IsDelimiter(c) || c == '"'; }) &&
         std::count(line.begin(), line.end(), '"') % 2 == 0;
}

bool HasOddQuotes(std::string_view line) {
  bool odd = false;
  for (size_t at = 0; (at = line.find('"', at)) != kNowhere; ++at) odd = !odd;
  return odd;
}

// Whether the first quote opens a cell, unlike the one in `a,5" disk`.
bool FirstQuoteOpens(std::string_view line, std::string_view delimiters) {
  const std::string_view before = line.substr(0, line.find('"'));
  return Trim(before.substr(before.find_last_of(delimiters) + 1)).empty();
}

std::string_view WithoutLineEnd(std::string_view line) {
  if (line.back() == '\n' || line.back() == '\r') line.remove_suffix(1);
  return line;
}

std::string_view Unquoted(std::string_view text, char quote) {
  const bool quoted = text.starts_with(quote) && text.find(quote, 1) == text.size() - 1;
  return quoted ? text.substr(1, text.size() - 2) : text;
}

// Whether the text is at most one of a row of separated bits, such as "1", "[-1" or "0.0".
bool IsOneBit(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("[(\" +-"), text.size()));
  return text.size() == 1 ||
         (text.size() > 1 && text[1] == '.' && text.find_first_of(", ") == kNowhere);
}

// Cuts at the separators after the key's tokens, which are one or else `separated_bits`.
KeyAndValue SplitByCount(std::string_view row, uint32_t separated_bits) {
  const auto separates = [](char c) { return digits::IsSeparator(c) || c == '"'; };
  size_t tokens = 0;
  size_t after_first = 0;
  size_t after_bits = 0;
  for (size_t i = 0; i < row.size(); ++i) {
    if (separates(row[i]) || (i + 1 < row.size() && !separates(row[i + 1]))) continue;
    if (++tokens == 1) after_first = i + 1;
    if (tokens == separated_bits) after_bits = i + 1;
  }
  const bool bit_first = IsOneBit(row.substr(0, after_first));
  const bool separated = separated_bits > 1 && bit_first && (tokens > 2 || after_bits != 0);
  size_t cut = separated ? after_bits : after_first;
  if (cut == 0 || tokens == (separated ? separated_bits : 1)) return {Unwrapped(row), {}};
  if (row[cut] == '"' || row[cut] == ']' || row[cut] == ')') ++cut;
  const std::string_view key = row.substr(0, cut);
  while (cut < row.size() && IsDelimiter(row[cut])) ++cut;
  return {Unwrapped(key), Unwrapped(row.substr(cut))};
}

}  // namespace

absl::Status RowReader::Next(std::string_view delimiters, std::string_view* row) {
  if (in_quotes_) return FinishQuotedRow(row);
  std::string_view line;
  do {
    ENGRAM_RETURN_IF_ERROR(input_->ReadLine(&line));
  } while (IsBlank(line));
  line_ = input_->line_number();
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  if (HasOddQuotes(line) && FirstQuoteOpens(line, delimiters) && !line.starts_with("# ")) {
    in_quotes_ = true;
    joined_ = line;
    return FinishQuotedRow(row);
  }
  *row = WithoutLineEnd(line);
  return absl::OkStatus();
}

absl::Status RowReader::FinishQuotedRow(std::string_view* row) {
  while (in_quotes_) {
    std::string_view line;
    absl::Status status = input_->ReadLine(&line);
    if (absl::IsOutOfRange(status) || joined_.size() + line.size() > kMaxRowBytes) {
      return Invalid("%s, line %d: a quote is not closed (inside quotes, write a quote twice)",
                     input_->name(), line_);
    }
    if (!status.ok()) return status;
    joined_ += line;
    in_quotes_ = !HasOddQuotes(line);
  }
  *row = WithoutLineEnd(joined_);
  return absl::OkStatus();
}

bool CellSplitter::Split(std::string_view row, char delimiter) {
  cells_.clear();
  for (size_t begin = 0; begin <= row.size();) {
    const size_t end =
        std::min(cells_.size() < kMaxCells ? row.find(delimiter, begin) : kNowhere, row.size());
    const std::string_view padded = Trim({row.data() + begin, end - begin});
    const std::string_view cell = Unquoted(padded, '"');
    // libcsv takes several times as long, so it gets only the rows that need it.
    if (cell.starts_with('"')) return SplitQuoted(row, delimiter);
    if (delimiter != ' ' || !padded.empty()) cells_.push_back(cell);
    begin = end + 1;
  }
  return true;
}

bool CellSplitter::SplitQuoted(std::string_view row, char delimiter) {
  cells_.clear();
  unquoted_.clear();
  unquoted_.reserve(row.size());  // so that the cells do not move
  const auto on_cell = [](void* text, size_t size, void* splitter) {
    auto& self = *static_cast<CellSplitter*>(splitter);
    if (self.cells_.size() > kMaxCells) return;
    self.cells_.emplace_back(self.unquoted_.data() + self.unquoted_.size(), size);
    if (size > 0) self.unquoted_.append(static_cast<const char*>(text), size);
  };
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser, delimiter);
  csv_set_blk_size(&parser, row.size() + 1);
  const bool parsed =
      csv_parse(&parser, row.data(), row.size(), on_cell, nullptr, this) == row.size() &&
      csv_fini(&parser, on_cell, nullptr, this) == 0;
  csv_free(&parser);
  if (delimiter == ' ') std::erase(cells_, "");
  return parsed;
}

std::string_view FromWord(std::string_view row, size_t index) {
  for (row = Trim(row); index > 0 && !row.empty(); --index) {
    size_t end = 0;
    for (bool quoted = false; end < row.size() && (quoted || row[end] != ' '); ++end) {
      quoted ^= row[0] == '"' && row[end] == '"';
    }
    row = Trim(row.substr(end));
  }
  return row;
}

std::string_view Unwrapped(std::string_view text) {
  text = Trim(text);
  while (!text.empty() && IsDelimiter(text.back())) text.remove_suffix(1);
  return text.starts_with('"') ? Trim(Unquoted(text, '"')) : text;
}

KeyAndValue SplitKeyAndValue(std::string_view row, uint32_t separated_bits) {
  while (!row.empty() && IsDelimiter(row.back())) row.remove_suffix(1);
  while (row.starts_with(' ')) row.remove_prefix(1);
  // A delimiter that is there once is the one between the two, whatever is between their bits.
  bool cut_somewhere = false;
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    const size_t at = row.find(delimiter);
    if (at == kNowhere) continue;
    cut_somewhere = true;
    if (row.find(delimiter, at + 1) != kNowhere) continue;
    const KeyAndValue cut{Unwrapped(row.substr(0, at)), Unwrapped(row.substr(at + 1))};
    const bool inside_key = cut.key.starts_with('"') || (separated_bits == 2 && IsOneBit(cut.key));
    if (!inside_key) return cut;
  }
  return cut_somewhere ? SplitByCount(row, separated_bits) : KeyAndValue{Unwrapped(row), {}};
}

void SplitTags(std::string_view cell, std::vector<std::string>* tags) {
  tags->clear();
  cell = Trim(cell);
  const bool list =
      cell == "[]" || ((cell.starts_with("['") || cell.starts_with("[\"")) && cell.ends_with(']'));
  if (list) cell = cell.substr(1, cell.size() - 2);
  // One tag too many is enough for the row to be refused.
  while (!cell.empty() && tags->size() <= kMaxTags) {
    const size_t end = std::min(cell.find_first_of(",;|"), cell.size());
    std::string_view tag = Trim(cell.substr(0, end));
    if (list) tag = Unquoted(Unquoted(tag, '\''), '"');
    if (!tag.empty() && std::find(tags->begin(), tags->end(), tag) == tags->end()) {
      tags->emplace_back(tag);
    }
    cell.remove_prefix(std::min(end + 1, cell.size()));
  }
}

}  // namespace engram::files
