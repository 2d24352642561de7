// Lines of `KEY [VALUE]`, and tables with or without a header. The rows up to the first that holds
// data decide which the file is.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "engram/status.h"
#include "files/cells.h"
#include "files/columns.h"
#include "files/comments.h"
#include "files/source.h"

namespace engram::files {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr int kMaxTitleRows = 100;
constexpr size_t kMaxHeldCommentBytes = size_t{1} << 20;
// The delimiter of a table with one column, whose bits may then have any separator.
constexpr char kNoDelimiter = '\n';

void Assign(std::string_view text, std::string* to) {
  if (text.empty()) return to->clear();
  to->assign(text);
}

class TableSource final : public Source {
 public:
  TableSource(Input* input, Job* job, Format format)
      : input_(*input),
        job_(*job),
        rows_(input),
        delimiters_(format == Format::kCsv   ? ",;\t|"
                    : format == Format::kTsv ? "\t,;|"
                                             : "\t,;| "),
        form_{.table = format != Format::kLines} {}

  absl::Status Next(Item* item) override {
    while (true) {
      std::string_view row;
      if (absl::Status status = rows_.Next(delimiters_, &row); !status.ok()) {
        if (!absl::IsOutOfRange(status)) return status;
        NoteComments();
        return unexplained_.ok() ? status : unexplained_;
      }
      if (!in_data_) {
        ENGRAM_RETURN_IF_ERROR(Begin(row, item));
        if (in_data_) return absl::OkStatus();
      } else if (columns_) {
        return ParseCells(row, item);
      } else if (!MayBeComment(row)) {
        return ParseLine(row, item);
      } else {
        ENGRAM_RETURN_IF_ERROR(CheckComment(row, position()));
        CountComment();
      }
    }
  }

  uint64_t position() const override { return rows_.line(); }

  std::string Place(uint64_t line, Field field) const override {
    const size_t index = columns_ ? columns_->index[field] : static_cast<size_t>(field == kValue);
    if (index == kNoColumn) return Line(line);
    return absl::StrFormat("%s, column %d (%s)", Line(line), index + 1, kFieldNames[field]);
  }

 private:
  std::string Line(uint64_t line) const {
    return absl::StrFormat("%s, line %d", input_.name(), line);
  }

  void CountComment() {
    if (comments_++ == 0) first_comment_ = position();
  }

  absl::Status CheckComment(std::string_view row, uint64_t line) const {
    if (!HasColumns(row, form_)) return absl::OkStatus();
    return Invalid("%s: %s has the columns of a row, but is not a valid one (correct or remove it)",
                   Line(line), Quoted(row));
  }

  void NoteComments() const {
    if (comments_ == 0) return;
    job_.Note(absl::StrFormat("%s: skipped %d comment %s line %d", input_.name(), comments_,
                              comments_ == 1 ? "line, which is" : "lines, starting at",
                              first_comment_));
  }

  absl::Status ParsePatterns(std::string_view key, std::string_view value, Item* item) {
    for (const auto& [field, text] : {std::pair(kKey, key), {kValue, value}}) {
      if (!text.starts_with('#') || ErrorMark(text).empty()) continue;
      return Placed(field,
                    Invalid("%s is a spreadsheet's error mark (repair the cell, or widen its "
                            "column, and export it again)",
                            Quoted(ErrorMark(text))));
    }
    ENGRAM_RETURN_IF_ERROR(Placed(kKey, job_.keys.Parse(key, position(), &item->key)));
    return Placed(kValue, job_.values.Parse(value, position(), &item->value));
  }

  absl::Status ParseLine(std::string_view row, Item* item) {
    item->id.clear();
    item->payload.clear();
    item->tags.clear();
    const Notation notation = job_.options.notation;
    const uint32_t separated_bits =
        notation == Notation::kAuto || notation == Notation::kBits ? job_.spec.key_bits : 0;
    if (!job_.spec.hetero()) {
      absl::Status status = ParsePatterns(Unwrapped(row), {}, item);
      if (status.ok()) return status;
      // If it has more than a key, that is the better thing to say.
      const KeyAndValue cut = SplitKeyAndValue(row, 0);
      const bool surplus = cut.key.size() > 2 && !cut.value.empty() && IsKey(cut.key);
      return surplus ? ParsePatterns(cut.key, cut.value, item) : status;
    }
    const KeyAndValue cut = SplitKeyAndValue(row, separated_bits);
    return ParsePatterns(cut.key, cut.value, item);
  }

