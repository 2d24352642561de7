// Measures, variants, shifts, pairs and groups, as plain loops over strings. It shares no code with
// the product.

#ifndef ENGRAM_TESTS_SUPPORT_NAIVE_MATCHING_H_
#define ENGRAM_TESTS_SUPPORT_NAIVE_MATCHING_H_

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "support/naive_memory.h"

namespace naive {

struct Rule {
  std::string measure = "hamming";
  std::optional<int> radius;
  std::optional<double> threshold;
  int shifts = 0;
  int ring = 1;
  int step = 1;
  bool prefer_oldest = false;
  std::string tag;  // if not empty, only items with it count
};

struct Close {
  std::string id;
  int distance = 0;
  double score = 0;
  int shift = 0;
  int variant = 0;

  friend bool operator==(const Close&, const Close&) = default;
};

struct Matching {
  Memory memory;
  Rule rule;

  std::string Shifted(const std::string& key, int shift) const {
    std::string moved = key;
    for (int i = 0; i < static_cast<int>(key.size()); ++i) {
      int to = (i % rule.ring + shift * rule.step) % rule.ring;
      if (to < 0) to += rule.ring;
      moved[i - i % rule.ring + to] = key[i];
    }
    return moved;
  }

  double Score(const std::string& cue, const std::string& key) const {
    double a = 0;
    double b = 0;
    double c = 0;
    for (size_t i = 0; i < cue.size(); ++i) {
      a += cue[i] == '1' ? 1 : 0;
      b += cue[i] != '?' && key[i] == '1' ? 1 : 0;
      c += cue[i] == '1' && key[i] == '1' ? 1 : 0;
    }
    if (c == 0) return 0;
    if (rule.measure == "jaccard") return c / (a + b - c);
    return rule.measure == "dice" ? 2 * c / (a + b) : c / a;
  }

  bool Counts(const Item& item) const { return rule.tag.empty() || item.tags.contains(rule.tag); }

  // Lower is better, and equal ranks tie.
  std::tuple<double, long> RankOf(const Close& close, const Item& item) const {
    if (rule.measure != "hamming") return {-close.score, 0};
    const bool specific = memory.unknown == "wildcard" && !rule.prefer_oldest;
    return {close.distance, specific ? std::count(item.key.begin(), item.key.end(), '?') : 0};
  }

  // The age of each matching item among the oldest `count`, and how it matches. The best is first.
  std::vector<std::pair<size_t, Close>> Matches(const std::vector<std::string>& variants,
                                                size_t count) const {
    std::map<size_t, Close> best;
    for (int turn = 0; turn <= 2 * rule.shifts; ++turn) {
      const int shift = turn % 2 == 1 ? -(turn + 1) / 2 : turn / 2;
      for (size_t v = 0; v < variants.size(); ++v) {
        const Question question{Shifted(variants[v], shift)};
        if (question.key.find_first_of("01") == std::string::npos) continue;
        for (size_t age = 0; age < count; ++age) {
          const Item& item = memory.items[age];
          const std::optional<int> distance = memory.Distance(question, item);
          if (!Counts(item) || !distance || *distance > rule.radius.value_or(*distance)) continue;
          Close close{item.id, *distance, 0, shift, static_cast<int>(v)};
          if (rule.measure != "hamming") {
            close.score = Score(question.key, item.key);
            if (close.score == 0 || close.score < rule.threshold.value_or(0)) continue;
          }
          if (!best.contains(age) || RankOf(close, item) < RankOf(best[age], item)) {
            best[age] = close;
          }
        }
      }
    }
    std::vector<std::pair<size_t, Close>> matches(best.begin(), best.end());
    std::stable_sort(matches.begin(), matches.end(), [&](const auto& a, const auto& b) {
      return RankOf(a.second, memory.items[a.first]) < RankOf(b.second, memory.items[b.first]);
    });
    return matches;
  }

  // The verdict, the output and the matches.
  std::tuple<std::string, std::string, std::vector<Close>> Recall(
      const std::vector<std::string>& variants, std::optional<size_t> top) const {
    const auto matches = Matches(variants, memory.items.size());
    if (matches.empty()) return {"no_match", "", {}};
    const bool limited = rule.radius || rule.threshold;
    const Close& first = matches[0].second;
    const Item& winner = memory.items[matches[0].first];
    const bool perfect = rule.measure == "hamming" ? first.distance == 0 : first.score == 1;
    std::string verdict = limited || perfect ? "match" : "nearest";
    std::string output = winner.key;
    std::vector<Close> listed;
    for (const auto& [age, close] : matches) {
      if (listed.size() < top.value_or(limited ? matches.size() : 1)) listed.push_back(close);
      const bool ties = RankOf(close, memory.items[age]) == RankOf(first, winner);
      if (close.id == first.id || !ties || rule.prefer_oldest) continue;
      verdict = "ambiguous";
      Memory::Blur(output, memory.items[age].key);
    }
    return {verdict, output, listed};
  }

  // The age of the younger item of each pair, with the age of the older and how it matches.
  std::vector<std::tuple<size_t, size_t, Close>> Pairs() const {
    std::vector<std::tuple<size_t, size_t, Close>> pairs;
    for (size_t young = 0; young < memory.items.size(); ++young) {
      if (!Counts(memory.items[young])) continue;
      for (const auto& [old, close] : Matches({memory.items[young].key}, young)) {
        const bool perfect = rule.measure == "hamming" ? close.distance == 0 : close.score == 1;
        if (rule.radius || rule.threshold || perfect) pairs.emplace_back(young, old, close);
      }
    }
    return pairs;
  }

  std::vector<std::vector<std::string>> Groups(
      const std::vector<std::tuple<size_t, size_t, Close>>& pairs) const {
    std::vector<size_t> oldest(memory.items.size());
    for (size_t age = 0; age < oldest.size(); ++age) oldest[age] = age;
    for (const auto& [young, old, close] : pairs) {
      const size_t from = std::max(oldest[young], oldest[old]);
      const size_t to = std::min(oldest[young], oldest[old]);
      if (from != to) std::replace(oldest.begin(), oldest.end(), from, to);
    }
    std::map<size_t, std::vector<std::string>> by_oldest;
    for (size_t age = 0; age < oldest.size(); ++age) {
      by_oldest[oldest[age]].push_back(memory.items[age].id);
    }
    std::vector<std::vector<std::string>> groups;
    for (const auto& [age, ids] : by_oldest) {
      if (ids.size() > 1) groups.push_back(ids);
    }
    return groups;
  }
};

}  // namespace naive

#endif  // ENGRAM_TESTS_SUPPORT_NAIVE_MATCHING_H_
