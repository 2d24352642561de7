// get, delete and export.

#include "absl/strings/str_join.h"
#include "commands/commands.h"
#include "commands/input.h"
#include "engram/json.h"
#include "output/progress.h"
#include "output/sheet.h"
#include "output/text.h"

namespace engram::cli {
namespace {

// Refuses a --shape or --notation in which the memory's patterns cannot be written.
absl::Status CheckOutputFlags(const Context& context) {
  const Arguments& arguments = context.arguments;
  if (!arguments.shape && arguments.read.notation != Notation::kIp) return absl::OkStatus();
  ENGRAM_ASSIGN_OR_RETURN(const MemoryInfo info, context.client.GetMemory(arguments.memory));
  ENGRAM_RETURN_IF_ERROR(files::CheckNotation(arguments.read.notation, info.spec));
  return CheckShape(arguments.shape, info.spec);
}

}  // namespace

absl::Status Get(const Context& context) {
  const Arguments& arguments = context.arguments;
  ENGRAM_RETURN_IF_ERROR(CheckOutputFlags(context));
  const auto items = context.client.GetItems(arguments.memory, arguments.words);
  ENGRAM_RETURN_IF_ERROR(ForUser(items.status(), "id"));
  std::string& out = context.console.out();
  bool any_found = false;
  for (size_t i = 0; i < items->size(); ++i) {
    const std::optional<Item>& item = (*items)[i];
    if (!item) {
      context.console.Say("no item has the id " + Quoted(arguments.words[i]));
      continue;
    }
    if (arguments.json) {
      AppendJsonLine(*item, arguments.read.notation, &out);
    } else {
      if (any_found) out += '\n';
      Sheet sheet(arguments.read.notation, arguments.shape);
      sheet.Add("id", item->id);
      sheet.Add("key", item->key);
      sheet.Add("value", item->value);
      sheet.Add("payload", item->payload);
      sheet.Add("tags", absl::StrJoin(item->tags, ", "));
      sheet.WriteTo(out);
    }
    any_found = true;
  }
  return any_found ? absl::OkStatus() : NothingFound();
}

absl::Status Delete(const Context& context) {
  const std::vector<std::string>& ids = context.arguments.words;
  const auto deleted = context.client.DeleteItems(context.arguments.memory, ids);
  if (const JobFailure failure = FailureOf(deleted.status());
      failure.acknowledged + failure.in_doubt != 0) {
    context.console.SayLast(
        absl::StrFormat("finished with %s; the next %s may or may not be deleted",
                        Counted(failure.acknowledged, "id"), Grouped(failure.in_doubt)));
  }
  ENGRAM_RETURN_IF_ERROR(ForUser(deleted.status(), "id"));
  uint64_t count = 0;
  for (size_t i = 0; i < ids.size(); ++i) {
    count += (*deleted)[i];
    if (context.arguments.json) {
      JsonLine(context.console.out()).Text("id", ids[i]).Bool("deleted", (*deleted)[i]);
    } else if (!(*deleted)[i]) {
      context.console.Say("no item has the id " + Quoted(ids[i]));
    }
  }
  if (!context.arguments.json) context.console.Print("deleted %s\n", Counted(count, "item"));
  return absl::OkStatus();
}

absl::Status Export(const Context& context) {
  ENGRAM_RETURN_IF_ERROR(CheckOutputFlags(context));
  Console& console = context.console;
  ProgressBar bar(console, "exporting", "items");
  uint64_t done = 0;
  const auto write = [&](const Item& item, const ExportInfo& info) {
    AppendJsonLine(item, context.arguments.read.notation, &console.out());
    bar.Update(++done, info.items);
    return console.FlushIfFull();
  };
  return context.client.ExportItems(context.arguments.memory, write).status();
}

}  // namespace engram::cli
