// bench.

#include <algorithm>
#include <cmath>
#include <future>
#include <utility>

#include "commands/trial.h"
#include "engram/json.h"
#include "output/interrupt.h"
#include "output/progress.h"
#include "output/table.h"
#include "output/text.h"

namespace engram::cli {
namespace {

using Clock = std::chrono::steady_clock;

// What one or more clients got done.
struct Tally {
  uint64_t count = 0;
  uint64_t recalled = 0;        // cues whose output was the key that they were made from
  std::vector<double> latency;  // of each call, in microseconds
  double seconds = 0;

  double Percentile(double share) {
    const auto nth = latency.begin() + static_cast<ptrdiff_t>(share * (latency.size() - 1));
    std::nth_element(latency.begin(), nth, latency.end());
    return *nth;
  }
};

enum class Way : uint8_t { kBatch, kUnary, kStream };

class Benchmark {
 public:
  Benchmark(const Context& context, const std::string& memory, uint32_t flips)
      : context_(context), options_(context.arguments.bench), memory_(memory), flips_(flips) {}

  // Stores random items, and makes cues from a sample that is spread over them.
  absl::StatusOr<Tally> Fill() {
    const uint64_t most_cues = std::min<uint64_t>(65536, (1U << 27) / options_.key_bits);
    const uint64_t stride = (options_.items + most_cues - 1) / most_cues;
    std::vector<uint64_t> words(WordsFor(options_.key_bits));
    Tally tally;
    ProgressBar bar(context_.console, "storing", "items");
    const auto give = [&](Item& item) -> absl::StatusOr<Supply> {
      if (tally.count == options_.items) return Supply::kEnd;
      ENGRAM_RETURN_IF_ERROR(CheckInterrupt());
      std::generate(words.begin(), words.end(), std::ref(random_));
      item.key = Pattern::FromWords(options_.key_bits, words.data());
      if (tally.count % stride == 0) keys_.push_back(item.key);
      bar.Update(++tally.count, options_.items);
      return Supply::kEntry;
    };
    ENGRAM_RETURN_IF_ERROR(context_.client.Store(memory_, give, nullptr).status());
    tally.seconds = bar.seconds();
    std::shuffle(keys_.begin(), keys_.end(), random_);
    for (const Pattern& key : keys_) cues_.push_back(WithNoise(key, flips_, random_));
    return tally;
  }

  absl::StatusOr<Tally> Measure(Way way) const {
    std::vector<Client> clients;
    for (uint32_t i = 0; i < options_.clients; ++i) {
      ENGRAM_ASSIGN_OR_RETURN(Client client, Client::Create(context_.arguments.client));
      // Connecting is not part of the measurement.
      ENGRAM_RETURN_IF_ERROR(client.GetMemory(memory_).status());
      clients.push_back(std::move(client));
    }
    const Clock::time_point start = Clock::now();
    const Clock::time_point end =
        start + std::min<std::chrono::milliseconds>(options_.duration, std::chrono::hours(24));
    std::vector<std::future<absl::StatusOr<Tally>>> runs;
    for (size_t i = 0; i < clients.size(); ++i) {
      runs.push_back(std::async(std::launch::async, [&, i] {
        const size_t first = i * cues_.size() / clients.size();
        return way == Way::kBatch ? AskInBatches(clients[i], first, end)
                                  : AskSingly(clients[i], way, first, end);
      }));
    }
    Tally total;
    for (auto& run : runs) {
      ENGRAM_ASSIGN_OR_RETURN(const Tally tally, run.get());
      total.count += tally.count;
      total.recalled += tally.recalled;
      total.latency.insert(total.latency.end(), tally.latency.begin(), tally.latency.end());
    }
    total.seconds = std::chrono::duration<double>(Clock::now() - start).count();
    return total;
  }

 private:
  absl::StatusOr<Tally> AskInBatches(const Client& client, size_t first,
                                     Clock::time_point end) const {
    Tally tally;
    uint64_t asked = 0;
    const auto give = [&](Pattern& cue) -> absl::StatusOr<Supply> {
      if (asked % 64 == 63) {
        ENGRAM_RETURN_IF_ERROR(CheckInterrupt());
        if (Clock::now() >= end) return Supply::kEnd;
      }
      cue = cues_[(first + asked++) % cues_.size()];
      return Supply::kEntry;
    };
    const auto take = [&](const Result& result) {
      tally.recalled += result.output == keys_[(first + tally.count++) % keys_.size()];
      return absl::OkStatus();
    };
    ENGRAM_RETURN_IF_ERROR(client.Recall(memory_, give, take, context_.arguments.query));
    return tally;
  }

