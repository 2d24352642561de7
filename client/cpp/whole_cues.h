// With variants, several entries of a job are one cue, and no request may part them.

#ifndef ENGRAM_CLIENT_CPP_WHOLE_CUES_H_
#define ENGRAM_CLIENT_CPP_WHOLE_CUES_H_

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "engram/job.h"
#include "engram/limits.h"
#include "engram/options.h"

namespace engram::internal {

// How many entries are one cue. A number out of range is left for the server to refuse.
inline uint32_t EntriesPerCue(const QueryOptions& options) {
  const uint32_t variants = options.variants.value_or(1);
  return variants >= 1 && variants <= kMaxVariants ? variants : 1;
}

// A source that holds back the variants of a cue until it has them all, and so never idles, fails
// or ends between two of them.
template <typename Entry>
class WholeCues {
 public:
  // `source` must outlive it.
  WholeCues(const Source<Entry>& source, uint32_t variants) : source_(&source), cue_(variants) {}

  absl::StatusOr<Supply> operator()(Entry& next) {
    const auto variants = static_cast<uint32_t>(cue_.size());
    while (taken_ < given_ - given_ % variants + variants) {
      absl::StatusOr<Supply> supply = (*source_)(cue_[taken_ % variants]);
      if (supply.ok() && *supply == Supply::kEnd && taken_ != given_) {
        return CheckVariants({.variants = variants}, taken_);
      }
      if (!supply.ok() || *supply != Supply::kEntry) return supply;
      ++taken_;
    }
    std::swap(next, cue_[given_++ % variants]);
    return Supply::kEntry;
  }

 private:
  const Source<Entry>* source_;
  std::vector<Entry> cue_;
  uint64_t taken_ = 0;
  uint64_t given_ = 0;
};

}  // namespace engram::internal

#endif  // ENGRAM_CLIENT_CPP_WHOLE_CUES_H_
