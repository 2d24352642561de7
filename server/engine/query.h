#ifndef ENGRAM_SERVER_ENGINE_QUERY_H_
#define ENGRAM_SERVER_ENGINE_QUERY_H_

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/ram/task.h"
#include "engine/snapshot.h"

namespace engram::engine {

// One search of a snapshot. It answers piece by piece, so that its RAM is bounded
// however many cues there are, and however many matches one of them has.
class Query {
 public:
  // Refuses options that are out of range, or that the call or the model lacks. The snapshot and
  // the task must outlive it.
  static absl::StatusOr<Query> Prepare(const Snapshot& snapshot, QueryCall call,
                                       QueryOptions options, Task& task);

  // Answers the first of `cues`: at least one, and as many as fit a step. Each side of a cue is
  // empty or has the memory's width, and the variants of a cue come in a row. With `before`, each
  // cue counts only the items older than its place. The outcomes last until the next call.
  absl::StatusOr<std::span<const Outcome>> Next(std::span<const Cue> cues,
                                                std::span<const bits::Place> before = {});

  // A cue with more matches than fit a step is answered alone, with the best of them. Each call of
  // this puts the next best in their place in its outcome, until it returns false.
  absl::StatusOr<bool> NextMatches();

  // Later outcomes have at most one match, for a caller that has no room for them anyway.
  void WantOnlyBest() { wanted_.top = 1; }

  const QueryOptions& options() const { return question_.options; }
  const bits::Wanted& wanted() const { return wanted_; }
  // The items, and those of them that count.
  Stored stored() const;

  Verdict VerdictOf(const Outcome& outcome) const;

 private:
  // Some of the snapshot's items.
  struct Selection {
    explicit Selection(std::span<const bits::TableView> from);

    std::vector<bits::SlotSet> slots;
    std::vector<bits::TableView> views;  // of `slots`
  };
  // The cue that is being answered alone, while it may have more matches.
  struct Paging {
    std::span<const Cue> variants;
    bits::Wanted page;
    size_t left;  // of those wanted
    Selection unseen;
  };

  Query(const Snapshot& snapshot, networks::Question question, Task& task);

  // The RAM for a step of that many cues, and hits among them.
  size_t BytesFor(size_t cues, size_t hits) const;
  // Fills `outcomes_`. Returns false if there turn out to be more than `max_hits`.
  absl::StatusOr<bool> Ask(std::span<const Cue> cues, const bits::Wanted& wanted, size_t max_hits);
  void KeepOnlyOutcomes();

  const Snapshot& snapshot_;
  Task& task_;
  networks::Question question_;
  bits::Wanted wanted_;
  bool has_limit_;    // a radius or a threshold
  size_t most_cues_;  // in a step
  size_t most_hits_;
  bool expects_many_hits_ = false;

  Claim selections_ram_;
  Claim step_ram_;
  std::optional<Selection> tagged_;
  std::optional<Paging> paging_;
  std::vector<Outcome> outcomes_;
};

}  // namespace engram::engine

#endif  // ENGRAM_SERVER_ENGINE_QUERY_H_
