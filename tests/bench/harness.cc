#include "bench/harness.h"

#include <hwy/targets.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <utility>

#include "absl/strings/str_format.h"
#include "search/common/parallel.h"
#include "search/scan/scan.h"

namespace engram::bench {
namespace {

constexpr int kRounds = 5;
constexpr double kRoundSeconds = 0.04;

struct Benchmark {
  void (*run)();
  bool slow;
};

std::map<std::string, Benchmark>& Benchmarks() {
  static std::map<std::string, Benchmark> all;
  return all;
}

std::vector<std::string>& Notes() {
  static std::vector<std::string> all;
  return all;
}

std::string Microseconds(double seconds) {
  const double value = seconds * 1e6;
  return value >= 100 ? absl::StrFormat("%.0f", value) : absl::StrFormat("%.3g", value);
}

int Main(const std::vector<std::string>& arguments) {
  std::vector<std::string> names;
  for (const std::string& argument : arguments) {
    if (argument == "--no-avx512") {
      hwy::DisableTargets(HWY_AVX2 - 1);  // better targets have lower bits
    } else if (Benchmarks().contains(argument)) {
      names.push_back(argument);
    } else {
      absl::FPrintF(stderr, "usage: engram_bench [--no-avx512] [NAME]...\nnames:");
      for (const auto& [name, benchmark] : Benchmarks()) {
        absl::FPrintF(stderr, " %s%s", name, benchmark.slow ? " (slow; only if named)" : "");
      }
      absl::FPrintF(stderr, "\n");
      return 2;
    }
  }
  const bool all = names.empty();
  for (const auto& [name, benchmark] : Benchmarks()) {
    if (all && !benchmark.slow) names.push_back(name);
  }
  absl::PrintF("Engram on %s; %d threads on each side; microseconds per cue or item\n\n",
               bits::InstructionSet(), bits::Threads());
  absl::PrintF("| work | Engram | peer | its time | ratio | goal |\n");
  absl::PrintF("| --- | ---: | --- | ---: | ---: | --- |\n");
  for (const std::string& name : names) Benchmarks().at(name).run();
  absl::PrintF("\n");
  for (const std::string& note : Notes()) absl::PrintF("- %s\n", note);
  return 0;
}

}  // namespace

bool Register(std::string name, void (*run)(), bool slow) {
  return Benchmarks().emplace(std::move(name), Benchmark{run, slow}).second;
}

double Seconds(const std::function<void()>& run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::vector<double> Race(const std::vector<Side>& sides) {
  std::vector<std::vector<double>> samples(sides.size());
  for (int round = 0; round < kRounds; ++round) {
    for (size_t s = 0; s < sides.size(); ++s) {
      double seconds = 0;
      double units = 0;
      while (seconds < kRoundSeconds) {
        seconds += Seconds(sides[s].run);
        units += static_cast<double>(sides[s].units);
      }
      samples[s].push_back(seconds / units);
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& times : samples) {
    std::sort(times.begin(), times.end());
    medians.push_back(times[kRounds / 2]);
  }
  return medians;
}

void Report(std::string_view work, double engram_seconds, std::string_view peer,
            double peer_seconds, double goal) {
  const double ratio = peer_seconds / engram_seconds;
  absl::PrintF("| %s | %s | %s | %s | %.*fx | %s |\n", work, Microseconds(engram_seconds), peer,
               Microseconds(peer_seconds), ratio < 2 ? 2 : (ratio < 20 ? 1 : 0), ratio,
               goal == 0 ? "" : absl::StrFormat("%.3gx%s", goal, ratio < goal ? ", missed" : ""));
  std::fflush(stdout);
}

void Compare(std::string_view work, const Side& engram, const std::vector<Side>& peers,
             double goal) {
  std::vector<Side> sides = peers;
  sides.push_back(engram);
  const std::vector<double> times = Race(sides);
  const size_t best = std::min_element(times.begin(), times.end() - 1) - times.begin();
  Report(work, times.back(), peers[best].name, times[best], goal);
}

void Note(std::string text) {
  if (std::count(Notes().begin(), Notes().end(), text) == 0) Notes().push_back(std::move(text));
}

void Require(bool ok, std::string_view what) {
  if (ok) return;
  absl::FPrintF(stderr, "engram_bench: %s\n", what);
  std::exit(1);
}

void Require(const absl::Status& status) {
  if (!status.ok()) Require(false, status.ToString());
}

}  // namespace engram::bench

int main(int argc, char** argv) { return engram::bench::Main({argv + 1, argv + argc}); }
