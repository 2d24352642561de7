#include "logging.h"

#include <google/protobuf/stubs/common.h>
#include <grpcpp/version_info.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <memory>
#include <nlohmann/json.hpp>
#include <string_view>

#include "absl/strings/escaping.h"

// Each library had a hook of its own until it took up Abseil's log.
#define ENGRAM_GRPC_HOOK (GRPC_CPP_VERSION_MAJOR == 1 && GRPC_CPP_VERSION_MINOR < 65)
#define ENGRAM_PROTOBUF_HOOK (GOOGLE_PROTOBUF_VERSION < 4022000)
#if ENGRAM_GRPC_HOOK
#include <grpc/support/log.h>
#endif
#if ENGRAM_PROTOBUF_HOOK
#include <google/protobuf/stubs/logging.h>
#endif
#if !ENGRAM_GRPC_HOOK || !ENGRAM_PROTOBUF_HOOK
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#endif

namespace engram {
namespace {

class JsonMessage final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& entry, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    const std::string text =
        nlohmann::json(std::string_view(entry.payload.data(), entry.payload.size()))
            .dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
    out.append(text.data(), text.data() + text.size());
  }

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JsonMessage>();
  }
};

// Only errors pass: below that level GRPC_TRACE would dump headers and messages, and so tokens and
// patterns. An error is mostly a peer's, such as a failed handshake, and may quote the peer.
void LogForLibrary(bool error, absl::string_view message) {
  if (error) spdlog::warn("gRPC: {}", absl::CHexEscape(message));
}

void CaptureLibraries() {
#if ENGRAM_GRPC_HOOK
  gpr_set_log_function([](gpr_log_func_args* entry) {
    LogForLibrary(entry->severity == GPR_LOG_SEVERITY_ERROR, entry->message);
  });
#endif
#if ENGRAM_PROTOBUF_HOOK
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel level, const char*, int, const std::string& message) {
        LogForLibrary(level >= google::protobuf::LOGLEVEL_ERROR, message);
      });
#endif
#if !ENGRAM_GRPC_HOOK || !ENGRAM_PROTOBUF_HOOK
  struct Sink final : absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      LogForLibrary(entry.log_severity() >= absl::LogSeverity::kError, entry.text_message());
    }
  };
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
  absl::AddLogSink(new Sink());
#endif
}

}  // namespace

void StartLogging(const std::string& level, bool json) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<JsonMessage>('*').set_pattern(
      json ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l","message":%*})"
           : "%Y-%m-%dT%T.%eZ %^%l%$ %v");
  spdlog::set_default_logger(spdlog::stderr_color_mt("engramd"));
  spdlog::set_formatter(std::move(formatter));
  spdlog::set_level(spdlog::level::from_str(level));
  CaptureLibraries();
}

}  // namespace engram
