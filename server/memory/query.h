#ifndef ENGRAM_SERVER_MEMORY_QUERY_H_
#define ENGRAM_SERVER_MEMORY_QUERY_H_

#include <cstddef>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "memory/snapshot.h"

namespace engram::memory {

// One Recall or Complete on a snapshot, which must outlive it.
class Query {
 public:
  // Refuses options that are out of range, or that the call or the model lacks.
  static absl::StatusOr<Query> Prepare(const Snapshot& snapshot, models::Question question);

  // Answers the first of `cues`: at least one, and as many as keep the RAM for their matches and
  // traces modest. Each side of a cue is empty or has the memory's width.
  absl::StatusOr<std::vector<models::Outcome>> Next(std::span<const Cue> cues);

  // Later outcomes have at most one match, for a caller that has no room for them anyway.
  void WantOnlyBest() { wanted_.top = 1; }

  Verdict VerdictOf(const models::Outcome& outcome) const;
  bool has_radius() const { return has_radius_; }

 private:
  Query(const Snapshot& snapshot, models::Question question);

  models::Stored stored_;
  const models::Model* model_;
  models::Question question_;
  bits::Wanted wanted_;
  bool has_radius_;
  size_t at_once_;
  std::vector<bits::SlotSet> tagged_slots_;
  std::vector<bits::TableView> tagged_;
};

}  // namespace engram::memory

#endif  // ENGRAM_SERVER_MEMORY_QUERY_H_
