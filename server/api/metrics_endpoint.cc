#include "api/metrics_endpoint.h"

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include <limits>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "engram/version.h"
#include "search/scan/scan.h"

namespace engram::api {
namespace {

using prometheus::ClientMetric;
using Labels = std::vector<ClientMetric::Label>;
using enum prometheus::MetricType;

// The families of one scrape. Samples go to the family that was begun last.
struct Page {
  Page& Begin(const std::string& name, prometheus::MetricType type, const std::string& help) {
    families.push_back({"engram_" + name, help, type, {}});
    return *this;
  }

  ClientMetric& Sample(Labels labels) {
    ClientMetric& sample = families.back().metric.emplace_back();
    sample.label = std::move(labels);
    return sample;
  }

  void Add(uint64_t value, Labels labels = {}) {
    ClientMetric& sample = Sample(std::move(labels));
    sample.counter.value = sample.gauge.value = static_cast<double>(value);
  }

  void Add(const Durations& durations, Labels labels = {}) {
    ClientMetric::Histogram& histogram = Sample(std::move(labels)).histogram;
    for (size_t i = 0; i < durations.buckets.size(); ++i) {
      histogram.sample_count += durations.buckets[i].value();
      histogram.bucket.push_back(
          {histogram.sample_count, i < Durations::kBounds.size()
                                       ? Durations::kBounds[i]
                                       : std::numeric_limits<double>::infinity()});
    }
    histogram.sample_sum = static_cast<double>(durations.nanoseconds.value()) / 1e9;
  }

  std::vector<prometheus::MetricFamily> families;
};

class Collector final : public prometheus::Collectable {
 public:
  Collector(const Metrics& metrics, const engine::Engine& engine)
      : metrics_(metrics), engine_(engine) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    Page page;
    page.Begin("build_info", Gauge, "Always 1.")
        .Add(1, {{"version", ENGRAM_VERSION},
                 {"instruction_set", std::string(bits::InstructionSet())}});
    AddRequests(page);
    AddMemories(page);
    return std::move(page.families);
  }

 private:
  void AddRequests(Page& page) const {
    page.Begin("requests_total", prometheus::MetricType::Counter, "Requests, by their outcome.");
    for (const MethodMetrics& method : metrics_.methods) {
      for (size_t code = 0; code < method.codes.size(); ++code) {
        const uint64_t count = method.codes[code].value();
        if (code != 0 && count == 0) continue;
        page.Add(count, {{"method", std::string(method.name)},
                         {"code", absl::StatusCodeToString(static_cast<absl::StatusCode>(code))}});
      }
    }
    page.Begin("request_seconds", Histogram, "The time to handle a request that was admitted.");
    for (const MethodMetrics& method : metrics_.methods) {
      page.Add(method.durations, {{"method", std::string(method.name)}});
    }
    page.Begin("verdicts_total", prometheus::MetricType::Counter, "Cues answered.");
    for (int verdict = 1; verdict < Metrics::kVerdicts; ++verdict) {
      page.Add(metrics_.verdicts[verdict].value(),
               {{"verdict", std::string(Name(static_cast<Verdict>(verdict)))}});
    }
    page.Begin("requests_running", Gauge, "Requests in progress.").Add(metrics_.running);
    page.Begin("streams_open", Gauge, "Streaming calls in progress.").Add(metrics_.streams);
    page.Begin("requests_shed_total", prometheus::MetricType::Counter,
               "Requests refused because the server was overloaded or stopping.")
        .Add(metrics_.shed.value());
    page.Begin("streams_ended_total", prometheus::MetricType::Counter,
               "Streams that the server ended because their callers kept it waiting.")
        .Add(metrics_.streams_ended.value());
  }

  void AddMemories(Page& page) const {
    page.Begin("commit_seconds", Histogram, "The time to make a group of writes durable.")
        .Add(metrics_.commits);
    const engine::RamBudget::Usage ram = engine_.ram().usage();
    page.Begin("ram_bytes", Gauge, "The RAM of all memories.").Add(ram.data.held);
    page.Begin("ram_working_bytes", Gauge, "The RAM claimed by calls, merges and old revisions.")
        .Add(ram.work);
    page.Begin("ram_limit_bytes", Gauge, "The RAM past which stores are refused.")
        .Add(engine_.ram().limit());
    const std::vector<MemoryInfo> all = engine_.DescribeAll();
    page.Begin("memories", Gauge, "Memories.").Add(all.size());
    page.Begin("memories_unloaded", Gauge, "Memories that do not fit in RAM, and are not served.")
        .Add(std::ranges::count(all, true, &MemoryInfo::unloaded));
    page.Begin("memory_items", Gauge, "The items in a memory.");
    for (const MemoryInfo& one : all) page.Add(one.items, {{"memory", one.spec.name}});
    page.Begin("memory_ram_bytes", Gauge, "The RAM of a memory, or what it would need.");
    for (const MemoryInfo& one : all) page.Add(one.ram_bytes, {{"memory", one.spec.name}});
  }

  const Metrics& metrics_;
  const engine::Engine& engine_;
};

}  // namespace

MetricsEndpoint::MetricsEndpoint(const Address& listen,
                                 std::shared_ptr<prometheus::Collectable> collector)
    : collector_(std::move(collector)),
      exposer_(std::make_unique<prometheus::Exposer>(listen.ToString())),
      address_{listen.host, static_cast<uint32_t>(exposer_->GetListeningPorts().at(0))} {
  exposer_->RegisterCollectable(collector_);
}

absl::StatusOr<std::unique_ptr<MetricsEndpoint>> MetricsEndpoint::Start(
    const Address& listen, const Metrics& metrics, const engine::Engine& engine) try {
  return std::unique_ptr<MetricsEndpoint>(
      new MetricsEndpoint(listen, std::make_shared<Collector>(metrics, engine)));
} catch (const std::runtime_error&) {
  return absl::FailedPreconditionError(absl::StrFormat(
      "cannot serve metrics on %s: another server has that port, or the address is not this "
      "machine's; choose another with --metrics-listen",
      Quoted(listen.ToString())));
}

MetricsEndpoint::~MetricsEndpoint() {
  // Waits for a scrape in progress.
  exposer_->RemoveCollectable(collector_);
  // CivetWeb takes up to two seconds to notice that it should stop, which nobody need wait for.
  std::thread([exposer = std::move(exposer_)] {}).detach();
}

}  // namespace engram::api
