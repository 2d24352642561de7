// The plain values that calls take and return. Each mirrors the message of the same name in
// engram/v1/resources.proto, whose comments are the reference for what the fields mean.

#ifndef ENGRAM_TYPES_H_
#define ENGRAM_TYPES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engram/pattern.h"

namespace engram {

// The enumerators have the numbers that they have on the wire.
enum class Model : uint8_t { kExact = 1, kHebb, kDelta, kWillshaw };
enum class Coding : uint8_t { kBipolar = 1, kBinary };
enum class Unknown : uint8_t { kWildcard = 1, kMissing };
enum class Measure : uint8_t { kHamming = 1, kJaccard, kDice, kContainment, kTanimoto = kJaccard };
enum class Prefer : uint8_t { kSpecific = 1, kOldest };
enum class Fate : uint8_t { kCreated = 1, kReplaced, kUnchanged, kSkipped };
enum class Tie : uint8_t { kLow = 1, kHigh, kUnknown, kKeep };
enum class Update : uint8_t { kAsync = 1, kSync };
enum class Verdict : uint8_t { kSpurious = 1, kNoMatch, kAmbiguous, kMatch, kNearest };
enum class Stop : uint8_t { kStable = 1, kCycle, kStepLimit };
enum class Layer : uint8_t { kKey = 1, kValue };

// The word for each, such as "no_match".
std::string_view Name(Model model);
std::string_view Name(Coding coding);
std::string_view Name(Unknown unknown);
std::string_view Name(Measure measure);
std::string_view Name(Prefer prefer);
std::string_view Name(Fate fate);
std::string_view Name(Tie tie);
std::string_view Name(Update update);
std::string_view Name(Verdict verdict);
std::string_view Name(Stop stop);
std::string_view Name(Layer layer);

struct MemorySpec {
  std::string name;
  Model model = Model::kExact;
  uint32_t key_bits = 0;
  uint32_t value_bits = 0;  // 0 makes the memory auto-associative
  std::optional<uint32_t> radius;
  std::optional<Coding> coding;    // hebb only
  std::optional<Unknown> unknown;  // exact only; allows unknown bits in stored keys
  std::optional<Measure> measure;  // Hamming if it is not set
  std::optional<double> threshold;
  std::optional<Prefer> prefer;  // wildcard memories only
  std::optional<uint32_t> shifts;
  std::optional<uint32_t> ring;  // with `shifts`, as is `step`
  std::optional<uint32_t> step;

  bool hetero() const { return value_bits != 0; }
  friend bool operator==(const MemorySpec&, const MemorySpec&) = default;
};

// How full a network is.
struct Load {
  double load = 0;
  double capacity = 0;
  uint32_t sampled = 0;
  uint32_t recalled = 0;
  std::optional<uint32_t> mended;  // absent if it was not measured
};

struct MemoryInfo {
  MemorySpec spec;
  uint64_t items = 0;
  uint64_t revision = 0;
  uint64_t ram_bytes = 0;
  std::optional<Load> load;  // networks only
  bool unloaded = false;     // it does not fit in the server's RAM
};

struct Item {
  std::string id;  // if empty, Store gives it the hash of its content
  Pattern key;
  Pattern value;  // hetero-associative memories only
  std::string payload;
  std::vector<std::string> tags;

  friend bool operator==(const Item&, const Item&) = default;
};

struct StoreOptions {
  // Skips each item whose key is within this distance of a stored key.
  std::optional<uint32_t> unless_within;
  // Skips each item that gives a stored key at least this score, by the memory's measure.
  std::optional<double> unless_similar;

  bool may_skip() const { return unless_within || unless_similar; }
};

// What Store did with one item.
struct Receipt {
  std::string id;
  Fate fate = Fate::kCreated;
  std::string blocking_id;  // if it was skipped, the item that stood in its way
};

// What Complete is asked with. Either side may be empty; `value` must be in an auto memory.
struct Cue {
  Pattern key;
  Pattern value;
};

// An option that is not set takes its default. One that the call or the model lacks is refused.
struct QueryOptions {
  std::optional<uint32_t> top;
  std::optional<uint32_t> radius;
  std::vector<std::string> tags;  // an item must have all of them
  std::optional<Tie> tie;
  std::optional<double> diagonal;
  bool explain = false;
  bool clamp = false;
  std::optional<Update> update;
  std::optional<uint32_t> max_steps;
  bool allow_stale = false;  // in a cluster, the answer may lack recent writes
  std::optional<Measure> measure;
  std::optional<double> threshold;
  std::optional<uint32_t> shifts;
  std::optional<uint32_t> variants;  // this many patterns in a row are one cue
};

struct Match {
  Item item;
  uint32_t distance = 0;
  std::optional<double> score;      // by any measure but Hamming
  std::optional<int32_t> shift;     // with `shifts` above 0
  std::optional<uint32_t> variant;  // with `variants`
};

// Two items of which the younger, as a cue, matches the older.
struct Pair {
  std::string a;  // the id of the older
  std::string b;
  uint32_t distance = 0;
  std::optional<double> score;
  std::optional<int32_t> shift;

  friend bool operator==(const Pair&, const Pair&) = default;
};

// Items that chains of pairs join.
struct Group {
  std::vector<std::string> ids;  // oldest first

  friend bool operator==(const Group&, const Group&) = default;
};

// One update of one layer.
struct Step {
  Layer layer = Layer::kKey;
  std::vector<double> net_inputs;
  Pattern state;
  double energy = 0;
};

// The answer to one cue. A pattern that it lacks is empty.
struct Result {
  Verdict verdict = Verdict::kNoMatch;
  Pattern output;  // Recall
  Pattern key;     // Complete
  Pattern value;   // Complete in a hetero-associative memory
  std::vector<Match> matches;
  uint32_t steps = 0;
  std::optional<Stop> stop;
  std::vector<Step> trace;  // with `explain`
  uint64_t revision = 0;    // of the memory that answered
  // Whether the verdict is kMatch, or would be if no other item tied with the best.
  bool found = false;
};

struct ServerInfo {
  std::string version;
  std::string instruction_set;
  uint32_t threads = 0;
};

}  // namespace engram

#endif  // ENGRAM_TYPES_H_
