// The contract of an `exact` memory, as plain loops over strings of '0', '1' and '?'. It shares no
// code with the product.

#ifndef ENGRAM_TESTS_SUPPORT_NAIVE_MEMORY_H_
#define ENGRAM_TESTS_SUPPORT_NAIVE_MEMORY_H_

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace naive {

struct Item {
  std::string id;
  std::string key;
  std::string value;
  std::string payload;
  std::set<std::string> tags;

  friend bool operator==(const Item&, const Item&) = default;
};

struct Question {
  std::string key;  // either may be empty
  std::string value;
  std::optional<size_t> top;
  std::optional<int> radius;
  std::set<std::string> tags;
};

struct Answer {
  std::string verdict;
  std::string key;
  std::string value;
  std::vector<std::pair<std::string, int>> matches;  // id and distance

  friend bool operator==(const Answer&, const Answer&) = default;
};

struct Memory {
  std::string unknown;      // "", "wildcard" or "missing"
  std::vector<Item> items;  // oldest first

  std::optional<int> Distance(const Question& question, const Item& item) const {
    int known = 0;
    int compared = 0;
    int distance = 0;
    for (size_t i = 0; i < question.key.size(); ++i) {
      const bool both = question.key[i] != '?' && item.key[i] != '?';
      known += question.key[i] != '?' ? 1 : 0;
      compared += both ? 1 : 0;
      distance += both && question.key[i] != item.key[i] ? 1 : 0;
    }
    if (unknown == "missing" && known > 0) {
      if (compared * 2 < known) return std::nullopt;
      const int scaled = distance * static_cast<int>(item.key.size());
      distance = scaled / compared + (scaled % compared != 0 ? 1 : 0);
    }
    for (size_t i = 0; i < question.value.size(); ++i) {
      distance += question.value[i] != '?' && question.value[i] != item.value[i] ? 1 : 0;
    }
    return distance;
  }

  // Distance, wildcards and age of each item that counts, best first.
  std::vector<std::tuple<int, long, size_t>> Rank(const Question& question) const {
    std::vector<std::tuple<int, long, size_t>> ranked;
    for (size_t age = 0; age < items.size(); ++age) {
      const Item& item = items[age];
      if (!std::includes(item.tags.begin(), item.tags.end(), question.tags.begin(),
                         question.tags.end())) {
        continue;
      }
      const std::optional<int> distance = Distance(question, item);
      if (!distance || (question.radius && *distance > *question.radius)) continue;
      const long wild =
          unknown == "wildcard" ? std::count(item.key.begin(), item.key.end(), '?') : 0;
      ranked.emplace_back(*distance, wild, age);
    }
    std::sort(ranked.begin(), ranked.end());
    return ranked;
  }

  Answer Complete(const Question& question) const {
    const auto ranked = Rank(question);
    const bool blank = (question.key + question.value).find_first_of("01") == std::string::npos;
    if (blank || ranked.empty()) return {"no_match"};
    const auto [best, best_wild, best_age] = ranked[0];
    Answer answer{question.radius || best == 0 ? "match" : "nearest", items[best_age].key,
                  items[best_age].value};
    const size_t top = question.top.value_or(question.radius ? ranked.size() : 1);
    for (const auto& [distance, wild, age] : ranked) {
      if (answer.matches.size() < top) answer.matches.emplace_back(items[age].id, distance);
      if (age == best_age || distance != best || wild != best_wild) continue;
      answer.verdict = "ambiguous";
      Blur(answer.key, items[age].key);
      Blur(answer.value, items[age].value);
    }
    return answer;
  }

  // The fate, followed by the blocking id if it is "skipped".
  std::string Store(const Item& item, std::optional<int> unless_within) {
    if (std::count(items.begin(), items.end(), item) != 0) return "unchanged";
    if (unless_within) {
      for (const auto& [distance, wild, age] : Rank({.key = item.key, .radius = unless_within})) {
        if (items[age].id != item.id) return "skipped" + items[age].id;
      }
    }
    const bool replaced = Delete(item.id);
    items.push_back(item);
    return replaced ? "replaced" : "created";
  }

  bool Delete(const std::string& id) {
    return std::erase_if(items, [&](const Item& item) { return item.id == id; }) != 0;
  }

  static void Blur(std::string& pattern, const std::string& other) {
    for (size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] != other[i]) pattern[i] = '?';
    }
  }
};

}  // namespace naive

#endif  // ENGRAM_TESTS_SUPPORT_NAIVE_MEMORY_H_
