// pairs and groups.

#include "commands/commands.h"
#include "engram/json.h"
#include "engram/options.h"
#include "output/closeness.h"
#include "output/interrupt.h"
#include "output/progress.h"
#include "output/table.h"

namespace engram::cli {
namespace {

// What the two commands share: a table for people, the progress bar and Ctrl-C.
class Listing {
 public:
  Listing(const Context& context, std::vector<Table::Column> columns)
      : context_(context), table_(std::move(columns)), bar_(context.console, "comparing", "items") {
    CatchInterrupts();
  }

  Table& table() { return table_; }

  // Writes out what a response of the server has added, so that little is held and none of it long.
  Sink<const Progress> AfterEachResponse() {
    return [this](const Progress& progress) {
      table_.WriteTo(context_.console.out());
      ENGRAM_RETURN_IF_ERROR(context_.console.Flush());
      bar_.Update(progress.done, progress.total);
      return CheckInterrupt();
    };
  }

  // Tells a person that there was nothing to list, and if no limit was set, how to set one.
  void SayNone(std::string_view what) const {
    const Arguments& arguments = context_.arguments;
    if (arguments.json) return;
    std::string text = absl::StrFormat("there are no %s", what);
    if (const absl::StatusOr<MemoryInfo> info = context_.client.GetMemory(arguments.memory);
        info.ok()) {
      const Criterion criterion(info->spec, arguments.query);
      if (!criterion.has_limit()) {
        text += criterion.has_score() ? " with the score 1; --threshold X lets lower scores count"
                                      : " at distance 0; --radius R lets greater distances count";
      }
    }
    context_.console.Say(text);
  }

 private:
  const Context& context_;
  Table table_;
  ProgressBar bar_;
};

}  // namespace

absl::Status Pairs(const Context& context) {
  const Arguments& arguments = context.arguments;
  Listing listing(context, AroundCloseness({}, {{"OLDER"}, {"YOUNGER"}}));
  bool any = false;
  const Sink<Pair> write = [&](const Pair& pair) {
    any = true;
    if (arguments.json) {
      JsonObject json = JsonLine(context.console.out());
      AddMembers(pair, json);
    } else {
      AddCloseness(pair, listing.table());
      listing.table().AddCells({pair.a, pair.b});
    }
    return absl::OkStatus();
  };
  ENGRAM_RETURN_IF_ERROR(
      context.client.Pairs(arguments.memory, write, arguments.query, listing.AfterEachResponse())
          .status());
  if (!any) listing.SayNone("pairs");
  return absl::OkStatus();
}

absl::Status Groups(const Context& context) {
  const Arguments& arguments = context.arguments;
  Listing listing(context, {{"GROUP", true}, {"SIZE", true}, {"ID"}});
  std::string& out = context.console.out();
  uint64_t groups = 0;
  const Sink<Member> write = [&](const Member& member) {
    groups += member.first;
    if (arguments.json) {
      // A group may be too large to hold, so its line is written an id at a time.
      out += member.first ? R"({"ids":[)" : ",";
      AppendJsonString(member.id, &out);
      if (member.last) out += "]}\n";
    } else {
      listing.table().AddCells(
          {std::to_string(groups), std::to_string(member.group_size), member.id});
    }
    return absl::OkStatus();
  };
  ENGRAM_RETURN_IF_ERROR(
      context.client.Groups(arguments.memory, write, arguments.query, listing.AfterEachResponse())
          .status());
  if (groups == 0) listing.SayNone("groups");
  return absl::OkStatus();
}

}  // namespace engram::cli
