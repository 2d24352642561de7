// The ways to write the answers of recall and complete.

#ifndef ENGRAM_CLI_OUTPUT_ANSWERS_H_
#define ENGRAM_CLI_OUTPUT_ANSWERS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "engram/types.h"
#include "files/reader.h"
#include "output/table.h"

namespace engram::cli {

// One line.
void AppendJsonAnswer(const files::LabelledCue& cue, const Result& result, std::string& out);

// A cue's whole answer for people, with its trace. Patterns that fit `shape` are drawn.
void AppendAnswerSheet(const files::LabelledCue& cue, const Result& result,
                       std::optional<files::Shape> shape, std::string& out);

// The answers to many cues, with a row per match.
class AnswerTable {
 public:
  AnswerTable();

  // `number` counts cues from 1, and stands for one that has no label.
  void Add(uint64_t number, const files::LabelledCue& cue, const Result& result);
  Table& table() { return table_; }

 private:
  Table table_;
  std::string pattern_;  // scratch
};

}  // namespace engram::cli

#endif  // ENGRAM_CLI_OUTPUT_ANSWERS_H_
