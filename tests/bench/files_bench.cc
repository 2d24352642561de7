// Times the reading of each format and the writing of patterns, in nanoseconds per item. Keys have
// 256 bits, or 64 in the last two rows.

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "engram/json.h"
#include "files/reader.h"
#include "files/sample.h"

namespace engram::files {
namespace {

constexpr size_t kItems = 1000000;
constexpr uint32_t kBits = 256;

using Writer = std::function<void(const Item&, std::string*)>;

// The best of three runs.
double NanosecondsPerItem(const std::function<void()>& run) {
  std::chrono::duration<double, std::nano> best = std::chrono::hours(1);
  for (int i = 0; i < 3; ++i) {
    const auto start = std::chrono::steady_clock::now();
    run();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count() / kItems;
}

void Measure(const char* title, const char* name, const std::string& header,
             const std::vector<Item>& items, const Writer& write,
             Notation notation = Notation::kAuto) {
  std::string bytes;
  const double writing = NanosecondsPerItem([&] {
    bytes = header;
    for (const Item& item : items) write(item, &bytes);
  });
  const Sample file(name, bytes);
  const auto open = [&] {
    return Reader::Open(file.path(), {.key_bits = items[0].key.width()}, Purpose::kStore,
                        {.notation = notation})
        .value();
  };
  std::vector<std::unique_ptr<Reader>> checked;
  const double checking = NanosecondsPerItem([&] {
    if (checked.emplace_back(open())->Check().value() != kItems) std::abort();
  });
  std::vector<Item> batch;
  const double reading = NanosecondsPerItem([&] {
    do {
      if (!checked.back()->Read(4096, &batch).ok()) std::abort();
    } while (!batch.empty());
    checked.pop_back();
  });
  absl::PrintF("%-24s %6.0f %6.0f %6.0f\n", title, checking, reading, writing);
}

std::string NpyHeader(const char* type, size_t columns) {
  return absl::StrFormat(
      "\x93NUMPY\x01%c\x76%c%-117s\n", 0, 0,
      absl::StrFormat("{'descr': '%s', 'fortran_order': False, 'shape': (%d, %d), }", type, kItems,
                      columns));
}

Writer Row(bool with_id, Notation notation) {
  return [=](const Item& item, std::string* out) {
    if (with_id) out->append(item.id) += ',';
    AppendPattern(item.key, notation, out);
    *out += '\n';
  };
}

// The same items with keys of 64 bits.
std::vector<Item> Narrowed(std::vector<Item> items) {
  for (Item& item : items) item.key = Pattern::FromWords(64, item.key.ones().data());
  return items;
}

void Run() {
  std::mt19937_64 random(1);
  std::vector<Item> items(kItems);
  for (size_t i = 0; i < kItems; ++i) {
    const std::array<uint64_t, 4> words = {random(), random(), random(), random()};
    items[i] = {absl::StrFormat("%07d.jpg", i), Pattern::FromWords(kBits, words.data())};
  }
  absl::PrintF("%-24s %6s %6s %6s\n", "ns per item", "check", "read", "write");
  Measure("lines of hex", "a.txt", "", items, Row(false, Notation::kHex));
  Measure("lines of bits", "a.txt", "", items, Row(false, Notation::kBits));
  Measure("CSV of id and hex", "a.csv", "id,key\n", items, Row(true, Notation::kHex));
  Measure("JSON Lines of id and hex", "a.jsonl", "", items,
          [](const Item& item, std::string* out) { AppendJsonLine(item, Notation::kHex, out); });
  Measure(".npy of packed bytes", "a.npy", NpyHeader("|u1", kBits / 8), items,
          [](const Item& item, std::string* out) { *out += item.key.ToBytes(); });
  Measure(".npy of bools", "a.npy", NpyHeader("|b1", kBits), items,
          [](const Item& item, std::string* out) {
            for (const char bit : FormatPattern(item.key, Notation::kBits))
              *out += static_cast<char>(bit - '0');
          });
  Measure("JSON Lines of bit arrays", "a.jsonl", "", Narrowed(items),
          [](const Item& item, std::string* out) {
            *out += "{\"key\":[";
            for (const char bit : item.key.ToString()) *out += {bit, ','};
            out->back() = ']';
            *out += "}\n";
          });
  Measure("CSV of id and integer", "a.csv", "id,key\n", Narrowed(items), Row(true, Notation::kInt),
          Notation::kInt);
}

}  // namespace
}  // namespace engram::files

int main() { engram::files::Run(); }
