#include "flags.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "engram/status.h"
#include "engram/version.h"

namespace engram {
namespace {

constexpr size_t kMostThreads = 10'000;

// What a flag takes.
struct Value {
  std::string type;
  std::string expected;
  std::function<bool(const std::string&)> read;
};

Value Path(const std::string& type, std::string& target) {
  return {type, "a path", [&target](const std::string& text) { return !(target = text).empty(); }};
}

// Only an empty one is refused here, since a refusal quotes the value.
Value Url(std::string& target) { return {"URL", "a URL", Path("", target).read}; }

Value Count(size_t& target, size_t most) {
  return {"N", absl::StrFormat("a whole number from 1 to %d", most),
          [&target, most](const std::string& text) {
            return absl::SimpleAtoi(text, &target) && target >= 1 && target <= most;
          }};
}

Value Size(size_t& target) {
  return {"SIZE", "a size such as 512MiB or 8GB", [&target](std::string text) {
            // CLI11 would take -1 for a huge size, and 010 for 8.
            return text[0] >= '1' && text[0] <= '9' && CLI::AsSizeValue(true)(text).empty() &&
                   absl::SimpleAtoi(text, &target);
          }};
}

Value Time(std::chrono::milliseconds& target) {
  return {"TIME", "a time from 1ms to 8760h, such as 30s", [&target](const std::string& text) {
            absl::Duration time;
            if (!absl::ParseDuration(text, &time)) return false;
            target = absl::ToChronoMilliseconds(time);
            return target.count() > 0 && time <= absl::Hours(8760);
          }};
}

Value Choice(std::string& target, const std::vector<std::string>& words) {
  const std::string all = absl::StrJoin(words, "|");
  return {all, all, [&target, words](const std::string& text) {
            return std::find(words.begin(), words.end(), target = text) != words.end();
          }};
}

Value Switch(bool& target) {
  return {"", "true or false",
          [&target](const std::string& text) { return absl::SimpleAtob(text, &target); }};
}

Value Listen(Address& target) {
  return {"HOST:PORT", "HOST:PORT", [&target](const std::string& text) {
            const std::optional<Address> address = Address::Parse(text);
            if (address) target = *address;
            return address.has_value();
          }};
}

Value MetricsListen(Flags& flags) {
  return {"HOST:PORT|off", "HOST:PORT or off", [&flags](const std::string& text) {
            flags.metrics = text != "off";
            flags.metrics_listen = Address::Parse(text);
            return !flags.metrics || flags.metrics_listen;
          }};
}

// CLI11 passes over a variable that is empty and, from version 2.4, one that fails a check. So it
// only splits the command line, and the values are read here.
class Options {
 public:
  explicit Options(CLI::App& app) : app_(app) {}

  void Add(const std::string& name, const Value& value, const std::string& help) {
    CLI::Option* option = value.type.empty() ? app_.add_flag(name, help)
                                             : app_.add_option(name, CLI::callback_t(), help);
    options_.emplace_back(option->type_name(value.type), value);
  }

  void Read() const {
    for (const auto& [option, value] : options_) {
      std::string source = option->get_name();
      const char* text = option->empty() ? nullptr : option->results().back().c_str();
      if (text == nullptr) {
        source =
            "ENGRAM" + absl::AsciiStrToUpper(absl::StrReplaceAll(source.substr(1), {{"-", "_"}}));
        text = std::getenv(source.c_str());  // NOLINT(concurrency-mt-unsafe): nothing sets any
      }
      if (text != nullptr && !value.read(text)) {
        throw CLI::ValidationError(source, "expected " + value.expected + ", not " + Quoted(text));
      }
    }
  }

 private:
  CLI::App& app_;
  std::vector<std::pair<CLI::Option*, Value>> options_;
};

void Declare(Options& options, Flags& flags) {
  options.Add("--listen", Listen(flags.listen),
              "Where to serve (127.0.0.1:7411); port 0 takes a free one");
  options.Add("--data", Path("DIR", flags.data),
              "The data directory, which is created if need be (engram-data)");
  options.Add("--postgres", Url(flags.postgres),
              "Be a replica of the cluster in this PostgreSQL database, in place of --data");
  options.Add("--token-file", Path("FILE", flags.access.token_file),
              "A token that may read and write");
  options.Add("--read-token-file", Path("FILE", flags.access.read_token_file),
              "A token that may only read");
  options.Add("--allow-anonymous", Switch(flags.access.allow_anonymous),
              "Serve beyond loopback with no token, to anyone who can connect");
  options.Add("--tls-cert", Path("FILE", flags.access.tls_cert),
              "Serve TLS with this PEM certificate chain");
  options.Add("--tls-key", Path("FILE", flags.access.tls_key), "The certificate's PEM key");
  options.Add("--tls-client-ca", Path("FILE", flags.access.tls_client_ca),
              "Accept only clients with a certificate from these PEM authorities");
  options.Add("--max-memory", Size(flags.max_memory),
              "The RAM for memories; the process takes up to a third more (75% of the machine's)");
  options.Add("--max-requests", Count(flags.limits.max_requests, kMostThreads),
              "The requests in progress past which more are shed (256)");
  options.Add("--max-streams", Count(flags.limits.max_streams, kMostThreads),
              "The most streams open at once (1024)");
  options.Add("--stall-timeout", Time(flags.limits.stall_timeout),
              "End a stream whose caller takes no response for this long (5m)");
  options.Add("--threads", Count(flags.threads, bits::Threads()),
              "How many threads share a batch (one per core, within the cgroup's CPU quota)");
  options.Add("--metrics-listen", MetricsListen(flags),
              "Where to serve /metrics (127.0.0.1, at the port of --listen plus 10000)");
  options.Add("--log-level", Choice(flags.log_level, {"info", "warn", "error"}),
              "The least severe messages to log (info)");
  options.Add("--log-format", Choice(flags.log_format, {"text", "json"}),
              "How to write the log (text)");
}

}  // namespace

std::optional<int> ParseFlags(int argc, char** argv, Flags& flags) {
  CLI::App app("Serves Engram's associative memories over gRPC.", "engramd");
  app.set_version_flag("--version", "engramd " ENGRAM_VERSION);
  Options options(app);
  Declare(options, flags);
  app.fallthrough()->require_subcommand(0, 1);
  const auto add_command = [&](const char* name, Flags::Command command, const char* help) {
    app.add_subcommand(name, help)
        ->callback([&flags, command] { flags.command = command; })
        ->add_option("FILE", flags.backup, "A file from `engram backup`")
        ->required();
  };
  add_command("restore", Flags::Command::kRestore, "Add a backup's memories to the data, and exit");
  add_command("verify", Flags::Command::kVerify, "Check that a backup is whole, and exit");
  app.footer("Each flag is also read from the environment: --token-file as ENGRAM_TOKEN_FILE.");
  try {
    app.parse(argc, argv);
    options.Read();
    if (app.count("--data") != 0) {
      if (app.count("--postgres") != 0) {
        throw CLI::ValidationError("--data", "cannot go with --postgres");
      }
      flags.postgres.clear();  // the flag wins over ENGRAM_POSTGRES
    }
  } catch (const CLI::ParseError& error) {
    if (std::string_view{error.what()}.find("://") != std::string_view::npos) {
      app.exit(
          CLI::ValidationError("a URL, not shown in case it holds a password, is out of place"));
      return 2;
    }
    return app.exit(error) == 0 ? 0 : 2;
  }
  return std::nullopt;
}

}  // namespace engram
