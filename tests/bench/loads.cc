// Writes through the CLI and the client: bulk loads, restarts, and the room that items take.

#include <algorithm>
#include <map>

#include "absl/strings/str_format.h"
#include "bench/harness.h"
#include "bench/peers.h"
#include "bench/process.h"

namespace engram::bench {
namespace {

constexpr size_t kMillion = 1'000'000;

// Seconds per item of `engram store --file` into an empty memory.
double Load(const Service& service, const Keys& keys, const std::string& flags = "") {
  const std::string command =
      absl::StrFormat("store %s --file %s %s", Service::kMemory, service.Write(keys), flags);
  return Seconds([&] { service.Run(command); }) / static_cast<double>(keys.size());
}

double Median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void BulkLoad() {
  const Keys keys = RandomKeys(256, kMillion, 1);
  const Keys hashes = NearCues(RandomKeys(64, kMillion, 1), kMillion, 1, 4);
  std::vector<double> ours;
  std::vector<double> plain;
  std::vector<double> deduplicated;
  std::map<std::string, std::vector<double>> theirs;
  for (int round = 0; round < 3; ++round) {
    ours.push_back(Load(Service(256), keys));
    for (const int tables : {11, 16}) {
      std::optional<Peer> peer;
      const double seconds = Seconds([&] { peer = FaissMultiHash(keys, tables); });
      if (peer) theirs[peer->name + ", adding in RAM"].push_back(seconds / kMillion);
    }
    plain.push_back(Load(Service(64), hashes));
    deduplicated.push_back(Load(Service(64), hashes, "--unless-within 3"));
  }
  for (const auto& [name, times] : theirs) {
    Report("durable load by `engram store --file`", Median(ours), name, Median(times), 5);
  }
  Report("64 bits, `--unless-within 3`", Median(deduplicated), "plain load", Median(plain),
         1.0 / 3);
}

void TenMillion() {
  const Keys keys = RandomKeys(256, 10 * kMillion, 1);
  Service service(256);
  const double load = Load(service, keys);
  service.Settle();
  const auto note_ram = [&](const char* when) {
    Note(absl::StrFormat("10M items, %s: %.2f GB resident, %.2f GB at the peak, %.2f GB on disk",
                         when, service.process().Status("VmRSS") / 1e9,
                         service.process().Status("VmHWM") / 1e9, service.DiskBytes() / 1e9));
  };
  note_ram("after loading");
  Report("restart with 10M items", service.Restart() / static_cast<double>(keys.size()),
         "loading them", load, 2);
  note_ram("after a restart");
}

void Replacement() {
  const Service service(256);
  service.Store(RandomKeys(256, kMillion, 0));
  service.Settle();
  const double ram = service.process().Status("VmRSS");
  const double disk = service.DiskBytes();
  double worst_ram = 0;
  double worst_disk = 0;
  for (uint64_t round = 1; round <= 10; ++round) {
    service.Store(RandomKeys(256, kMillion, round));
    service.Settle();
    worst_ram = std::max(worst_ram, service.process().Status("VmRSS"));
    worst_disk = std::max(worst_disk, service.DiskBytes());
  }
  Note(
      absl::StrFormat("replacing 1M items ten times: after each pass RAM is at most %.2fx of the "
                      "start and disk %.2fx "
                      "(goal 1.5x); RAM peaks at %.2fx during a pass",
                      worst_ram / ram, worst_disk / disk, service.process().Status("VmHWM") / ram));
}

// The wall time of each other command, process start included.
void Commands() {
  for (const auto& [bits, count] : {std::pair<uint32_t, size_t>{256, 1000},
                                    {256, 10 * kMillion},
                                    {100, kMillion},
                                    {784, kMillion},
                                    {10'000, 50'000}}) {
    const Keys keys = RandomKeys(bits, count, 1);
    const Service service(bits);
    std::string times = absl::StrFormat("%d bits, %d items, ms: store --file %.0f", bits, count,
                                        Load(service, keys) * static_cast<double>(count) * 1e3);
    service.Settle();
    const std::string key = FormatPattern(RandomKeys(bits, 1, 2).pattern(0), Notation::kHex);
    for (const auto& [command, rest] : {std::pair<std::string, std::string>{"info", ""},
                                        {"recall", key},
                                        {"complete", key + " --top 100"},
                                        {"store", key + " --id x"},
                                        {"get", "x"},
                                        {"delete", "x"},
                                        {"export", ""},
                                        {"drop", "--yes"}}) {
      const std::string line = absl::StrFormat("%s %s %s", command, Service::kMemory, rest);
      absl::StrAppendFormat(&times, ", %s %.0f", command,
                            Seconds([&] { service.Run(line); }) * 1e3);
    }
    Note(times);
  }
}

[[maybe_unused]] const bool kRegistered =
    Register("load", BulkLoad) && Register("replace", Replacement) &&
    Register("load-10m", TenMillion, true) && Register("commands", Commands, true);

}  // namespace
}  // namespace engram::bench