  // Refuses the rest of a line of words as one cell if it could as well be read another way.
  absl::Status CheckRest(std::string_view row, std::string_view rest) const {
    const bool shared = columns_->loose != kNoColumn && rest.find(' ') != kNowhere &&
                        !FromWord(row, columns_->loose).starts_with('"');
    if (!shared && rest.find_first_of("\r\n") == kNowhere) return absl::OkStatus();
    return Placed(*columns_->rest,
                  Invalid("cannot tell whether %s is one cell (put text that holds spaces in "
                          "quotes, or separate the columns with tabs)",
                          Quoted(rest)));
  }

  absl::Status ParseCells(std::string_view row, Item* item) {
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
    if (job_.purpose == Purpose::kStore) {
      Assign(cell(kPayload), &item->payload);
      SplitTags(cell(kTags), &item->tags);
    }
    const std::string_view key = Trim(cell(kKey));
    const std::string_view value = job_.purpose == Purpose::kRecall ? "" : Trim(cell(kValue));
    if (!key.empty() || !value.empty()) return ParsePatterns(key, value, item);
    return Placed(kKey, Invalid("expected a key, but the row %s has none there", Quoted(row)));
  }

  bool IsKey(std::string_view text) const {
    return ParsePattern(text, job_.spec.key_bits, job_.options.notation).ok();
  }

  // Splits by the delimiter that gives the most cells, and returns it. Spaces are a last resort.
  char SplitBest(std::string_view row) {
    char best = delimiters_[0];
    size_t most = 1;
    for (const char delimiter : delimiters_) {
      if ((delimiter != ' ' || most == 1) && splitter_.Split(row, delimiter) &&
          splitter_.cells().size() > most) {
        best = delimiter;
        most = splitter_.cells().size();
      }
    }
    splitter_.Split(row, best);
    return best;
  }

  // Takes the cells that the splitter holds as the header. The rows above it were titles.
  absl::Status TakeHeader(char delimiter) {
    const Cells& cells = splitter_.cells();
    absl::StatusOr<Columns> columns =
        ColumnsOfHeader(cells, cells.size() == 1 ? kNoDelimiter : delimiter, job_);
    if (!columns.ok()) return At(Line(position()), columns.status());
    columns_ = *std::move(columns);
    header_line_ = position();
    held_comments_.clear();
    unexplained_ = absl::OkStatus();
    return absl::OkStatus();
  }

  // Reads a row that has no header above it.
  absl::Status ParseFirst(std::string_view row, Item* item) {
    if (!job_.chosen()) return ParseLine(row, item);
    for (const Field field : kFields) {
      if (job_.column(field).empty() || ColumnNumber(job_.column(field))) continue;
      return Invalid("%s: expected a header with a column named %s, but found %s", Line(position()),
                     Quoted(HeaderMark(job_)), Quoted(row));
    }
    absl::Status first;
    std::string candidates(1, SplitBest(row));
    candidates += delimiters_;
    for (const char delimiter : candidates) {
      if (!first.ok() && row.find(delimiter) == kNowhere) continue;
      splitter_.Split(row, delimiter);
      columns_ = ColumnsByNumber(row, splitter_.cells(), delimiter, job_);
      absl::Status status = ParseCells(row, item);
      if (status.ok()) return status;
      first.Update(status);
    }
    columns_.reset();
    return first;
  }

  // Handles a row that no data came before: data, a header, or something to hold against the file
  // unless a header follows.
  absl::Status Begin(std::string_view row, Item* item) {
    if (const std::string_view text = Trim(row); text.size() == 5 && text.starts_with("sep=")) {
      delimiters_.assign(1, text[4]);  // Excel's way to name the delimiter
      return absl::OkStatus();
    }
    absl::Status status = header_line_ != 0 ? ParseCells(row, item) : absl::OkStatus();
    if (header_line_ == 0 || !status.ok()) {
      for (const char delimiter : delimiters_) {
        if ((delimiter != ' ' || !MayBeComment(row)) && splitter_.Split(row, delimiter) &&
            IsMarkedHeader(splitter_.cells(), job_) &&
            (splitter_.cells().size() > 1 || row.find_first_of("\t,;|") == kNowhere)) {
          return TakeHeader(delimiter);
        }
      }
    }
    if (header_line_ == 0) status = ParseFirst(row, item);
    if (status.ok()) return StartData(row);
    if (header_line_ == 0 && MayBeComment(row)) {
      CountComment();
      if (held_bytes_ < kMaxHeldCommentBytes) held_comments_.emplace_back(position(), row);
      held_bytes_ += row.size() + sizeof(std::string);
      return absl::OkStatus();
    }

    const char delimiter = SplitBest(row);
    size_t names = CountNames(splitter_.cells());
    if (delimiter == ' ') names = std::min<size_t>(names, 1);  // they may be the words of a title
    const bool most_names = names > most_names_;
    if (most_names) most_names_ = names;
    if (most_names && HeaderMark(job_).empty() && NamesTheKey() && TakeHeader(delimiter).ok()) {
      guessed_header_ = Quoted(row);
      return absl::OkStatus();
    }
    // Only a header of words could itself be a title, and have more below it.
    if (header_line_ != 0 && columns_->delimiter != ' ') return status;
    if (unexplained_.ok() || (most_names && names > 1)) {
      unexplained_ = WithRemedy(status, row, names);
    }
    // Whoever types a wrong pattern into a pipe is not kept waiting for a header.
    const bool typed = !input_.size() && row.find_first_not_of("0123456789abcdefx? ") == kNowhere;
    return typed || ++titles_ > kMaxTitleRows ? unexplained_ : absl::OkStatus();
  }