  absl::StatusOr<Tally> AskSingly(const Client& client, Way way, size_t first,
                                  Clock::time_point end) const {
    const QueryOptions& query = context_.arguments.query;
    CueStream stream = client.OpenStream(memory_, query);
    Tally tally;
    for (Clock::time_point now = Clock::now(); now < end || tally.count == 0;) {
      ENGRAM_RETURN_IF_ERROR(CheckInterrupt());
      const size_t at = (first + tally.count++) % cues_.size();
      ENGRAM_ASSIGN_OR_RETURN(const Result result, way == Way::kStream
                                                       ? stream.Recall(cues_[at])
                                                       : client.Recall(memory_, cues_[at], query));
      tally.recalled += result.output == keys_[at];
      const Clock::time_point before = std::exchange(now, Clock::now());
      tally.latency.push_back(std::chrono::duration<double, std::micro>(now - before).count());
    }
    return tally;
  }

  const Context& context_;
  const BenchOptions& options_;
  const std::string& memory_;
  const uint32_t flips_;
  std::mt19937_64 random_;
  std::vector<Pattern> keys_;
  std::vector<Pattern> cues_;  // one for each of keys_
};

void Report(const Context& context, std::string_view work, std::string_view title, Tally tally,
            Table& table) {
  const bool recalls = work != "store";
  const bool timed = !tally.latency.empty();
  const uint64_t rate = std::llround(tally.count / tally.seconds);
  if (context.arguments.json) {
    JsonObject json = JsonLine(context.console.out());
    json.Word("work", work).Number("count", tally.count).Number("per_second", rate);
    if (recalls) json.Number("recalled", tally.recalled);
    if (timed)
      json.Number("p50_us", tally.Percentile(0.5)).Number("p99_us", tally.Percentile(0.99));
    return;
  }
  const auto micros = [&](double share) {
    return timed ? Grouped(std::llround(tally.Percentile(share))) + " µs" : "";
  };
  table.AddCells({title, Grouped(rate), micros(0.5), micros(0.99),
                  recalls ? Share(tally.recalled, tally.count) : ""});
}

}  // namespace

absl::Status Bench(const Context& context) {
  const BenchOptions& options = context.arguments.bench;
  const uint32_t flips = options.flips.value_or(options.key_bits * 8 / 100);
  if (flips > options.key_bits) {
    return Invalid("--flips: %d is more than the %d bits of a key", flips, options.key_bits);
  }
  ENGRAM_ASSIGN_OR_RETURN(const ServerInfo server, context.client.GetServer());
  ENGRAM_ASSIGN_OR_RETURN(
      const auto memory,
      ScratchMemory::Create(context, {.name = "engram-bench", .key_bits = options.key_bits}));
  Console& console = context.console;
  if (!context.arguments.json) {
    console.Print("engramd %s, %s, %s\n%s of %d bits; cues %s from an item; %s\n\n",
                  Printable(server.version), Printable(server.instruction_set),
                  Counted(server.threads, "thread"), Counted(options.items, "random key"),
                  options.key_bits, Counted(flips, "bit"), Counted(options.clients, "client"));
    ENGRAM_RETURN_IF_ERROR(console.Flush());
  }
  Table table({{"WORK"}, {"PER SECOND", true}, {"P50", true}, {"P99", true}, {"RECALLED", true}});
  Benchmark benchmark(context, memory->name(), flips);
  ENGRAM_ASSIGN_OR_RETURN(Tally tally, benchmark.Fill());
  Report(context, "store", "store, durably", std::move(tally), table);
  // A server goes on indexing for a while after a bulk load.
  console.ShowStatus("warming up");
  ENGRAM_RETURN_IF_ERROR(benchmark.Measure(Way::kBatch).status());
  for (const auto& [way, work, title] : {std::tuple{Way::kBatch, "batch", "recall in batches"},
                                         {Way::kUnary, "unary", "recall, one cue a call"},
                                         {Way::kStream, "stream", "the same over a stream"}}) {
    console.ShowStatus(absl::StrFormat("measuring: %s", title));
    ENGRAM_ASSIGN_OR_RETURN(tally, benchmark.Measure(way));
    Report(context, work, title, std::move(tally), table);
  }
  table.WriteTo(console.out());
  return absl::OkStatus();
}

}  // namespace engram::cli
