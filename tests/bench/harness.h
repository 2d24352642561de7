// Times Engram and its peers side by side, and prints a table of ratios.

#ifndef ENGRAM_TESTS_BENCH_HARNESS_H_
#define ENGRAM_TESTS_BENCH_HARNESS_H_

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace engram::bench {

// Adds a benchmark that `./dev bench NAME` runs. Use it to initialise a global. One that is `slow`
// runs only when named.
bool Register(std::string name, void (*run)(), bool slow = false);

// One way to do some work.
struct Side {
  std::string name;
  size_t units;  // the cues or items that one run handles
  std::function<void()> run;
};

// Each side's median seconds per unit, over rounds in which they take turns. Quick runs are
// repeated within a round.
std::vector<double> Race(const std::vector<Side>& sides);

// Prints a row of the table. `goal` is the ratio peer / Engram to reach, or 0 if there is none.
void Report(std::string_view work, double engram_seconds, std::string_view peer,
            double peer_seconds, double goal);

// Races Engram against the peers, and reports it against the fastest.
void Compare(std::string_view work, const Side& engram, const std::vector<Side>& peers,
             double goal);

// Prints a figure that is no ratio, below the table.
void Note(std::string text);

double Seconds(const std::function<void()>& run);

// Ends the program unless `ok`: a timing of wrong answers is worthless.
void Require(bool ok, std::string_view what);
void Require(const absl::Status& status);

template <typename T>
T Must(absl::StatusOr<T> value) {
  Require(value.status());
  return *std::move(value);
}

}  // namespace engram::bench

#endif  // ENGRAM_TESTS_BENCH_HARNESS_H_