  // Whether the splitter's cells have something in the column that was chosen for the key.
  bool NamesTheKey() const {
    const size_t number = ColumnNumber(job_.column(kKey)).value_or(kNoColumn);
    return number <= splitter_.cells().size() && !splitter_.cells()[number - 1].empty();
  }

  // Adds to the refusal of a first row, whose cells the splitter holds.
  absl::Status WithRemedy(const absl::Status& status, std::string_view row, size_t names) const {
    if (row.find('\0') != kNowhere) {
      return Invalid("%s: is not UTF-8 text, NumPy, PNG or PBM (save it as one of them)",
                     input_.name());
    }
    const auto with = [&](std::string_view remedy) {
      return Invalid("%s (%s)", status.message(), remedy);
    };
    if (names > 0 && job_.column(kKey).empty()) {
      return with(
          "if this is a header, choose the key's column with --key-column; if it is a "
          "title, start it with #");
    }
    if (names > 0 && HeaderMark(job_).empty()) return with("if this is a title, start it with #");
    const Cells& cells = splitter_.cells();
    const size_t first = cells.size() > 2 ? 0 : 1;
    for (size_t i = first; !job_.chosen() && i < std::min<size_t>(cells.size(), 100); ++i) {
      if (cells[i].size() < 3 || !IsKey(cells[i])) continue;
      return with(absl::StrFormat("to choose columns, use --key-column %d and its like", i + 1));
    }
    return status;
  }

  absl::Status StartData(std::string_view row) {
    ENGRAM_RETURN_IF_ERROR(unexplained_);
    form_.delimiter = columns_ ? columns_->delimiter : SplitBest(row);
    form_.cells = splitter_.cells().size();
    if (columns_ && columns_->rest) form_.cells = columns_->count;
    for (const auto& [line, comment] : held_comments_) {
      ENGRAM_RETURN_IF_ERROR(CheckComment(comment, line));
    }
    in_data_ = true;
    if (!columns_) return absl::OkStatus();
    delimiters_.assign(1, columns_->delimiter);
    if (!guessed_header_.empty()) {
      job_.Note(
          absl::StrFormat("%s: taking %s as the header", Line(header_line_), guessed_header_));
    }
    if (job_.purpose == Purpose::kStore && !columns_->unread.empty()) {
      job_.Note(absl::StrFormat("%s: leaving out the columns %s", input_.name(), columns_->unread));
    }
    return absl::OkStatus();
  }

  Input& input_;
  Job& job_;
  RowReader rows_;
  CellSplitter splitter_;
  std::string delimiters_;          // those that the file may have, likeliest first
  std::optional<Columns> columns_;  // none for lines of `KEY [VALUE]`
  bool in_data_ = false;
  RowForm form_;
  uint64_t comments_ = 0;
  uint64_t first_comment_ = 0;

  // What the rows above the data have shown.
  uint64_t header_line_ = 0;
  std::string guessed_header_;  // quoted, if no known name marks it
  size_t most_names_ = 0;
  int titles_ = 0;
  std::vector<std::pair<uint64_t, std::string>> held_comments_;  // with their lines
  size_t held_bytes_ = 0;
  absl::Status unexplained_;  // the refusal of a row that is a title only if a header follows
};

}  // namespace

std::unique_ptr<Source> NewTableSource(Input* input, Job* job, Format format) {
  return std::make_unique<TableSource>(input, job, format);
}

}  // namespace engram::files
