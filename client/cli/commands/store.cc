// store.

#include "absl/strings/str_join.h"
#include "commands/commands.h"
#include "commands/input.h"
#include "engram/json.h"
#include "output/interrupt.h"
#include "output/load.h"
#include "output/progress.h"
#include "output/text.h"

namespace engram::cli {
namespace {

void AppendJson(const Receipt& receipt, std::string& out) {
  JsonObject json = JsonLine(out);
  AddMembers(receipt, json);
}

void WarnOfForgetting(const Context& context, const MemorySpec& spec, const StoreReport& report) {
  if (!report.load || report.created + report.replaced == 0) return;
  Console& console = context.console;
  Load load = *report.load;
  // In a handful of tiny patterns, one wrong bit may simply make another item.
  constexpr uint32_t kTellingSample = 8;
  if (load.recalled == load.sampled && load.sampled >= kTellingSample) {
    // A store tries no damaged keys. The items are stored, so a failure here is no error.
    const absl::StatusOr<MemoryInfo> measured = context.client.MeasureMemory(spec.name);
    if (measured.ok()) load = measured->load.value_or(load);
  }
  const bool forgets = load.recalled < load.sampled;
  if (forgets) {
    console.Say(absl::StrFormat("warning: %s is forgetting: it recalls %s", spec.name,
                                DescribeSample(load.recalled, load)));
  } else if (load.sampled >= kTellingSample && load.mended && *load.mended < load.sampled / 2) {
    console.Say(
        absl::StrFormat("warning: %s hardly corrects errors: it mends %s from a damaged key",
                        spec.name, DescribeSample(*load.mended, load)));
  } else if (load.load > load.capacity) {
    console.Say(absl::StrFormat("warning: %s is past its capacity, and may forget", spec.name));
  } else {
    return;
  }
  console.Say(absl::StrFormat("it has %s", DescribeLoad(spec.model, load)));
  if (forgets && spec.model == Model::kHebb && load.load <= load.capacity) {
    console.Say(
        IsWorseThanRandom(spec, load)
            ? "its patterns are too alike for hebb; --model delta tells such patterns apart"
            : "hebb gets a few bits wrong as it nears its capacity; --model delta does not");
  }
  console.Say("every item is still stored, and --model exact would recall them all");
}

absl::StatusOr<Item> TypedItem(const Arguments& arguments, const MemorySpec& spec) {
  ENGRAM_RETURN_IF_ERROR(files::CheckNotation(arguments.read.notation, spec));
  const uint32_t widths[] = {spec.key_bits, spec.value_bits};
  const size_t wanted = spec.hetero() ? 2 : 1;
  const std::vector<std::string> words = JoinLooseBits(arguments, std::span(widths, wanted));
  if (words.size() != wanted) {
    return Invalid("%s takes %s, but got %s; for many items use --file", spec.name,
                   spec.hetero() ? "a KEY and a VALUE" : "a KEY and no VALUE",
                   Counted(words.size(), "pattern"));
  }
  Item item = arguments.item;
  for (size_t i = 0; i < wanted; ++i) {
    absl::StatusOr<Pattern> pattern = ParsePattern(words[i], widths[i], arguments.read.notation);
    ENGRAM_RETURN_IF_ERROR(At(i == 0 ? "key" : "value", pattern.status()));
    (i == 0 ? item.key : item.value) = *std::move(pattern);
  }
  return item;
}

std::string WhyItBlocks(const StoreOptions& options) {
  if (options.unless_within) return absl::StrFormat("is within %d", *options.unless_within);
  std::string text = "scores at least ";
  AppendNumber(options.unless_similar.value_or(0), &text);
  return text;
}

absl::StatusOr<StoreReport> StoreTyped(const Context& context, const MemorySpec& spec) {
  ENGRAM_ASSIGN_OR_RETURN(const Item item, TypedItem(context.arguments, spec));
  auto report = context.client.Store(spec.name, std::span(&item, 1), context.arguments.store);
  if (FailureOf(report.status()).in_doubt != 0) {
    context.console.SayLast("the item may or may not be stored; storing it again is safe");
  }
  ENGRAM_RETURN_IF_ERROR(ForUser(report.status(), ""));
  const Receipt& receipt = report->receipts.front();
  if (context.arguments.json) {
    AppendJson(receipt, context.console.out());
  } else if (receipt.fate == Fate::kSkipped) {
    context.console.Print("skipped %s: %s %s\n", Printable(receipt.id),
                          Printable(receipt.blocking_id), WhyItBlocks(context.arguments.store));
  } else {
    context.console.Print("%s %s\n", Name(receipt.fate), Printable(receipt.id));
  }
  return report;
}

// A file's rows, one at a time.
class ItemSource {
 public:
  ItemSource(files::Reader& reader, const Context& context) : reader_(reader), context_(context) {}

