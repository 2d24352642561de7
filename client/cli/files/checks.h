// What the server would refuse, found while the row's place in the file is still known.

#ifndef ENGRAM_CLI_FILES_CHECKS_H_
#define ENGRAM_CLI_FILES_CHECKS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "files/sources/source.h"

namespace engram::files {

// Makes the tags a sorted set.
void SortTags(std::vector<std::string>& tags);

// Checks the last row of `source` against the memory and the limits. Makes its tags a sorted set,
// with `added_tags` among them.
absl::Status CheckRow(const ReadContext& context, const Source& source,
                      std::span<const std::string> added_tags, Item* item);

// Finds two different items with one id. It keeps hashes alone, in 15 to 30 bytes an id: 72 bits of
// the id, which among 100M ids collide with odds of one in a million, and 32 of the content.
class IdCheck {
 public:
  // Returns the index of the first item whose id came before with other content, or items.size().
  size_t Add(std::span<const Item> items);

 private:
  using Key = std::pair<uint32_t, uint32_t>;  // so that an entry takes 12 bytes, not 16
  struct Hash {
    size_t operator()(Key key) const { return uint64_t{key.first} << 32 | key.second; }
  };
  using Shard = absl::flat_hash_map<Key, uint32_t, Hash>;
  struct Entry {
    size_t index;
    Shard* shard;
    Key id;
    uint32_t content;
  };

  // Many small maps, since one that grows needs its old and its new memory at once.
  std::array<Shard, 256> shards_;
  std::vector<Entry> entries_;
};

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_CHECKS_H_
