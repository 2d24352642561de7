#ifndef ENGRAM_SERVER_SEARCH_INDEX_BUCKET_FILTER_H_
#define ENGRAM_SERVER_SEARCH_INDEX_BUCKET_FILTER_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace engram::bits {

// Wants the entries in [begin, end) that differ from `ones` in at most `limit` of the `known` bits.
struct BucketProbe {
  uint32_t begin;
  uint32_t end;
  uint16_t ones;
  uint16_t known;
  int32_t limit;
};

// How many entries FilterBuckets may read past the end of a bucket.
inline constexpr size_t kFilterOverread = 16;

// Sets `slots` to entry >> shift for each wanted entry. Stops, and returns false, past `most`.
bool FilterBuckets(const uint32_t* entries, std::span<const BucketProbe> probes, int shift,
                   size_t most, std::vector<uint32_t>& slots);

}  // namespace engram::bits

#endif  // ENGRAM_SERVER_SEARCH_INDEX_BUCKET_FILTER_H_
