#include "engram/options.h"

#include <algorithm>
#include <type_traits>

#include "engram/checks.h"
#include "engram/status.h"

namespace engram {
namespace {

// The most net inputs that the trace of one cue may come to.
constexpr uint32_t kMaxTraceValues = uint32_t{1} << 23;

absl::Status CheckValue(const QueryOption& /*option*/, bool /*value*/) { return absl::OkStatus(); }
absl::Status CheckValue(const QueryOption& /*option*/, const std::vector<std::string>& tags) {
  return CheckTags(tags);
}
template <typename Value>
absl::Status CheckValue(const QueryOption& option, const std::optional<Value>& value) {
  if constexpr (std::is_arithmetic_v<Value>) {
    if (!value || (*value >= option.least && *value <= option.most)) return absl::OkStatus();
    const std::string range = option.most == UINT32_MAX
                                  ? absl::StrFormat("at least %d", option.least)
                                  : absl::StrFormat("%d to %d", option.least, option.most);
    return InvalidField(option.name, "is %.10g, but must be %s", static_cast<double>(*value),
                        range);
  }
  return absl::OkStatus();
}

absl::Status CheckTaken(const QueryOption& option, const MemorySpec& spec, QueryCall call) {
  const auto lacks = [&](QueryOption::Memories kind) { return (option.memories & kind) == 0; };
  const std::string_view name = option.name;
  if (!option.IsFor(call)) {
    return InvalidField(name, "only %s this option",
                        option.recall ? "Recall and Complete have" : "Complete has");
  }
  if (spec.model == Model::kExact) {
    if (!lacks(QueryOption::kExact)) return absl::OkStatus();
    return InvalidField(name, "an exact memory has no such option; leave it out");
  }
  if (!lacks(spec.model == Model::kWillshaw ? QueryOption::kWillshaw
             : spec.hetero()                ? QueryOption::kTwoLayers
                                            : QueryOption::kOneLayer)) {
    return absl::OkStatus();
  }
  if (lacks(QueryOption::kOneLayer)) {
    return InvalidField(name, "a %s memory has no such option; leave it out", Name(spec.model));
  }
  if (spec.model == Model::kWillshaw) {
    return InvalidField(name, "only hebb and delta memories have it, not willshaw");
  }
  return InvalidField(name, "a hetero-associative memory %s", option.why_not_two_layers);
}

}  // namespace

const QueryOption* FindQueryOption(std::string_view name) {
  const auto* found = std::ranges::find(kQueryOptions, name, &QueryOption::name);
  return found == std::end(kQueryOptions) ? nullptr : found;
}

absl::Status CheckQuery(const MemorySpec& spec, QueryCall call, const QueryOptions& options) {
  if (call == QueryCall::kComplete && spec.coding == Coding::kBinary) {
    return Invalid(
        "a hebb memory with binary coding has no Complete; use Recall, or bipolar coding");
  }
  if ((call == QueryCall::kPairs || call == QueryCall::kGroups) && spec.model != Model::kExact) {
    return Invalid("only an exact memory has pairs and groups, and this is %s", Name(spec.model));
  }
  for (const QueryOption& option : kQueryOptions) {
    const auto check = [&](auto member) {
      if (!IsSet(options.*member)) return absl::OkStatus();
      absl::Status status = CheckValue(option, options.*member);
      return status.ok() ? CheckTaken(option, spec, call) : status;
    };
    ENGRAM_RETURN_IF_ERROR(std::visit(check, option.member));
  }

  // These depend on more than one option, or on an option's value.
  if (call == QueryCall::kRecall && spec.hetero() && options.tie == Tie::kKeep) {
    return InvalidField("tie",
                        "in Recall a value has no earlier state to keep; use low, high or unknown");
  }
  const uint32_t width = std::max(spec.key_bits, spec.value_bits);
  if (options.explain && options.max_steps > kMaxTraceValues / width) {
    return InvalidField("max_steps", "with explain it is at most %d for layers of %d bits",
                        kMaxTraceValues / width, width);
  }
  const Criterion criterion(spec, options);
  ENGRAM_RETURN_IF_ERROR(CheckMeasure(spec, criterion.measure, options.radius, options.threshold));
  if (options.clamp && criterion.has_score()) {
    return InvalidField("clamp", "it goes by distance, and the measure is %s",
                        Name(criterion.measure));
  }
  const uint32_t turns = 2 * criterion.shifts + 1;
  if (options.variants.value_or(1) * turns > kMaxVariants) {
    return InvalidField("variants", "%d of them in %d shifts each are more than the limit of %d",
                        *options.variants, turns, kMaxVariants);
  }
  return absl::OkStatus();
}

absl::Status CheckVariants(const QueryOptions& options, size_t patterns) {
  const uint32_t variants = std::max(options.variants.value_or(1), 1U);
  if (patterns % variants == 0) return absl::OkStatus();
  return InvalidField("variants", "is %d, which does not divide the %d pattern%s given", variants,
                      patterns, patterns == 1 ? "" : "s");
}

absl::Status CheckStore(const MemorySpec& spec, const StoreOptions& options) {
  const Measure measure = spec.measure.value_or(Measure::kHamming);
  if (options.unless_within && measure != Measure::kHamming) {
    return InvalidField("unless_within", "the memory's measure is %s, so use unless_similar",
                        Name(measure));
  }
  if (!options.unless_similar) return absl::OkStatus();
  if (measure == Measure::kHamming) {
    return InvalidField("unless_similar", "the memory's measure is hamming, so use unless_within");
  }
  return CheckScore("unless_similar", *options.unless_similar);
}

Criterion::Criterion(const MemorySpec& spec, const QueryOptions& options)
    : measure(options.measure.value_or(spec.measure.value_or(Measure::kHamming))),
      shifts(options.shifts.value_or(spec.shifts.value_or(0))) {
  if (has_score()) {
    threshold = options.threshold ? options.threshold : spec.threshold;
  } else {
    radius = options.radius ? options.radius : spec.radius;
  }
}

}  // namespace engram
