// engramd: opens the journal and serves it until told to stop, or restores a backup into it.

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <string>
#include <thread>

#include "api/metrics_endpoint.h"
#include "api/timed_journal.h"
#include "engine/engine.h"
#include "engine/restore.h"
#include "engram/status.h"
#include "engram/version.h"
#include "flags.h"
#include "grpc/server.h"
#include "journal/postgres/postgres_journal.h"
#include "journal/sqlite/sqlite_journal.h"
#include "logging.h"
#include "search/common/parallel.h"
#include "search/scan/scan.h"

namespace engram {
namespace {

constexpr uint32_t kMetricsPortOffset = 10000;

// Set while there are callers to wait for, and cleared by a signal.
std::atomic<bool> serving = false;

// A signal stops a server gracefully. At any other time, as during a long load, it ends the process
// at once with `status`, which the journal takes as it takes a crash. Must precede all threads.
void HandleSignals(int status) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A closed log pipe or a file size limit is an error to report, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::thread([signals, status] {
    int signal = 0;
    sigwait(&signals, &signal);
    spdlog::info("stopping");
    if (!serving.exchange(false)) std::_Exit(status);
    serving.notify_one();
  }).detach();
}

absl::StatusOr<std::unique_ptr<journal::Journal>> OpenJournal(const Flags& flags) {
  if (flags.postgres.empty()) return journal::OpenSqliteJournal(flags.data);
  const bool serve = flags.command == Flags::Command::kServe;
  return journal::OpenPostgresJournal(
      flags.postgres, serve ? journal::Sharing::kWithReplicas : journal::Sharing::kAlone);
}

// The default follows the server's port and gives way, so that any number can share a machine.
absl::StatusOr<std::unique_ptr<api::MetricsEndpoint>> ServeMetrics(const Flags& flags,
                                                                   const api::Metrics& metrics,
                                                                   const engine::Engine& engine) {
  if (!flags.metrics) return nullptr;
  if (flags.metrics_listen)
    return api::MetricsEndpoint::Start(*flags.metrics_listen, metrics, engine);
  if (const uint32_t port = flags.listen.port + kMetricsPortOffset;
      flags.listen.port != 0 && port <= UINT16_MAX) {
    auto endpoint = api::MetricsEndpoint::Start({"127.0.0.1", port}, metrics, engine);
    if (endpoint.ok()) return endpoint;
    spdlog::warn("port {} is taken, so metrics are on a free one", port);
  }
  return api::MetricsEndpoint::Start({"127.0.0.1", 0}, metrics, engine);
}

absl::Status Serve(const Flags& flags) {
  ENGRAM_ASSIGN_OR_RETURN(const auto access, api::Access::Load(flags.access, flags.listen));
  const auto thread_limit = bits::LimitThreads(flags.threads);
  api::Metrics metrics;
  ENGRAM_ASSIGN_OR_RETURN(auto journal, OpenJournal(flags));
  ENGRAM_RETURN_IF_ERROR(backup::CheckNoPartialRestore(*journal));
  journal = api::TimeCommits(std::move(journal), metrics.commits);
  ENGRAM_ASSIGN_OR_RETURN(const auto engine,
                          engine::Engine::Open(std::move(journal), flags.max_memory));

  serving = true;
  const rpc::ServerOptions options{flags.listen, access, flags.limits};
  ENGRAM_ASSIGN_OR_RETURN(const auto server, rpc::Server::Start(engine, metrics, options));
  ENGRAM_ASSIGN_OR_RETURN(const auto endpoint, ServeMetrics(flags, metrics, engine));
  const std::string address = server->address().ToString();
  spdlog::info("engramd {} serves {} memories from {} on {}, with {} threads of {}", ENGRAM_VERSION,
               engine.DescribeAll().size(),
               flags.postgres.empty() ? Quoted(flags.data) : "PostgreSQL", address, bits::Threads(),
               bits::InstructionSet());
  if (endpoint) spdlog::info("metrics are at http://{}/metrics", endpoint->address().ToString());
  if (!flags.listen.IsLoopback() && !access.tls()) {
    spdlog::warn("without --tls-cert, whatever crosses the network can be read, tokens included");
  }
  std::cout << "listening on " << address << std::endl;
  serving.wait(true);
  return absl::OkStatus();
}

absl::Status RestoreOrVerify(const Flags& flags) {
  ENGRAM_ASSIGN_OR_RETURN(const backup::Verified file, backup::Verify(flags.backup));
  const bool restore = flags.command == Flags::Command::kRestore;
  if (restore) {
    ENGRAM_ASSIGN_OR_RETURN(const auto journal, OpenJournal(flags));
    ENGRAM_RETURN_IF_ERROR(backup::Restore(file, *journal));
  }
  std::cout << (restore ? "restored " : "verified ") << file.totals.memories
            << (file.totals.memories == 1 ? " memory, " : " memories, ") << file.totals.items
            << (file.totals.items == 1 ? " item\n" : " items\n");
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  Flags flags;
  if (const std::optional<int> status = ParseFlags(argc, argv, flags)) return *status;
  engine::LimitAllocatorSlack(engine::RamBudget::HeadroomFor(flags.max_memory), flags.threads);
  StartLogging(flags.log_level, flags.log_format == "json");
  const bool serve = flags.command == Flags::Command::kServe;
  HandleSignals(serve ? 0 : 1);
  const absl::Status status = serve ? Serve(flags) : RestoreOrVerify(flags);
  if (status.ok()) return 0;
  spdlog::error("{}", static_cast<std::string>(status.message()));
  return absl::IsInvalidArgument(status) ? 2 : 1;
}

}  // namespace
}  // namespace engram

int main(int argc, char** argv) {
  try {
    return engram::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "engramd: " << error.what() << '\n';
    return 1;
  }
}
