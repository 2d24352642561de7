#include "output/answers.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "engram/json.h"
#include "output/closeness.h"
#include "output/sheet.h"
#include "output/text.h"

namespace engram::cli {
namespace {

std::string JoinedTags(const Item& item) { return absl::StrJoin(item.tags, ", "); }

// The cells from SCORE to ID.
void AddMatch(const Match& match, Table& table) {
  AddCloseness(match, table);
  table.AddCell(match.variant ? std::to_string(*match.variant) : std::string());
  table.AddCell(match.item.id);
}

// Fingerprints and iris codes have thousands of bits, which would bury a table of their matches.
void Abbreviate(const Result& result, std::string& pattern) {
  constexpr size_t kLongest = 66;
  constexpr size_t kKept = 24;
  if (pattern.size() <= kLongest || result.matches.empty()) return;
  const Match& best = result.matches.front();
  if (best.score || best.shift) pattern.replace(kKept, std::string::npos, "...");
}

// As wide as the terminal allows, or a row of the picture a line.
void AppendNetInputs(const Step& step, std::optional<files::Shape> shape, std::string& out) {
  std::vector<std::string> numbers;
  size_t width = 1;
  for (const double input : step.net_inputs) {
    width = std::max(width, numbers.emplace_back(Rounded(input)).size());
  }
  const bool pictured = shape && shape->pixels() == numbers.size();
  const size_t per_line = pictured ? shape->columns : std::max<size_t>(1, 69 / (width + 1));
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (i % per_line == 0) out += i == 0 ? "net inputs " : "\n           ";
    out.append(width + 1 - numbers[i].size(), ' ').append(numbers[i]);
  }
  if (!numbers.empty()) out += '\n';
}

void AppendTrace(const Result& result, Notation notation, std::optional<files::Shape> shape,
                 std::string& out) {
  for (size_t i = 0; i < result.trace.size(); ++i) {
    const Step& step = result.trace[i];
    absl::StrAppendFormat(&out, "\nstep %d: %s layer, energy %s\n", i + 1, Name(step.layer),
                          Rounded(step.energy));
    AppendNetInputs(step, shape, out);
    Sheet sheet(notation, shape);
    sheet.Add("state     ", step.state);
    sheet.WriteTo(out);
  }
}

void AppendMatches(const Result& result, Notation notation, std::optional<files::Shape> shape,
                   std::string& out) {
  // A pattern is worth a column unless it is a picture, or the answer above shows it.
  const auto cell = [&](const Pattern& pattern) {
    const bool shown =
        result.matches.size() == 1 &&
        (pattern == result.output || pattern == result.key || pattern == result.value);
    std::string text = shown || Fits(pattern, shape) ? "" : FormatPattern(pattern, notation);
    Abbreviate(result, text);
    return text;
  };
  Table table(
      AroundCloseness({}, {{"VARIANT", true}, {"ID"}, {"KEY"}, {"VALUE"}, {"TAGS"}, {"PAYLOAD"}}));
  for (const Match& match : result.matches) {
    const Item& item = match.item;
    AddMatch(match, table);
    table.AddCells({cell(item.key), cell(item.value), JoinedTags(item), item.payload});
  }
  table.WriteTo(out);
}

}  // namespace

void AppendJsonAnswer(const files::LabelledCue& cue, const Result& result, std::string& out) {
  const Notation notation = cue.notation;
  JsonObject json = JsonLine(out);
  AddMembers(result, notation, json);
  json.Bits("cue", cue.cue.key, notation).Bits("value_cue", cue.cue.value, notation);
  if (!cue.label.empty()) json.Text("label", cue.label);
  json.Number("revision", result.revision);
}

void AppendAnswerSheet(const files::LabelledCue& cue, const Result& result,
                       std::optional<files::Shape> shape, std::string& out) {
  Sheet sheet(cue.notation, shape);
  sheet.Add("label", cue.label);
  sheet.Add("cue", cue.cue.key);
  sheet.Add("value cue", cue.cue.value);
  sheet.Add("output", result.output);
  sheet.Add("key", result.key);
  sheet.Add("value", result.value);
  sheet.Add("verdict", Name(result.verdict));
  if (result.stop) sheet.Add("steps", absl::StrFormat("%d, %s", result.steps, Name(*result.stop)));
  sheet.WriteTo(out);
  AppendMatches(result, cue.notation, shape, out);
  AppendTrace(result, cue.notation, shape, out);
}

AnswerTable::AnswerTable()
    : table_(AroundCloseness(
          {{"CUE"}, {"VERDICT"}},
          {{"VARIANT", true}, {"ID"}, {"TAGS"}, {"PAYLOAD"}, {"OUTPUT"}, {"KEY"}, {"VALUE"}})) {}

void AnswerTable::Add(uint64_t number, const files::LabelledCue& cue, const Result& result) {
  const std::string name = cue.label.empty() ? std::to_string(number) : cue.label;
  for (size_t row = 0; row < std::max<size_t>(1, result.matches.size()); ++row) {
    table_.AddCells({name, Name(result.verdict)});
    if (result.matches.empty()) {
      table_.AddCells({"", "", "", "", "", "", ""});
    } else {
      const Match& match = result.matches[row];
      AddMatch(match, table_);
      table_.AddCells({JoinedTags(match.item), match.item.payload});
    }
    for (const Pattern* pattern : {&result.output, &result.key, &result.value}) {
      pattern_.clear();
      if (row == 0) AppendPattern(*pattern, cue.notation, &pattern_);
      if (pattern == &result.output) Abbreviate(result, pattern_);
      table_.AddCell(pattern_);
    }
  }
}

}  // namespace engram::cli