  absl::StatusOr<Supply> operator()(Item& item) {
    if (next_ == rows_.size()) {
      if (idle_) ENGRAM_RETURN_IF_ERROR(context_.console.Flush());
      idle_ = !idle_ && WouldWait(reader_, rows_.size());
      if (idle_) return Supply::kIdle;
      ENGRAM_RETURN_IF_ERROR(reader_.Read(kRowsPerRead, &rows_));
      next_ = 0;
      if (rows_.empty()) return Supply::kEnd;
    }
    std::swap(item, rows_[next_++]);
    return Supply::kEntry;
  }

 private:
  files::Reader& reader_;
  const Context& context_;
  bool idle_ = false;
  std::vector<Item> rows_;
  size_t next_ = 0;
};

std::string HowMuchWasStored(const JobFailure& failure, uint64_t skipped) {
  const uint64_t stored = failure.acknowledged - skipped;
  std::string text = stored == 0 && failure.in_doubt == 0 ? "nothing was stored"
                                                          : "stored " + Counted(stored, "item");
  if (skipped != 0) text += " and skipped " + Grouped(skipped);
  if (failure.in_doubt != 0) {
    text += "; the next " + Grouped(failure.in_doubt) + " may or may not be stored";
  }
  return failure.acknowledged + failure.in_doubt == 0 ? text : text + "; a repeat is safe";
}

void Summarize(const StoreReport& report, double seconds, Console& console) {
  const uint64_t stored = report.created + report.replaced + report.unchanged;
  std::vector<std::string> parts;
  for (const auto& [fate, count] : {std::pair{Fate::kCreated, report.created},
                                    {Fate::kReplaced, report.replaced},
                                    {Fate::kUnchanged, report.unchanged},
                                    {Fate::kSkipped, report.skipped}}) {
    if (count != 0) parts.push_back(absl::StrFormat("%s %s", Grouped(count), Name(fate)));
  }
  console.Print("stored %s%s%s%s\n", Counted(stored, "item"),
                seconds < 1 ? "" : absl::StrFormat(" in %.1f s", seconds),
                parts.empty() ? "" : ": ", absl::StrJoin(parts, ", "));
}

absl::StatusOr<StoreReport> StoreFile(const Context& context, const MemorySpec& spec) {
  Console& console = context.console;
  ENGRAM_ASSIGN_OR_RETURN(const auto reader, OpenFile(context, spec, files::Purpose::kStore));
  CatchInterrupts();
  const auto start = std::chrono::steady_clock::now();
  uint64_t done = 0;
  uint64_t skipped = 0;
  const auto store = [&]() -> absl::StatusOr<StoreReport> {
    ENGRAM_ASSIGN_OR_RETURN(const std::optional<uint64_t> total, CheckFile(*reader, console));
    ProgressBar bar(console, "storing", "items");
    absl::Status written;
    const auto take = [&](const Receipt& receipt) {
      skipped += receipt.fate == Fate::kSkipped;
      bar.Update(++done, total);
      if (context.arguments.json) AppendJson(receipt, console.out());
      // A failure stops the source and not this sink, which goes on counting.
      written.Update(console.FlushIfFull());
      return absl::OkStatus();
    };
    ItemSource rows(*reader, context);
    const auto give = [&](Item& item) -> absl::StatusOr<Supply> {
      if (!written.ok()) return written;
      return rows(item);
    };
    return context.client.Store(spec.name, give, take, context.arguments.store);
  };
  absl::StatusOr<StoreReport> report = store();
  if (report.ok() && !context.arguments.json) {
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    Summarize(*report, time.count(), console);
  }
  const absl::Status status = report.ok() ? console.Flush() : report.status();
  if (status.ok()) return report;
  console.SayLast(
      HowMuchWasStored({.acknowledged = done, .in_doubt = FailureOf(status).in_doubt}, skipped));
  return ForUser(status, "item");
}

}  // namespace

absl::Status Store(const Context& context) {
  ENGRAM_ASSIGN_OR_RETURN(const MemoryInfo info,
                          context.client.GetMemory(context.arguments.memory));
  ENGRAM_ASSIGN_OR_RETURN(const StoreReport report, context.arguments.file
                                                        ? StoreFile(context, info.spec)
                                                        : StoreTyped(context, info.spec));
  WarnOfForgetting(context, info.spec, report);
  return absl::OkStatus();
}

}  // namespace engram::cli
