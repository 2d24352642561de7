// The kinds of flag that the commands have, on CLI11.

#ifndef ENGRAM_CLI_COMMANDS_FLAGS_H_
#define ENGRAM_CLI_COMMANDS_FLAGS_H_

#include <CLI/App.hpp>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "engram/options.h"
#include "engram/status.h"
#include "files/io/picture.h"

namespace engram::cli {

// Adds flags to one command. Values are read here, as CLI11 would take 010 for 8.
class Flags {
 public:
  explicit Flags(CLI::App* app) : app_(app) {}

  // CLI11 gives "[a,b]" and "++" meanings of its own, and forgets "--" after a list has begun. A
  // leading NUL, which no real argument has, makes each of them plain text until a flag takes it.
  // Returns the arguments last first, as CLI11 takes them.
  static std::vector<std::string> Shield(int argc, char** argv) {
    std::vector<std::string> arguments;
    bool plain = false;
    for (int i = 1; i < argc; ++i) {
      const std::string word = argv[i];
      if (word == "--" && !std::exchange(plain, true)) continue;
      const bool special = word.starts_with('[') || word == "++" || word == "{}";
      arguments.push_back(plain || special ? '\0' + word : word);
    }
    return {arguments.rbegin(), arguments.rend()};
  }

  CLI::Option* Switch(const std::string& name, bool& target, const std::string& help) const {
    return app_->add_flag(name, target, help);
  }

  template <typename Target>
  CLI::Option* Text(const std::string& name, const std::string& type, Target& target,
                    const std::string& help) const {
    // An unset shell variable must not pass for a flag that was left out.
    return Add(name, type, "some text", help, [&target, name](const std::string& text) {
      target = text;
      return !text.empty() || name == "--payload";
    });
  }

  CLI::Option* Path(const std::string& name, std::string& target, const std::string& help) const {
    return Add(name, name.starts_with('-') ? "FILE" : "", "a path", help,
               [&target](const std::string& text) { return !(target = text).empty(); });
  }

  // A flag that may be repeated.
  CLI::Option* List(const std::string& name, const std::string& type,
                    std::vector<std::string>& target, const std::string& help) const {
    const auto add = [&target](const std::string& text) {
      target.push_back(text);
      return true;
    };
    return Add(name, type, "", help, add)->take_all();
  }

  // A positional argument that takes all that are left. Whoever types - means standard input, so
  // unless it follows "--" it is refused, with `instead` as the advice.
  CLI::Option* Words(const std::string& name, std::vector<std::string>& target,
                     const std::string& help, const std::string& instead) const {
    return List(name, "", target, help)
        ->expected(1, -1)
        ->allow_extra_args()
        ->check(NoDash(instead));
  }

  // A check for an argument in which - does not stand for standard input or output.
  static CLI::Validator NoDash(const std::string& instead) {
    return {
        [instead](const std::string& text) { return text == "-" ? "cannot be -; " + instead : ""; },
        ""};
  }

  template <typename Target>
  CLI::Option* Number(const std::string& name, const std::string& type, Target& target,
                      const std::string& help, uint32_t least = 0,
                      uint32_t most = UINT32_MAX) const {
    const std::string expected = absl::StrFormat("a whole number from %d to %d", least, most);
    return Add(name, type, expected, help, [&target, least, most](const std::string& text) {
      uint32_t number = 0;
      if (!absl::SimpleAtoi(text, &number) || number < least || number > most) return false;
      target = number;
      return true;
    });
  }

  // In decimal only, though SimpleAtod would also take hex.
  CLI::Option* Real(const std::string& name, const std::string& type, std::optional<double>& target,
                    const std::string& help, uint32_t least, uint32_t most) const {
    const std::string expected = absl::StrFormat("a number from %d to %d", least, most);
    return Add(name, type, expected, help, [&target, least, most](const std::string& text) {
      return text.find_first_of("xX") == std::string::npos &&
             absl::SimpleAtod(text, &target.emplace()) && *target >= least && *target <= most;
    });
  }

