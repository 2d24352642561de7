// The calls that the server takes, by any door. One that is not listed here is not served.

#ifndef ENGRAM_SERVER_API_CALLS_H_
#define ENGRAM_SERVER_API_CALLS_H_

#include <cstdint>
#include <string_view>

namespace engram::api {

// What a token must allow.
enum class Right : uint8_t { kRead, kWrite };

struct CallKind {
  std::string_view name;  // as in the API, and in the metrics
  Right right;
};

inline constexpr CallKind kCalls[] = {
    {"CreateMemory", Right::kWrite},
    {"GetMemory", Right::kRead},
    {"ListMemories", Right::kRead},
    {"DropMemory", Right::kWrite},
    {"Store", Right::kWrite},
    {"StreamStore", Right::kWrite},
    {"Recall", Right::kRead},
    {"StreamRecall", Right::kRead},
    {"Complete", Right::kRead},
    {"StreamComplete", Right::kRead},
    {"Pairs", Right::kRead},
    {"Groups", Right::kRead},
    {"GetItems", Right::kRead},
    {"DeleteItems", Right::kWrite},
    {"ListItems", Right::kRead},
    {"ExportItems", Right::kRead},
    {"StreamWeights", Right::kRead},
    // A token that may read can export every memory anyway.
    {"Backup", Right::kRead},
    {"GetServer", Right::kRead},
    {"ServerReflectionInfo", Right::kRead},
};

}  // namespace engram::api

#endif  // ENGRAM_SERVER_API_CALLS_H_
