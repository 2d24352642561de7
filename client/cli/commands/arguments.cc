// The grammar of the command line, and its help.

#include "commands/arguments.h"

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "commands/commands.h"
#include "commands/flags.h"
#include "engram/version.h"

namespace engram::cli {
namespace {

constexpr char kPipePatterns[] = "to read standard input, use --file -";
constexpr char kNamePng[] = "name a file, since a picture is not written to standard output";

std::string PipeIds(const std::string& command) {
  return absl::StrFormat(
      "to read ids from standard input, use `xargs -rd '\\n' engram %s NAME --`, and for the id - "
      "itself, put -- before it",
      command);
}

class Grammar {
 public:
  explicit Grammar(Arguments& arguments) : to_(arguments) {
    auto formatter = std::make_shared<CLI::Formatter>();
    formatter->column_width(26);
    formatter->label("SUBCOMMAND", "COMMAND");
    formatter->label("REQUIRED", "(required)");
    app_.formatter(formatter);
    app_.fallthrough()->require_subcommand(0, 1)->group("Commands");
    app_.set_help_flag("-h,--help", "Show this help");
    app_.set_version_flag("--version", "engram " ENGRAM_VERSION, "Show the version");
    AddGlobalFlags();
    AddCreate();
    AddStore();
    AddQueries();
    AddPairsAndGroups();
    AddItemCommands();
    AddMemoryCommands();
    AddTrials();
    app_.footer(
        "Example:\n"
        "  engram create m --key-bits 8\n"
        "  engram store m 10110010 --id a\n"
        "  engram recall m '1011??11'\n\n"
        "Each flag above is also read from the environment: --server as ENGRAM_SERVER.\n"
        "Exit status: 0 done; 1 no cue found a stored item; 2 wrong usage or input;\n"
        "3 the server is unreachable, refused the caller or failed.");
  }

  CLI::App& app() { return app_; }

  // After the command line, ENGRAM_* gives the global flags that it lacked. CLI11 itself would pass
  // over an empty variable, and blame the flag for a bad one.
  absl::Status FinishGlobalFlags() {
    for (CLI::Option* option : globals_) {
      const std::string flag = option->get_name();
      const std::string variable =
          "ENGRAM" + absl::AsciiStrToUpper(absl::StrReplaceAll(flag.substr(1), {{"-", "_"}}));
      const char* text = std::getenv(variable.c_str());
      if (text == nullptr || !option->empty()) continue;
      if (*text == '\0') return Invalid("%s: is set but empty", variable);
      try {
        option->add_result(text)->run_callback();
      } catch (const CLI::ParseError& error) {
        return Invalid("%s: %s", variable, error.what());
      }
    }
    if (use_tls_ || !(tls_.ca_file + tls_.cert_file + tls_.key_file).empty()) to_.client.tls = tls_;
    return absl::OkStatus();
  }

 private:
  Flags AddCommand(const std::string& name, Command command, const std::string& summary,
                   const std::string& examples) {
    CLI::App* app = app_.add_subcommand(name, summary);
    app->callback([this, command] { to_.command = command; });
    app->footer("Example:\n  " + absl::StrJoin(absl::StrSplit(examples, '\n'), "\n  ") +
                "\n\nSee engram --help for --server, --json and the other global flags.");
    return Flags(app);
  }

  Flags AddCommandOnMemory(const std::string& name, Command command, const std::string& summary,
                           const std::string& examples) {
    const Flags flags = AddCommand(name, command, summary, examples);
    flags.Text("NAME", "", to_.memory, "The memory")->required();
    return flags;
  }

  void AddGlobalFlags() {
    const Flags flags(&app_);
    ClientOptions& client = to_.client;
    globals_ = {
        flags.Text("--server", "HOST:PORT", client.server,
                   "The server, or replicas with commas between (127.0.0.1:7411)"),
        flags.Time("--timeout", client.timeout, "How long to wait for each reply (30s)"),
        flags.Switch("--json", to_.json, "Write one JSON object a line"),
        flags.Switch("--allow-stale", client.allow_stale,
                     "Let a replica read without asking its database"),
        flags.Path("--token-file", client.token_file, "The token to send"),
        flags.Switch("--tls", use_tls_, "Use TLS, trusting the system's authorities"),
        flags.Path("--tls-ca", tls_.ca_file, "Use TLS, trusting these PEM authorities"),
        flags.Path("--tls-client-cert", tls_.cert_file, "Use TLS, showing this PEM certificate"),
        flags.Path("--tls-client-key", tls_.key_file, "That certificate's PEM key"),
        flags.Switch("--allow-cleartext-token", client.allow_cleartext_token,
                     "Send the token beyond loopback without TLS"),
    };
  }

