// The one table of the options of queries. The checks, the wire form and the CLI's flags all follow
// from it, and an option counts only for the calls and memories that its row names. Not part of the
// public interface.

#ifndef ENGRAM_OPTIONS_H_
#define ENGRAM_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "engram/limits.h"
#include "engram/types.h"

namespace engram {

enum class QueryCall : uint8_t { kRecall, kComplete, kPairs, kGroups };

struct QueryOption {
  // The kinds of memory, as bits of a set.
  enum Memories : uint8_t {
    kExact = 1,
    kOneLayer = 2,   // hebb or delta, auto-associative
    kTwoLayers = 4,  // hebb or delta, hetero-associative
    kWillshaw = 8,
    kAll = kExact | kOneLayer | kTwoLayers | kWillshaw,
  };
  template <typename Value>
  using Optional = std::optional<Value> QueryOptions::*;

  bool IsFor(QueryCall call) const {
    return call == QueryCall::kRecall ? recall : call == QueryCall::kComplete ? complete : pairs;
  }

  std::string_view name;  // of its field in the API
  std::variant<bool QueryOptions::*, std::vector<std::string> QueryOptions::*, Optional<uint32_t>,
               Optional<double>, Optional<Tie>, Optional<Update>, Optional<Measure>>
      member;
  bool recall = false;
  bool complete = false;
  bool pairs = false;  // and groups
  uint8_t memories = 0;
  std::string_view why_not_two_layers = "has no such option";
  // The range of a number.
  uint32_t least = 0;
  uint32_t most = UINT32_MAX;
  // Its flag with the name of its value, and its help. Empty if the CLI sets it some other way.
  std::string_view flag;
  std::string_view help;
};

inline constexpr QueryOption kQueryOptions[] = {
    {.name = "top",
     .member = &QueryOptions::top,
     .recall = true,
     .complete = true,
     .memories = QueryOption::kAll,
     .least = 1,
     .flag = "--top K",
     .help = "How many matches (one, or all that count)"},
    {.name = "radius",
     .member = &QueryOptions::radius,
     .recall = true,
     .complete = true,
     .pairs = true,
     .memories = QueryOption::kAll,
     .flag = "--radius R",
     .help = "The greatest distance that counts, inclusive"},
    {.name = "measure",
     .member = &QueryOptions::measure,
     .recall = true,
     .complete = true,
     .pairs = true,
     .memories = QueryOption::kExact,
     .flag = "--measure",
     .help = "What ranks the matches (the memory's)"},
    {.name = "threshold",
     .member = &QueryOptions::threshold,
     .recall = true,
     .complete = true,
     .pairs = true,
     .memories = QueryOption::kExact,
     .most = 1,
     .flag = "--threshold X",
     .help = "The least score that counts, 0 to 1, inclusive"},
    {.name = "shifts",
     .member = &QueryOptions::shifts,
     .recall = true,
     .complete = true,
     .pairs = true,
     .memories = QueryOption::kExact,
     .most = kMaxShifts,
     .flag = "--shifts N",
     .help = "Also try each cue shifted by up to N steps either way"},
    {.name = "variants",
     .member = &QueryOptions::variants,
     .recall = true,
     .complete = true,
     .memories = QueryOption::kExact,
     .least = 1,
     .most = kMaxVariants,
     .flag = "--variants N",
     .help = "Take each N patterns in a row as one cue"},
    {.name = "tags",
     .member = &QueryOptions::tags,
     .recall = true,
     .complete = true,
     .pairs = true,
     .memories = QueryOption::kAll,
     .flag = "--tag T",
     .help = "Count only items with this tag; repeatable"},
    {.name = "tie",
     .member = &QueryOptions::tie,
     .recall = true,
     .complete = true,
     .memories = QueryOption::kOneLayer | QueryOption::kTwoLayers,
     .flag = "--tie",
     .help = "hebb, delta: what a net input of 0 gives"},
    {.name = "diagonal",
     .member = &QueryOptions::diagonal,
     .recall = true,
     .complete = true,
     .memories = QueryOption::kOneLayer,
     .why_not_two_layers = "has no diagonal to scale",
     .most = 1,
     .flag = "--diagonal X",
     .help = "hebb, delta: scale the diagonal, 0 to 1"},
    {.name = "explain",
     .member = &QueryOptions::explain,
     .recall = true,
     .complete = true,
     .memories = QueryOption::kAll,
     .flag = "--explain",
     .help = "Show each step's net inputs, state and energy"},
    {.name = "clamp",
     .member = &QueryOptions::clamp,
     .complete = true,
     .memories = QueryOption::kAll,
     .flag = "--clamp",
     .help = "Hold the cue's known bits fixed"},
    {.name = "update",
     .member = &QueryOptions::update,
     .complete = true,
     .memories = QueryOption::kOneLayer,
     .why_not_two_layers = "updates a whole layer at a time",
     .flag = "--update",
     .help = "hebb, delta: one unit at a time, or all (async)"},
    {.name = "max_steps",
     .member = &QueryOptions::max_steps,
     .complete = true,
     .memories = QueryOption::kAll & ~QueryOption::kExact,
     .least = 1,
     .most = kMaxSteps,
     .flag = "--max-steps N",
     .help = "Networks: stop after this many steps"},
    {.name = "allow_stale",
     .member = &QueryOptions::allow_stale,
     .recall = true,
     .complete = true,
     .pairs = true,
     .memories = QueryOption::kAll},
};

// Whether an option has been given.
inline bool IsSet(bool value) { return value; }
inline bool IsSet(const std::vector<std::string>& value) { return !value.empty(); }
template <typename Value>
bool IsSet(const std::optional<Value>& value) {
  return value.has_value();
}

// Null if there is none of that name.
const QueryOption* FindQueryOption(std::string_view name);

// Refuses a call that the memory lacks, and an option that is out of range or not for them.
absl::Status CheckQuery(const MemorySpec& spec, QueryCall call, const QueryOptions& options);
// Refuses a batch of that many patterns if it does not hold whole cues.
absl::Status CheckVariants(const QueryOptions& options, size_t patterns);
absl::Status CheckStore(const MemorySpec& spec, const StoreOptions& options);

// Which items match a cue: the options of a call, filled in from those of its memory.
struct Criterion {
  Criterion(const MemorySpec& spec, const QueryOptions& options);

  bool has_score() const { return measure != Measure::kHamming; }
  bool has_limit() const { return radius || threshold; }

  Measure measure;
  std::optional<uint32_t> radius;   // by Hamming only
  std::optional<double> threshold;  // by the other measures only
  uint32_t shifts;
};

}  // namespace engram

#endif  // ENGRAM_OPTIONS_H_
