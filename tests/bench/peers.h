// Other exact ways to search bit patterns. Each uses as many threads as Engram.

#ifndef ENGRAM_TESTS_BENCH_PEERS_H_
#define ENGRAM_TESTS_BENCH_PEERS_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/keys.h"
#include "bench/local_memory.h"

namespace engram::bench {

struct Peer {
  std::string name;
  // Finds `top` matches or, with a radius, all within it. Appends to `answers` unless it is null.
  std::function<void(const Keys& cues, const QueryOptions& options, Answers* answers)> search;
};

// The plain blocked std::popcount loop, built for this CPU. `keys` must outlive it.
Peer PopcountLoop(const Keys& keys);

// For the measures with a score, which its options must name: a vector popcount over keys that are
// sorted by weight, with the bound of Swamidass and Baldi, built for this CPU.
struct SortedScan : Peer {
  explicit SortedScan(const Keys& keys);

  // Counts the pairs in an even sample of half of the matrix: one in `every` of its rows.
  std::function<size_t(const QueryOptions& options, size_t every)> count_pairs;
};

// FAISS's flat index in each of its settings. None if the build found no FAISS.
std::vector<Peer> FaissFlat(const Keys& keys);

// FAISS's MultiHash with that many tables, reading as many buckets as an exact answer needs.
std::optional<Peer> FaissMultiHash(const Keys& keys, int tables);

}  // namespace engram::bench

#endif  // ENGRAM_TESTS_BENCH_PEERS_H_