  void AddNotation(const Flags& flags, const std::string& help) {
    flags.Choice("--notation", to_.read.notation,
                 Flags::Choices<Notation>{{"bits", Notation::kBits},
                                          {"hex", Notation::kHex},
                                          {"int", Notation::kInt},
                                          {"base64", Notation::kBase64},
                                          {"ip", Notation::kIp},
                                          {"uint8", Notation::kUint8},
                                          {"int8", Notation::kInt8},
                                          {"int8-offset", Notation::kInt8Offset}},
                 help);
  }

  // The flags of a command that takes patterns as arguments or from a file.
  void AddInputFlags(const Flags& flags, bool whole_items) {
    using files::Format;
    AddNotation(flags, "How patterns are written (bits or hex, by length)");
    const std::string group = "Files";
    flags.Text("--file", "F", to_.file, "A file, a folder of pictures, or - for standard input")
        ->group(group);
    flags
        .Choice("--format", to_.read.format,
                Flags::Choices<Format>{{"lines", Format::kLines},
                                       {"csv", Format::kCsv},
                                       {"tsv", Format::kTsv},
                                       {"json", Format::kJson},
                                       {"jsonl", Format::kJsonLines},
                                       {"fps", Format::kFps},
                                       {"npy", Format::kNpy},
                                       {"picture", Format::kPicture}},
                "The file's format (told from its name and content)")
        ->group(group);
    flags.Text("--encoding", "E", to_.read.encoding, "Of text with no byte-order mark (utf-8)")
        ->group(group);
    flags
        .Choice("--header", to_.read.header, Flags::Choices<bool>{{"yes", true}, {"no", false}},
                "Whether a table's first row names its columns")
        ->group(group);
    const auto column = [&](const std::string& field, std::string& target) {
      flags
          .Text("--" + field + "-column", "C", target, "The name, or number from 1, of that column")
          ->group(group);
    };
    column("id", to_.read.id_column);
    column("key", to_.read.key_column);
    column("value", to_.read.value_column);
    flags
        .Text("--known-column", "C", to_.read.known_column,
              "The same for a mask, with 1 for a known key bit")
        ->group(group);
    if (!whole_items) return;
    column("payload", to_.read.payload_column);
    column("tags", to_.read.tags_column);
  }

  void AddCreate() {
    const Flags flags =
        AddCommandOnMemory("create", Create, "Make an empty memory",
                           "engram create hashes --key-bits 256 --radius 31\n"
                           "engram create molecules --key-bits 2048 --measure tanimoto\n"
                           "engram create pairs --key-bits 6 --value-bits 6 --model willshaw");
    MemorySpec& spec = to_.spec;
    flags.Number("--key-bits", "N", spec.key_bits, "The width of keys", 1, kMaxBits)->required();
    flags.Number("--value-bits", "M", spec.value_bits, "The width of values (none)", 0, kMaxBits);
    flags.Choice("--model", spec.model, Flags::All<Model>(), "How it learns and answers (exact)");
    flags.Number("--radius", "R", spec.radius, "The radius of calls that set none");
    flags.Choice("--coding", spec.coding, Flags::All<Coding>(),
                 "hebb: take bits as -1/+1 or as 0/1 (bipolar)");
    flags.Choice("--unknown", spec.unknown, Flags::All<Unknown>(),
                 "exact: allow ? in stored keys, with this meaning");
    flags.Choice("--measure", spec.measure, Flags::All<Measure>(),
                 "exact: the measure of calls that name none (hamming)");
    flags.Real("--threshold", "X", spec.threshold, "The threshold of calls that set none", 0, 1);
    flags.Choice("--prefer", spec.prefer, Flags::All<Prefer>(),
                 "wildcard: which item wins at equal distance (specific)");
    flags.Number("--shifts", "N", spec.shifts, "exact: the shifts of calls that set none", 0,
                 kMaxShifts);
    flags.Number("--ring", "W", spec.ring, "A shift turns each W bits alone (the whole key)", 1,
                 kMaxBits);
    flags.Number("--step", "S", spec.step, "How many places one shift moves a bit (1)", 1,
                 kMaxBits);
  }

