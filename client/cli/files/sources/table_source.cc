// Lines of `KEY [VALUE]`, and tables with or without a header. The rows up to the first that holds
// data decide which the file is.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "engram/status.h"
#include "files/sources/cells.h"
#include "files/sources/columns.h"
#include "files/sources/comments.h"
#include "files/sources/row_parser.h"
#include "files/sources/source.h"

namespace engram::files {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr int kMaxTitleRows = 100;
constexpr size_t kMaxHeldCommentBytes = size_t{1} << 20;
// The delimiter of a table with one column, whose bits may then have any separator.
constexpr char kNoDelimiter = '\n';

class TableSource final : public Source {
 public:
  TableSource(Input* input, ReadContext* context, Format format)
      : input_(*input),
        context_(*context),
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
        ENGRAM_RETURN_IF_ERROR(ReadOpeningRow(row, item));
        if (in_data_) return absl::OkStatus();
      } else if (columns_) {
        return parser_.ParseCells(row, item);
      } else if (absl::ascii_isalnum(row[0]) || !MayBeComment(row)) {
        return parser_.ParseLine(row, item);
      } else {
        ENGRAM_RETURN_IF_ERROR(CheckComment(row, position()));
        CountComment();
      }
    }
  }

  uint64_t position() const override { return rows_.line(); }

  std::string Place(uint64_t line, Field field) const override {
    return parser_.Place(line, field);
  }

 private:
  std::string Line(uint64_t line) const { return parser_.Line(line); }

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
    context_.Note(absl::StrFormat("%s: skipped %d comment %s line %d", input_.name(), comments_,
                                  comments_ == 1 ? "line, which is" : "lines, starting at",
                                  first_comment_));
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
        ColumnsOfHeader(cells, cells.size() == 1 ? kNoDelimiter : delimiter, context_);
    if (!columns.ok()) return At(Line(position()), columns.status());
    columns_ = *std::move(columns);
    if (header_line_ != 0) guessed_header_.clear();
    header_line_ = position();
    held_comments_.clear();
    unexplained_ = absl::OkStatus();
    return absl::OkStatus();
  }

  // Reads a row that has no header above it.
  absl::Status ParseFirst(std::string_view row, Item* item) {
    for (const Field field : kFields) {
      if (context_.column(field).empty() || ColumnNumber(context_.column(field))) continue;
      return Invalid("%s: expected a header with a column named %s, but found %s", Line(position()),
                     Quoted(HeaderMark(context_)), Quoted(row));
    }
    absl::Status first = context_.chosen() ? absl::OkStatus() : parser_.ParseLine(row, item);
    if (!context_.chosen() && first.ok()) return first;
    std::string candidates(1, SplitBest(row));
    columns_ = SpreadColumns(splitter_.cells(), candidates[0], context_);
    if (columns_ && parser_.ParseCells(row, item).ok()) return absl::OkStatus();
    for (const char delimiter : context_.chosen() ? candidates + delimiters_ : "") {
      if (!first.ok() && row.find(delimiter) == kNowhere) continue;
      splitter_.Split(row, delimiter);
      columns_ = ColumnsByNumber(row, splitter_.cells(), delimiter, context_);
      absl::Status status = parser_.ParseCells(row, item);
      if (status.ok()) return status;
      first.Update(status);
    }
    columns_.reset();
    return first;
  }

  // Decides what a row is while no data has been seen. It tries these in turn:
  //   1. The row is a header, by its names. It then replaces any header above it.
  //   2. It is the first row of data, which goes into `item`.
  //   3. It is a comment.
  //   4. It is a title, or a header that has no known name. Its error is kept, and is reported
  //      later unless a header turns up.
  absl::Status ReadOpeningRow(std::string_view line, Item* item) {
    const std::string row(line);  // looking ahead may move the input's buffer
    if (const std::string_view text = Trim(row); text.size() == 5 && text.starts_with("sep=")) {
      delimiters_.assign(1, text[4]);  // Excel's way to name the delimiter
      return absl::OkStatus();
    }
    ConfirmHeader(row, item);
    absl::Status status = header_line_ != 0 ? parser_.ParseCells(row, item) : absl::OkStatus();
    if (header_line_ == 0 || !status.ok()) {
      if (const std::optional<char> delimiter = SplitHeader(row)) return TakeHeader(*delimiter);
    }
    if (header_line_ == 0) {
      status = ParseFirst(row, item);
      if (status.ok()) ENGRAM_RETURN_IF_ERROR(CheckNotLabels(row));
    }
    if (status.ok()) return StartData(row);
    if (header_line_ == 0 && MayBeComment(row)) {
      CountComment();
      if (held_bytes_ < kMaxHeldCommentBytes) held_comments_.emplace_back(position(), row);
      held_bytes_ += row.size() + sizeof(std::string);
      return absl::OkStatus();
    }
    return context_.options.header ? status : GuessHeader(row, status);
  }

  // Splits the row and returns its delimiter, if it is surely a header: it has the name that marks
  // one, the user says so, or it is what pandas writes above an index, such as ",0".
  std::optional<char> SplitHeader(std::string_view row) {
    if (context_.options.header == false) return std::nullopt;
    for (const char delimiter : delimiters_) {
      if ((delimiter != ' ' || !MayBeComment(row)) && splitter_.Split(row, delimiter) &&
          IsMarkedHeader(splitter_.cells(), context_) &&
          (splitter_.cells().size() > 1 || row.find_first_of("\t,;|") == kNowhere)) {
        return delimiter;
      }
    }
    if (header_line_ != 0 || MayBeComment(row)) return std::nullopt;
    const char delimiter = SplitBest(row);
    if (context_.options.header) {
      if (comments_ > 0) guessed_header_ = Quoted(row);  // the user may have meant a comment
      return delimiter;
    }
    const Cells& cells = splitter_.cells();
    const Labels labels = FindLabels(cells);
    const bool value_alone =
        context_.purpose == Purpose::kComplete && context_.spec.hetero() && labels.count == 1;
    if (!labels.alone || labels.first == 0 || value_alone) return std::nullopt;
    guessed_header_ = Quoted(row);
    return delimiter;
  }

  // Refuses a first row that reads as data, if its key may as well be pandas' label for the column
  // and one of the next rows that have arrived holds far longer text there.
  absl::Status CheckNotLabels(std::string_view row) {
    constexpr size_t kRowsCompared = 20;
    const char delimiter = SplitBest(row);
    const Cells& cells = splitter_.cells();
    const Labels labels = FindLabels(cells);
    const size_t end = labels.first + labels.count;
    const auto labelled = [&](size_t index) { return index >= labels.first && index < end; };
    const bool key_is_label =
        !columns_ ? labels.alone
        : columns_->key_parts.empty()
            ? labelled(columns_->index[kKey])
            : std::all_of(columns_->key_parts.begin(), columns_->key_parts.end(), labelled);
    if (!key_is_label || context_.options.header || delimiter == ' ') return absl::OkStatus();
    const auto length = [&] {
      size_t sum = 0;
      for (size_t i = labels.first; i < std::min(end, cells.size()); ++i) sum += cells[i].size();
      return sum;
    };
    const size_t most = length() + 2;
    // A cue is answered at once, but what is stored must not depend on when the next row arrives.
    const bool waits = context_.purpose == Purpose::kStore;
    const bool might_wait = input_.may_wait();
    input_.set_may_wait(true);
    std::string_view next;
    ENGRAM_RETURN_IF_ERROR(input_.Peek(waits ? std::size("\r\n") : 0, &next));
    input_.set_may_wait(might_wait);
    bool doubtful = false;
    for (size_t rows = 0; rows < kRowsCompared && !doubtful; ++rows) {
      next.remove_prefix(std::min(next.find_first_not_of("\r\n"), next.size()));
      const std::string_view line = next.substr(0, next.find_first_of("\r\n"));
      next.remove_prefix(line.size());
      splitter_.Split(line, delimiter);
      doubtful = length() > most;
    }
    splitter_.Split(row, delimiter);
    if (!doubtful) return absl::OkStatus();
    return Invalid(
        "%s: %s could be data, or the header that pandas writes for columns with no names "
        "(say which with --header no or --header yes)",
        Line(position()), Quoted(row));
  }

  // Takes the last row as the header after all, if it had a column for each bit or byte of the key
  // and this row fills them.
  void ConfirmHeader(std::string_view row, Item* item) {
    if (!doubted_) return;
    columns_ = std::exchange(doubted_, std::nullopt);
    // So many columns are no accident, and then what is wrong with this row is the better message.
    constexpr size_t kManyParts = 8;
    if (columns_->key_parts.size() < kManyParts && !parser_.ParseCells(row, item).ok())
      return columns_.reset();
    header_line_ = doubted_line_;
    held_comments_.clear();
    unexplained_ = absl::OkStatus();
  }

  // Handles a row above the data that was refused with `status`, and may be a title or a header.
  absl::Status GuessHeader(std::string_view row, const absl::Status& status) {
    const char delimiter = SplitBest(row);
    const Cells& cells = splitter_.cells();
    size_t names = CountNames(cells);
    if (delimiter == ' ') names = std::min<size_t>(names, 1);  // they may be the words of a title
    const bool most_names = names > most_names_;
    if (most_names) most_names_ = names;
    if (most_names && HeaderMark(context_).empty() && NamesTheKey() && TakeHeader(delimiter).ok()) {
      guessed_header_ = Quoted(row);
      return absl::OkStatus();
    }
    // Only a header of words could itself be a title, and have more below it.
    if (header_line_ != 0 && columns_->delimiter != ' ') return status;
    if (absl::StatusOr<Columns> columns = ColumnsOfHeader(cells, delimiter, context_);
        header_line_ == 0 && columns.ok() && LabelsParts(cells, *columns)) {
      doubted_ = *std::move(columns);
      doubted_line_ = position();
    }
    if (unexplained_.ok() || (most_names && names > 1)) {
      unexplained_ = WithRemedy(status, names);
    }
    // Whoever types a wrong pattern into a pipe is not kept waiting for a header.
    const bool typed = !input_.size() && row.find_first_not_of("0123456789abcdefx? ") == kNowhere;
    return typed || ++titles_ > kMaxTitleRows ? unexplained_ : absl::OkStatus();
  }

  // Whether the splitter's cells have something in the column that was chosen for the key.
  bool NamesTheKey() const {
    const size_t number = ColumnNumber(context_.column(kKey)).value_or(kNoColumn);
    return number <= splitter_.cells().size() && !splitter_.cells()[number - 1].empty();
  }

  // Adds to the refusal of a first row, whose cells the splitter holds.
  absl::Status WithRemedy(const absl::Status& status, size_t names) const {
    const auto with = [&](std::string_view remedy) {
      return Invalid("%s (%s)", status.message(), remedy);
    };
    if (names > 0 && context_.column(kKey).empty()) {
      return with(
          "if this is a header, choose the key's column with --key-column or, if it has a column "
          "a bit, choose the others with --id-column and its like; if it is a title, start it with "
          "#");
    }
    if (names > 0 && HeaderMark(context_).empty())
      return with("if this is a title, start it with #");
    const Cells& cells = splitter_.cells();
    if (FindLabels(cells).alone) return with("if this is a header, use --header yes");
    const size_t first = cells.size() > 2 ? 0 : 1;
    for (size_t i = first; !context_.chosen() && i < std::min<size_t>(cells.size(), 100); ++i) {
      if (cells[i].size() < 3 || !context_.IsKey(cells[i])) continue;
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
    if (columns_->parts_out_of_order && !context_.options.header) {
      return Invalid(
          "%s: the key's columns are not in the order of their numbers (sort them, or "
          "read them from left to right with --header yes)",
          Line(header_line_));
    }
    delimiters_.assign(1, columns_->delimiter);
    if (!guessed_header_.empty()) {
      context_.Note(
          absl::StrFormat("%s: taking %s as the header", Line(header_line_), guessed_header_));
    }
    if (context_.purpose == Purpose::kStore && !columns_->left_for_key.empty()) {
      context_.Note(absl::StrFormat("%s: taking %s as the key, since no flag chose one",
                                    input_.name(), columns_->left_for_key));
    }
    if (context_.purpose == Purpose::kStore && !columns_->unread.empty()) {
      context_.Note(
          absl::StrFormat("%s: leaving out the columns %s", input_.name(), columns_->unread));
    }
    return absl::OkStatus();
  }

  Input& input_;
  ReadContext& context_;
  RowReader rows_;
  CellSplitter splitter_;
  std::string delimiters_;          // those that the file may have, likeliest first
  std::optional<Columns> columns_;  // none for lines of `KEY [VALUE]`
  RowParser parser_{input_, rows_, columns_, &splitter_, &context_};
  bool in_data_ = false;
  RowForm form_;
  uint64_t comments_ = 0;
  uint64_t first_comment_ = 0;

  // What the rows above the data have shown.
  uint64_t header_line_ = 0;
  std::string guessed_header_;      // quoted, if no known name marks it
  std::optional<Columns> doubted_;  // of the last row, if only the next can show it to be a header
  uint64_t doubted_line_ = 0;
  size_t most_names_ = 0;
  int titles_ = 0;
  std::vector<std::pair<uint64_t, std::string>> held_comments_;  // with their lines
  size_t held_bytes_ = 0;
  absl::Status unexplained_;  // the refusal of a row that is a title only if a header follows
};

}  // namespace

std::unique_ptr<Source> NewTableSource(Input* input, ReadContext* context, Format format) {
  return std::make_unique<TableSource>(input, context, format);
}

}  // namespace engram::files
