#include "search/groups.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <numeric>
#include <random>

namespace engram::bits {
namespace {

using Sets = std::vector<std::vector<size_t>>;

constexpr size_t kTableItems = 4200;
constexpr size_t kLeftOutEvery = 9;

// The groups among the keys that are not left out, by trying every pair.
Sets NaiveGroups(const std::vector<uint64_t>& keys, int radius) {
  std::vector<size_t> oldest(keys.size());
  std::iota(oldest.begin(), oldest.end(), 0);
  for (size_t young = 0; young < keys.size(); ++young) {
    for (size_t old = 0; old < young && young % kLeftOutEvery != 0; ++old) {
      if (std::popcount(keys[young] ^ keys[old]) > radius || old % kLeftOutEvery == 0) continue;
      const size_t from = std::max(oldest[young], oldest[old]);
      const size_t to = std::min(oldest[young], oldest[old]);
      if (from != to) std::replace(oldest.begin(), oldest.begin() + young + 1, from, to);
    }
  }
  std::map<size_t, std::vector<size_t>> by_oldest;
  for (size_t item = 0; item < keys.size(); ++item) by_oldest[oldest[item]].push_back(item);
  Sets groups;
  for (const auto& [first, items] : by_oldest) {
    if (items.size() > 1) groups.push_back(items);
  }
  return groups;
}

// The same by FindGroups.
Sets GroupsOf(const std::vector<uint64_t>& keys, int radius) {
  const Layout layout{64};
  std::deque<Table> tables;
  std::deque<SlotSet> allowed;
  std::vector<TableView> views;
  for (size_t begin = 0; begin < keys.size(); begin += kTableItems) {
    const size_t count = std::min(kTableItems, keys.size() - begin);
    tables.emplace_back(layout, Buffer<uint64_t>(&keys[begin], &keys[begin] + count));
    views.push_back({&tables.back(), &allowed.emplace_back(count, true)});
  }
  for (size_t i = 0; i < keys.size(); i += kLeftOutEvery)
    allowed[i / kTableItems].Erase(i % kTableItems);
  EXPECT_TRUE(tables.size() < 2 || tables[1].index()->JoinsWith(*tables[0].index()));

  const Groups groups =
      FindGroups(layout, views, {.radius = radius}, {1 << 20, {}, [](double) { return true; }})
          .value();
  Sets found;
  const Place* member = groups.members.data();
  for (const uint32_t size : groups.sizes) {
    for (found.emplace_back(); found.back().size() < size; ++member) {
      found.back().push_back(member->table * kTableItems + member->slot);
    }
  }
  return found;
}

// The first two tables have indexes that can be joined, and the last has none.
TEST(Groups, AreThoseOfBruteForceWhereIndexesAreJoined) {
  std::mt19937_64 random(1);
  for (const int radius : {1, 6, 11}) {
    std::vector<uint64_t> keys;
    while (keys.size() < 2 * kTableItems + 300) {
      uint64_t key = random();
      if (!keys.empty() && random() % 5 == 0) {
        const uint64_t source = key = keys[random() % keys.size()];
        const int distance = random() % 4 == 0 ? 0 : radius + static_cast<int>(random() % 2);
        while (std::popcount(key ^ source) != distance)
          key ^= (1ULL << random() % 64) & ~(key ^ source);
      }
      keys.push_back(key);
    }
    const Sets found = GroupsOf(keys, radius);
    EXPECT_GT(found.size(), 300);
    EXPECT_EQ(found, NaiveGroups(keys, radius));
  }
}

// Two of the clusters are just near enough for a few of their keys to join them.
TEST(Groups, AreThoseOfBruteForceAmongCrowdedClusters) {
  std::mt19937_64 random(2);
  const uint64_t centres[] = {0, 0x1ff, 0xfff00000, 0xffffULL << 48};
  for (const size_t count : {600, 2400}) {
    std::vector<uint64_t> keys(count);
    for (uint64_t& key : keys) {
      key = centres[random() % 4];
      for (int flip = 0; flip < 2; ++flip) key ^= 1ULL << random() % 64;
    }
    EXPECT_EQ(GroupsOf(keys, 5), NaiveGroups(keys, 5));
  }
}

}  // namespace
}  // namespace engram::bits