  void AddStore() {
    const Flags flags = AddCommandOnMemory(
        "store", Store, "Store one item, or a file of them",
        "engram store pairs 001011 100110 --id c --payload 'the third pair'\n"
        "engram store hashes --file photos.csv --key-column pdq --id-column path\n"
        "engram store pages --file simhashes.txt --notation int --unless-within 3");
    flags.Words("PATTERN", to_.words, "KEY, then VALUE if the memory has values", kPipePatterns);
    flags.Text("--id", "ID", to_.item.id, "Replaces the item that has it (a hash of the item)");
    flags.Text("--payload", "TEXT", to_.item.payload, "Kept and returned untouched");
    flags.List("--tag", "T", to_.item.tags, "Give the item, or every item, this tag; repeatable");
    flags.Number("--unless-within", "R", to_.store.unless_within,
                 "Skip an item that is within R of a stored one");
    flags.Real("--unless-similar", "X", to_.store.unless_similar,
               "Skip an item that scores X or more with a stored one", 0, 1);
    AddInputFlags(flags, /*whole_items=*/true);
  }

  void AddOptions(const Flags& flags, QueryCall call) {
    for (const QueryOption& option : kQueryOptions) {
      if (option.IsFor(call) && !option.flag.empty()) flags.Option(option, to_.query);
    }
  }

  void AddQueryFlags(const Flags& flags, QueryCall call) {
    flags.Words("CUE", to_.words, "Patterns as wide as the keys; ? is an unknown bit",
                kPipePatterns);
    AddOptions(flags, call);
    flags.Shape(to_.shape);
    flags.Text("--png", "PATH", to_.png, "Write the answer to X.png, or each into a folder")
        ->check(Flags::NoDash(kNamePng));
    AddInputFlags(flags, /*whole_items=*/false);
  }

  void AddQueries() {
    AddQueryFlags(AddCommandOnMemory("recall", Recall, "Ask what goes with a cue",
                                     "engram recall pairs '0010?1'\n"
                                     "engram recall hashes --file needles.txt --radius 31 --json"),
                  QueryCall::kRecall);
    const Flags flags =
        AddCommandOnMemory("complete", Complete, "Fill in and correct a pattern",
                           "engram complete pairs --value '10??10'\n"
                           "engram complete faces --file damaged.png --png restored.png");
    flags.Text("--value", "V", to_.value, "What is known of the value");
    AddQueryFlags(flags, QueryCall::kComplete);
  }

  void AddPairsAndGroups() {
    AddOptions(AddCommandOnMemory("pairs", Pairs, "List the pairs of items that match each other",
                                  "engram pairs molecules --threshold 0.9 --json"),
               QueryCall::kPairs);
    AddOptions(AddCommandOnMemory("groups", Groups, "List the items that chains of pairs join",
                                  "engram groups hashes --radius 31"),
               QueryCall::kGroups);
  }

  void AddItemCommands() {
    const Flags get =
        AddCommandOnMemory("get", Get, "Show items by id", "engram get hashes a b --notation hex");
    get.Words("ID", to_.words, "The items", PipeIds("get"))->required();
    AddNotation(get, "How to write patterns (bits)");
    get.Shape(to_.shape);
    AddCommandOnMemory("delete", Delete, "Delete items by id", "engram delete hashes a b")
        .Words("ID", to_.words, "The items", PipeIds("delete"))
        ->required();
    AddNotation(AddCommandOnMemory("export", Export, "Write every item as JSON Lines",
                                   "engram export hashes > hashes.jsonl\n"
                                   "engram store copy --file hashes.jsonl"),
                "How to write patterns (bits)");
  }