  CLI::Option* Time(const std::string& name, std::chrono::milliseconds& target,
                    const std::string& help) const {
    return Add(name, "TIME", "a time such as 500ms, 30s or 5m", help,
               [&target](const std::string& text) {
                 absl::Duration time;
                 if (!absl::ParseDuration(text, &time) && !absl::ParseDuration(text + "s", &time)) {
                   return false;
                 }
                 target = absl::ToChronoMilliseconds(time);
                 return target.count() > 0;
               });
  }

  CLI::Option* Shape(std::optional<files::Shape>& target) const {
    return Add("--shape", "WxH", "columns and rows, such as 16x16",
               "Draw patterns as pictures this wide and high", [&target](const std::string& text) {
                 const std::vector<std::string> sides = absl::StrSplit(text, 'x');
                 files::Shape& shape = target.emplace();
                 return sides.size() == 2 && absl::SimpleAtoi(sides[0], &shape.columns) &&
                        absl::SimpleAtoi(sides[1], &shape.rows) && shape.pixels() != 0;
               });
  }

  template <typename Enum>
  using Choices = std::vector<std::pair<std::string, Enum>>;

  // Every enumerator, by its Name and any other that it has.
  template <typename Enum>
  static Choices<Enum> All() {
    Choices<Enum> choices;
    for (int i = 1; Name(static_cast<Enum>(i)) != Name(Enum{}); ++i) {
      choices.emplace_back(Name(static_cast<Enum>(i)), static_cast<Enum>(i));
    }
    if constexpr (std::is_same_v<Enum, Measure>)
      choices.emplace_back("tanimoto", Measure::kJaccard);
    return choices;
  }

  template <typename Target, typename Enum>
  CLI::Option* Choice(const std::string& name, Target& target, const Choices<Enum>& choices,
                      const std::string& help) const {
    const std::string words = absl::StrJoin(
        choices, "|", [](std::string* out, const auto& choice) { *out += choice.first; });
    return Add(name, words, words, help, [&target, choices](const std::string& text) {
      for (const auto& [word, value] : choices) {
        if (word != text) continue;
        target = value;
        return true;
      }
      return false;
    });
  }

  // The flag of a query option. Its kind follows from the option's type, and its range from its
  // row.
  void Option(const QueryOption& option, QueryOptions& options) const {
    const std::pair<std::string, std::string> flag = absl::StrSplit(std::string(option.flag), ' ');
    const std::string help(option.help);
    const auto add = [&]<typename Value>(Value QueryOptions::*member) {
      Value& target = options.*member;
      if constexpr (std::is_same_v<Value, bool>) {
        Switch(flag.first, target, help);
      } else if constexpr (std::is_same_v<Value, std::vector<std::string>>) {
        List(flag.first, flag.second, target, help);
      } else if constexpr (std::is_same_v<Value, std::optional<uint32_t>>) {
        Number(flag.first, flag.second, target, help, option.least, option.most);
      } else if constexpr (std::is_same_v<Value, std::optional<double>>) {
        Real(flag.first, flag.second, target, help, option.least, option.most);
      } else {
        static_assert(std::is_enum_v<typename Value::value_type>, "this type needs a kind of flag");
        Choice(flag.first, target, All<typename Value::value_type>(), help);
      }
    };
    std::visit(add, option.member);
  }

 private:
  CLI::Option* Add(const std::string& name, const std::string& type, const std::string& expected,
                   const std::string& help,
                   const std::function<bool(const std::string&)>& read) const {
    const auto take = [=](const CLI::results_t& texts) {
      for (const std::string& shielded : texts) {
        const std::string text = shielded.substr(shielded.starts_with('\0') ? 1 : 0);
        if (!read(text)) {
          throw CLI::ValidationError(name, "expected " + expected + ", not " + Quoted(text));
        }
      }
      return true;
    };
    return app_->add_option(name, CLI::callback_t(take), help)->type_name(type);
  }

  CLI::App* app_;
};

}  // namespace engram::cli

#endif  // ENGRAM_CLI_COMMANDS_FLAGS_H_
