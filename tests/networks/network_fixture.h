// A network and the items in it, with patterns as text.

#ifndef ENGRAM_TESTS_NETWORKS_NETWORK_FIXTURE_H_
#define ENGRAM_TESTS_NETWORKS_NETWORK_FIXTURE_H_

#include <algorithm>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "networks/common/network.h"

namespace engram::networks {

using Table = std::vector<std::vector<double>>;

// An item, or a cue. `value` is empty in an auto-associative memory.
struct Pair {
  std::string key;
  std::string value;
};

inline Pattern PatternOf(const std::string& text) {
  Pattern pattern(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    pattern.Set(i, text[i] == '?' ? Bit::kUnknown : static_cast<Bit>(text[i] - '0'));
  }
  return pattern;
}

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  size_t Below(size_t bound) { return engine_() % bound; }

  std::string Dense(size_t width) {
    std::string text(width, '0');
    for (char& bit : text) bit += Below(2);
    return text;
  }

  std::string Sparse(size_t width, size_t ones) {
    return Turned(std::string(width, '0'), ones, '0', '1');
  }

  // Turns `count` of the `from`s in `text`, or all of them if there are fewer, into `to`s.
  std::string Turned(std::string text, size_t count, char from, char to) {
    count = std::min<size_t>(count, std::ranges::count(text, from));
    while (count > 0) {
      char& bit = text[Below(text.size())];
      if (bit == from) bit = to, --count;
    }
    return text;
  }

  std::string Flipped(const std::string& text, size_t count) {
    std::string flipped = Sparse(text.size(), count);
    for (size_t i = 0; i < text.size(); ++i) flipped[i] = flipped[i] == text[i] ? '0' : '1';
    return flipped;
  }

  // Keeps `kept` of the 1s, and adds `wrong` others.
  std::string Thinned(const std::string& text, size_t kept, size_t wrong) {
    std::string cue = Turned(text, wrong, '0', 'x');
    cue = Turned(cue, std::ranges::count(text, '1') - kept, '1', '0');
    std::ranges::replace(cue, 'x', '1');
    return cue;
  }

 private:
  std::mt19937_64 engine_;
};

class Subject {
 public:
  explicit Subject(const MemorySpec& spec, const std::vector<Pair>& items = {})
      : spec_(spec), network_(MakeNetwork(spec)) {
    Apply(items);
  }

  // Deletes the items at the positions `doomed`, each counted after the last is gone, and stores
  // `added`, as one change.
  void Apply(const std::vector<Pair>& added, const std::vector<size_t>& doomed = {}) {
    std::vector<Words> gone;
    for (const size_t i : doomed) {
      gone.push_back(words_[i]);
      words_.erase(words_.begin() + i);
      items_.erase(items_.begin() + i);
    }
    for (const Pair& item : added) {
      Words& words = words_.emplace_back();
      for (const Pattern& side : {PatternOf(item.key), PatternOf(item.value)}) {
        words.insert(words.end(), side.ones().begin(), side.ones().end());
      }
      items_.push_back(item);
    }
    std::vector<bits::Row> all = RowsOf(words_);
    network_ = network_->Updated(
        {RowsOf(gone), std::span(all).last(added.size()), [&] { return all; }, all.size()});
  }

  std::vector<Output> Ask(const Question& question, const std::vector<Pair>& texts) const {
    std::vector<Cue> cues;
    cues.reserve(texts.size());
    for (const Pair& text : texts) cues.push_back({PatternOf(text.key), PatternOf(text.value)});
    std::vector<Output> outputs(cues.size());
    network_->Run(question, cues, outputs);
    return outputs;
  }

  Table Weights() const {
    Table weights;
    for (uint32_t i = 0; i < spec_.key_bits; ++i) weights.push_back(network_->Weights(i));
    return weights;
  }

  const MemorySpec& spec() const { return spec_; }
  const Network& network() const { return *network_; }
  const std::vector<Pair>& items() const { return items_; }

 private:
  using Words = std::vector<uint64_t>;

  static std::vector<bits::Row> RowsOf(const std::vector<Words>& items) {
    std::vector<bits::Row> rows;
    rows.reserve(items.size());
    for (const Words& words : items) rows.push_back(words.data());
    return rows;
  }

  MemorySpec spec_;
  std::shared_ptr<const Network> network_;
  std::vector<Pair> items_;
  std::vector<Words> words_;
};

}  // namespace engram::networks

#endif  // ENGRAM_TESTS_NETWORKS_NETWORK_FIXTURE_H_