  void AddMemoryCommands() {
    AddCommandOnMemory("weights", ShowWeights, "Show the weight matrix, a row per key bit",
                       "engram weights pairs\nengram weights faces --png weights.png")
        .Text("--png", "FILE", to_.png, "Write a heat map instead")
        ->check(Flags::NoDash(kNamePng));
    AddCommandOnMemory("info", Info, "Describe a memory and how full it is", "engram info hashes");
    AddCommand("list", List, "List the memories", "engram list");
    AddCommandOnMemory("drop", Drop, "Remove a memory and all its items",
                       "engram drop hashes --yes")
        .Switch("--yes", to_.yes, "Confirm it; this cannot be undone");
    AddCommand("backup", Backup, "Write a consistent copy of all memories to a file",
               "engram backup monday.engram\nengramd restore monday.engram --data DIR")
        .Path("FILE", to_.backup, "The file to write or replace, or - for standard output")
        ->required();
    AddCommand("health", Health, "Check that the server is serving",
               "engram health --server 127.0.0.1:7411");
  }

  void AddTrials() {
    const Flags bench = AddCommand("bench", Bench, "Measure the server, in a scratch memory",
                                   "engram bench --items 1000000 --clients 4");
    bench.Number("--items", "N", to_.bench.items, "How many random items to store (100000)", 1);
    bench.Number("--key-bits", "N", to_.bench.key_bits, "Their width (256)", 1, kMaxBits);
    bench.Number("--flips", "N", to_.bench.flips, "How many bits of a cue are wrong (8% of them)");
    bench.Number("--radius", "R", to_.query.radius, "Ask for all items within this distance");
    bench.Number("--clients", "N", to_.bench.clients, "How many ask at once (1)", 1, 256);
    bench.Time("--duration", to_.bench.duration, "How long to run each measurement (1s)");
    AddCommand("demo", Demo, "Recall damaged glyphs, in scratch memories", "engram demo")
        .Text("--font", "FILE", to_.font, "GNU Unifont's unifont.hex (Debian's)");
  }

  Arguments& to_;
  std::vector<CLI::Option*> globals_;
  bool use_tls_ = false;
  TlsOptions tls_;
  CLI::App app_{"Stores bit patterns, and turns noisy or partial cues back into them.", "engram"};
};

// The combinations that would leave something that was typed without effect.
absl::Status CheckCombination(const Arguments& arguments) {
  if (arguments.shape && arguments.json && !arguments.png) {
    return Invalid("--shape draws for people; with --json it needs --png");
  }
  const files::ReadOptions& read = arguments.read;
  if (!arguments.file) {
    const std::string columns = read.id_column + read.key_column + read.value_column +
                                read.payload_column + read.tags_column + read.known_column;
    if (columns.empty() && !read.format && read.encoding.empty() && !read.header)
      return absl::OkStatus();
    return Invalid("--format, --encoding, --header and the --*-column flags need --file");
  }
  if (!arguments.words.empty() || arguments.value) {
    return Invalid("give patterns or --file, not both");
  }
  if (!arguments.item.id.empty() || !arguments.item.payload.empty()) {
    return Invalid("--id and --payload are for one item; use --id-column or --payload-column");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Arguments> ParseArguments(int argc, char** argv) {
  Arguments arguments;
  Grammar grammar(arguments);
  CLI::App& app = grammar.app();
  const auto refuse = [&app](const std::string& cause) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    return Invalid("%s; see engram %s--help", cause,
                   chosen.empty() ? "" : chosen.front()->get_name() + " ");
  };
  try {
    app.parse(Flags::Shield(argc, argv));
  } catch (const CLI::CallForVersion& version) {
    return Arguments{.help = std::string(version.what()) + "\n"};
  } catch (const CLI::CallForHelp&) {
    return Arguments{.help = app.help()};
  } catch (const CLI::ExtrasError&) {
    std::string word = app.remaining(/*recurse=*/true).front();
    std::erase(word, '\0');
    const bool for_command = app.get_subcommands().empty() && !word.starts_with('-');
    return refuse((for_command ? "there is no command " : "did not expect ") + Quoted(word));
  } catch (const CLI::ParseError& error) {
    return refuse(error.what());
  }
  if (arguments.command == nullptr) return refuse("a command is required");
  ENGRAM_RETURN_IF_ERROR(grammar.FinishGlobalFlags());
  ENGRAM_RETURN_IF_ERROR(CheckCombination(arguments));
  return arguments;
}

}  // namespace engram::cli
