#ifndef ENGRAM_TESTS_FUZZ_LOCAL_SERVER_H_
#define ENGRAM_TESTS_FUZZ_LOCAL_SERVER_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engram/wire.h"
#include "files/sample.h"
#include "fuzz/support.h"
#include "grpc/handlers.h"
#include "journal/sqlite/sqlite_journal.h"

namespace engram::fuzz {

// The real handlers, engine and journal in a temporary directory, with no transport.
class LocalServer {
 public:
  // Just enough for a reply to pass 4 MiB.
  static constexpr size_t kMaxRam = size_t{6} << 20;
  // The caller of a longer stream hangs up.
  static constexpr size_t kMostResponses = 8;

  // Needs the server not to be running.
  std::unique_ptr<journal::Journal> OpenJournal() const {
    return journal::OpenSqliteJournal(place_.path() + "-data").value();
  }

  // Starts, or starts again.
  void Start() {
    engine_.reset();
    auto engine = engine::Engine::Open(OpenJournal(), kMaxRam);
    REQUIRE(engine.status());
    engine_ = std::make_unique<engine::Engine>(*std::move(engine));
  }

  const engine::Engine& engine() const { return *engine_; }

  // Gives the responses as a stock client would parse them, and checks what holds for every call.
  template <typename Response, typename Request>
  absl::StatusOr<std::vector<Response>> Call(
      const Request& request, bool stream = false,
      const std::function<bool()>& cancelled = [] { return false; }) {
    std::vector<Response> received;
    const auto receive = [&](const Response& sent) {
      const std::string bytes = sent.SerializeAsString();
      REQUIRE(bytes.size() <= size_t{4} << 20);
      REQUIRE(received.emplace_back().ParseFromString(bytes));
      return received.size() < kMostResponses ? absl::OkStatus() : absl::CancelledError("gone");
    };
    Response response;
    engine::Task task(engine_->ram(), cancelled);
    engine::Claim ram(task);
    rpc::Exchange<Response> exchange{*engine_, metrics_, task, ram, response};
    if (stream) exchange.send = receive;
    absl::Status status = wire::CheckKnown(request);
    if (status.ok()) status = rpc::Handle(request, exchange);
    REQUIRE(response.MergeFromString(exchange.encoded));
    if (!status.ok()) {
      const bool callers_fault = absl::IsInvalidArgument(status) || absl::IsNotFound(status) ||
                                 absl::IsAlreadyExists(status) || absl::IsCancelled(status) ||
                                 absl::IsResourceExhausted(status);
      if (!callers_fault || !IsFitToShow(status)) REQUIRE(status);
      return status;
    }
    receive(response).IgnoreError();
    return received;
  }

  // Every memory's specification and items, in order of age.
  std::string Backup() {
    std::string file;
    v1::BackupResponse response;
    const auto append = [&](const v1::BackupResponse& sent) {
      REQUIRE(sent.ByteSizeLong() <= size_t{4} << 20);
      file += sent.data();
      return absl::OkStatus();
    };
    engine::Task task(engine_->ram());
    engine::Claim ram(task);
    rpc::Exchange<v1::BackupResponse> exchange{*engine_, metrics_, task, ram, response, append};
    REQUIRE(rpc::Handle(v1::BackupRequest(), exchange));
    return file + response.data();
  }

 private:
  files::Sample place_{"engram", ""};
  api::Metrics metrics_;
  std::unique_ptr<engine::Engine> engine_;
};

}  // namespace engram::fuzz

#endif  // ENGRAM_TESTS_FUZZ_LOCAL_SERVER_H_
