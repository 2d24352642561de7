#include "engram/types.h"

#include <initializer_list>

namespace engram {
namespace {

// A newer server may send a number that has no word here.
template <typename Enum>
std::string_view Pick(Enum value, std::initializer_list<std::string_view> names) {
  const size_t index = static_cast<size_t>(value) - 1;
  return index < names.size() ? names.begin()[index] : "unspecified";
}

}  // namespace

std::string_view Name(Model model) { return Pick(model, {"exact", "hebb", "delta", "willshaw"}); }
std::string_view Name(Coding coding) { return Pick(coding, {"bipolar", "binary"}); }
std::string_view Name(Unknown unknown) { return Pick(unknown, {"wildcard", "missing"}); }
std::string_view Name(Measure measure) {
  return Pick(measure, {"hamming", "jaccard", "dice", "containment"});
}
std::string_view Name(Prefer prefer) { return Pick(prefer, {"specific", "oldest"}); }
std::string_view Name(Fate fate) {
  return Pick(fate, {"created", "replaced", "unchanged", "skipped"});
}
std::string_view Name(Tie tie) { return Pick(tie, {"low", "high", "unknown", "keep"}); }
std::string_view Name(Update update) { return Pick(update, {"async", "sync"}); }
std::string_view Name(Verdict verdict) {
  return Pick(verdict, {"spurious", "no_match", "ambiguous", "match", "nearest"});
}
std::string_view Name(Stop stop) { return Pick(stop, {"stable", "cycle", "step_limit"}); }
std::string_view Name(Layer layer) { return Pick(layer, {"key", "value"}); }

}  // namespace engram
