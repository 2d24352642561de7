// engram, the command-line client. docs/cli.md is its manual.

#include <clocale>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_replace.h"
#include "commands/commands.h"
#include "engram/options.h"
#include "output/interrupt.h"

namespace engram::cli {
namespace {

absl::Status Run(int argc, char** argv, Console& console) {
  ENGRAM_ASSIGN_OR_RETURN(const Arguments arguments, ParseArguments(argc, argv));
  if (arguments.command == nullptr) {
    console.out() = arguments.help;
    return absl::OkStatus();
  }
  ENGRAM_ASSIGN_OR_RETURN(const Client client, Client::Create(arguments.client));
  return arguments.command({arguments, client, console});
}

// The flags that the texts of the server and the library name in the API's words.
std::string WithFlagsInside(const std::string& text) {
  return absl::StrReplaceAll(
      text, {{"with unknown=wildcard", "with --unknown wildcard"},
             {"or unknown=missing", "or --unknown missing"},
             {"memory has unknown=", "memory has --unknown "},
             {"so use unless_", "so use --unless-"},
             {"TLS, or allow_cleartext_token", "--tls, or --allow-cleartext-token"}});
}

// The API's name for an option becomes the flag's: "max_steps: ..." is "--max-steps: ...".
std::string InTermsOfFlags(const absl::Status& error) {
  const JobFailure failure = FailureOf(error);
  if (error.message().rfind(failure.field, 0) == 0) {
    if (const QueryOption* option = FindQueryOption(failure.field);
        option && !option->flag.empty()) {
      return std::string(option->flag.substr(0, option->flag.find(' '))) + ": " + Reason(error);
    }
    for (const char* field :
         {"coding", "unknown", "prefer", "ring", "step", "unless_within", "unless_similar"}) {
      if (failure.field != field) continue;
      return "--" + absl::StrReplaceAll(field, {{"_", "-"}}) + ": " + Reason(error);
    }
  }
  return static_cast<std::string>(error.message());
}

struct Ending {
  int exit_status;
  std::string_view remedy;
};

std::string_view RemedyIfUnavailable(const absl::Status& error) {
  const std::string kind = FailureOf(error).kind;
  if (kind == error::kDatabase) {
    return "engramd is running, so check its database; reads may go on with --allow-stale";
  }
  if (kind == error::kNotServing) {
    return "engramd is stopping or cannot use its database, and its log says which";
  }
  if (kind == error::kHandshake) {
    return "check --server, and that --tls, --tls-ca and --tls-client-cert suit the server";
  }
  if (kind == error::kUnreachable || kind == error::kStopping) {
    return "check that engramd is running there, or name another with --server HOST:PORT";
  }
  return {};
}

Ending EndingFor(const absl::Status& error) {
  switch (error.code()) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kOutOfRange:
      return {2};
    case absl::StatusCode::kNotFound:
      return {2, "engram list shows the memories, and engram create makes one"};
    case absl::StatusCode::kAlreadyExists:
      return {2, "choose another name, or remove that memory with engram drop"};
    case absl::StatusCode::kUnavailable:
      return {3, RemedyIfUnavailable(error)};
    case absl::StatusCode::kUnauthenticated:
      return {3, "give the server's token with --token-file FILE"};
    case absl::StatusCode::kPermissionDenied:
      return {3, "give the read-write token with --token-file FILE"};
    case absl::StatusCode::kDeadlineExceeded:
      return {3, "allow more time with --timeout"};
    default:
      return {3};
  }
}

int Main(int argc, char** argv) {
  std::setlocale(LC_CTYPE, "C.UTF-8");
  // gRPC would log each failed handshake, which is reported once anyway.
  setenv("GRPC_VERBOSITY", "NONE", /*overwrite=*/0);
  Console console;
  absl::Status status = Run(argc, argv, console);
  const absl::Status written = console.Flush();
  if (!written.ok() && (status.ok() || status == NothingFound())) status = written;
  if (status == NothingFound()) return 1;
  // Being stopped is no news to whoever did it.
  const bool silent = status.ok() || (absl::IsCancelled(status) && InterruptFlag());
  const Ending ending = EndingFor(status);
  if (!silent) console.Say(WithFlagsInside(InTermsOfFlags(status)));
  if (!silent && !ending.remedy.empty()) console.Say(ending.remedy);
  return status.ok() ? 0 : ending.exit_status;
}

}  // namespace
}  // namespace engram::cli

int main(int argc, char** argv) {
  const int exit_status = engram::cli::Main(argc, argv);
  engram::cli::ExitIfInterrupted();
  // gRPC's threads may still be in OpenSSL, whose exit handler would free what they use.
  std::fflush(nullptr);
  std::quick_exit(exit_status);
}
