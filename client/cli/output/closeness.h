// How close a match or a pair is, for people.

#ifndef ENGRAM_CLI_OUTPUT_CLOSENESS_H_
#define ENGRAM_CLI_OUTPUT_CLOSENESS_H_

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string>
#include <vector>

#include "output/table.h"

namespace engram::cli {

// To three decimals. Only 1 is "1.000", and since a match's score is never 0, none is "0.000".
inline std::string ScoreText(double score) {
  if (score >= 1) return "1.000";
  const std::string digits = std::to_string(1000 + std::clamp(std::lround(score * 1000), 1L, 999L));
  return "0." + digits.substr(1);
}

// The columns that AddCloseness fills, between those `before` and those `after`.
inline std::vector<Table::Column> AroundCloseness(std::vector<Table::Column> before,
                                                  std::initializer_list<Table::Column> after) {
  before.insert(before.end(), {{"SCORE", true}, {"DISTANCE", true}, {"SHIFT", true}});
  before.insert(before.end(), after);
  return before;
}

void AddCloseness(const auto& close, Table& table) {
  table.AddCell(close.score ? ScoreText(*close.score) : std::string());
  table.AddCell(std::to_string(close.distance));
  table.AddCell(close.shift ? std::to_string(*close.shift) : std::string());
}

}  // namespace engram::cli

#endif  // ENGRAM_CLI_OUTPUT_CLOSENESS_H_
