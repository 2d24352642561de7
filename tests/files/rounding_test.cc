// Integers that have been through floating point.

#include <gtest/gtest.h>

#include <charconv>
#include <functional>
#include <random>
#include <string>

#include "absl/strings/str_format.h"
#include "text.h"

namespace engram::files {
namespace {

using Writer = std::function<std::string(uint64_t)>;

// The digits of a number such as "1.25e+18", and the zeros that its exponent stands for.
std::string Expanded(std::string scientific) {
  const size_t e = scientific.find('e');
  const size_t length = std::stoi(scientific.substr(e + 1)) + 1;
  scientific.resize(e);
  std::erase(scientific, '.');
  scientific.resize(length, '0');
  return scientific;
}

std::string AsJavaScript(uint64_t number) {
  char text[32];
  const auto end =
      std::to_chars(text, text + 32, static_cast<double>(number), std::chars_format::scientific);
  return Expanded({text, end.ptr});
}

class Rounding : public Text {
 protected:
  Rounding() {
    spec.key_bits = 64;
    options.notation = Notation::kInt;
  }

  std::string Rows(int count, const Writer& write) {
    std::string rows;
    for (int i = 0; i < count; ++i) rows += write(random_()) + "\n";
    return rows;
  }

 private:
  std::mt19937_64 random_{1};
};

TEST_F(Rounding, EveryWayToWriteADoubleIsRefused) {
  const Writer writers[] = {
      AsJavaScript,
      [](uint64_t n) { return AsJavaScript(n >> 1).insert(0, 1, '-'); },
      [](uint64_t n) { return Expanded(absl::StrFormat("%.16e", static_cast<double>(n))); },
      [](uint64_t n) { return Expanded(absl::StrFormat("%.14e", static_cast<double>(n))); },
      [](uint64_t n) { return absl::StrFormat("%.0f", static_cast<double>(n)); },
      [](uint64_t n) {
        return absl::StrFormat("%.0f", static_cast<double>(static_cast<int64_t>(n)));
      },
  };
  for (const Writer& write : writers) {
    for (int file = 0; file < 20; ++file) Refuses(Rows(8, write), {"rounded to a double"});
  }
  const Writer exact = [](uint64_t n) { return std::to_string(n); };
  Refuses(Rows(2000, exact) + Rows(500, AsJavaScript), {"rounded to a double"});
  Refuses(Rows(200, [](uint64_t n) { return AsJavaScript(n >> 6); }), {"rounded to a double"});
  spec.key_bits = 128;
  Refuses(Rows(2, [](uint64_t n) { return absl::StrFormat("%.0f", 1e18 * n); }), {"rounded"});
}

TEST_F(Rounding, ExactIntegersAreStored) {
  const Writer writers[] = {
      [](uint64_t n) { return std::to_string(n); },
      [](uint64_t n) { return std::to_string(static_cast<int64_t>(n)); },
      [](uint64_t n) { return std::to_string(n >> 9); },
      [](uint64_t n) { return std::to_string(n >> 11); },
      [](uint64_t n) { return std::to_string(n << 8); },
      [](uint64_t n) { return std::to_string(n << 15); },
      [](uint64_t n) { return std::to_string(uint64_t{1} << n % 64); },
  };
  for (const Writer& write : writers) {
    for (const int count : {1, 2, 3, 8, 8, 8, 50, 20000}) {
      EXPECT_EQ(Items(Rows(count, write)).status(), absl::OkStatus());
    }
  }
}

}  // namespace
}  // namespace engram::files
