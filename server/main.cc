// engramd: reads its flags, opens the journal, and serves until it is told to stop.

#include <pthread.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>
#include <string>

#include "bits/parallel.h"
#include "bits/scan.h"
#include "engram/limits.h"
#include "engram/status.h"
#include "memory/catalog.h"
#include "rpc/server.h"
#include "storage/sqlite_journal.h"

namespace engram {
namespace {

struct Flags {
  rpc::ServerOptions server{.listen = "127.0.0.1:7411"};
  std::string data = "engram-data";
  size_t max_memory = memory::MachineRam() / 4 * 3;
  size_t threads = bits::Threads();
  std::string log_level = "info";
};

void Declare(CLI::App& app, Flags& flags) {
  app.set_version_flag("--version", "engramd " ENGRAM_VERSION);
  app.option_defaults()->always_capture_default();
  app.add_option("--listen", flags.server.listen, "Where to serve; port 0 takes a free one")
      ->type_name("HOST:PORT")
      ->envname("ENGRAM_LISTEN");
  app.add_option("--data", flags.data, "The data directory, which is created if need be")
      ->type_name("DIR")
      ->envname("ENGRAM_DATA");
  app.add_option("--max-memory", flags.max_memory,
                 "The RAM, such as 8GiB, past which stores are refused")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->type_name("SIZE")
      ->default_str("75% of the machine's")
      ->envname("ENGRAM_MAX_MEMORY");
  app.add_option("--threads", flags.threads, "How many threads share a batch")
      ->check(CLI::Range(size_t{1}, flags.threads))
      ->envname("ENGRAM_THREADS");
  app.add_option("--log-level", flags.log_level, "The least severe messages to log")
      ->check(CLI::IsMember({"info", "warn", "error"}))
      ->envname("ENGRAM_LOG_LEVEL");
}

absl::Status Serve(const Flags& flags, const sigset_t& stop_signals) {
  const auto thread_limit = bits::LimitThreads(flags.threads);
  ENGRAM_ASSIGN_OR_RETURN(auto journal, storage::OpenSqliteJournal(flags.data));
  ENGRAM_ASSIGN_OR_RETURN(const auto catalog,
                          memory::Catalog::Open(std::move(journal), flags.max_memory));
  ENGRAM_ASSIGN_OR_RETURN(const auto server, rpc::Server::Start(*catalog, flags.server));
  spdlog::info("engramd {} serves {} memories from {} on {}, with {} threads of {}", ENGRAM_VERSION,
               catalog->List("", kMaxMemories).size(), Quoted(flags.data), server->address(),
               bits::Threads(), bits::InstructionSet());
  std::cout << "listening on " << server->address() << std::endl;
  int signal = 0;
  sigwait(&stop_signals, &signal);
  spdlog::info("stopping");
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  // Before any thread starts, so that all inherit the mask and only sigwait sees these.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  // A closed log pipe or a file size limit is an error to report, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  CLI::App app("Serves Engram's associative memories over gRPC.", "engramd");
  Flags flags;
  Declare(app, flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  spdlog::set_default_logger(spdlog::stderr_color_mt("engramd"));
  spdlog::set_level(spdlog::level::from_str(flags.log_level));

  const absl::Status status = Serve(flags, stop_signals);
  if (status.ok()) return 0;
  spdlog::error("{}", std::string(status.message()));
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
