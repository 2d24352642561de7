// create, info, list, drop and health.

#include <algorithm>
#include <chrono>

#include "commands/commands.h"
#include "engram/json.h"
#include "output/load.h"
#include "output/table.h"
#include "output/text.h"

namespace engram::cli {
namespace {

void AppendJson(const MemoryInfo& info, std::string& out) {
  JsonObject json = JsonLine(out);
  AddMembers(info, json);
}

// With all the digits that it has. Empty if there is none.
std::string DescribeThreshold(const MemorySpec& spec) {
  std::string text;
  if (spec.threshold) AppendNumber(*spec.threshold, &text);
  return text;
}

std::string DescribeRam(const MemoryInfo& info) {
  return (info.unloaded ? "not loaded: needs " : "") + ByteSize(info.ram_bytes);
}

}  // namespace

absl::Status Create(const Context& context) {
  MemorySpec spec = context.arguments.spec;
  spec.name = context.arguments.memory;
  ENGRAM_ASSIGN_OR_RETURN(const MemoryInfo info, context.client.CreateMemory(spec));
  if (context.arguments.json) {
    AppendJson(info, context.console.out());
  } else {
    context.console.Print("created %s: %s, %d-bit keys%s\n", Printable(spec.name), Name(spec.model),
                          spec.key_bits,
                          spec.hetero() ? absl::StrFormat(", %d-bit values", spec.value_bits) : "");
  }
  return absl::OkStatus();
}

absl::Status Info(const Context& context) {
  ENGRAM_ASSIGN_OR_RETURN(const MemoryInfo info,
                          context.client.MeasureMemory(context.arguments.memory));
  if (context.arguments.json) {
    AppendJson(info, context.console.out());
    return absl::OkStatus();
  }
  const MemorySpec& spec = info.spec;
  Table table(std::vector<Table::Column>(2));
  table.AddCells({"name", spec.name});
  table.AddCells({"model", Name(spec.model)});
  table.AddCells({"key bits", Grouped(spec.key_bits)});
  table.AddCells({"value bits", spec.hetero() ? Grouped(spec.value_bits) : "0 (auto-associative)"});
  if (spec.radius) table.AddCells({"radius", Grouped(*spec.radius)});
  if (spec.coding) table.AddCells({"coding", Name(*spec.coding)});
  if (spec.unknown) table.AddCells({"unknown", Name(*spec.unknown)});
  if (spec.prefer) table.AddCells({"prefer", Name(*spec.prefer)});
  if (spec.measure) table.AddCells({"measure", Name(*spec.measure)});
  if (spec.threshold) table.AddCells({"threshold", DescribeThreshold(spec)});
  if (spec.shifts) table.AddCells({"shifts", Grouped(*spec.shifts)});
  if (spec.ring) table.AddCells({"ring", Grouped(*spec.ring)});
  if (spec.step) table.AddCells({"step", Grouped(*spec.step)});
  table.AddCells({"items", Grouped(info.items)});
  table.AddCells({"revision", Grouped(info.revision)});
  table.AddCells({"RAM", DescribeRam(info)});
  if (info.load) {
    table.AddCells(
        {spec.model == Model::kWillshaw ? "fill" : "load", DescribeLoad(spec.model, *info.load)});
    const Load& load = *info.load;
    if (load.sampled != 0) table.AddCells({"recalls", DescribeSample(load.recalled, load)});
    if (load.sampled != 0 && load.mended) {
      table.AddCells({"mends", DescribeSample(*load.mended, load) + " from a damaged key"});
    }
  }
  table.WriteTo(context.console.out());
  return absl::OkStatus();
}

absl::Status List(const Context& context) {
  ENGRAM_ASSIGN_OR_RETURN(const std::vector<MemoryInfo> memories, context.client.ListMemories());
  if (context.arguments.json) {
    for (const MemoryInfo& info : memories) AppendJson(info, context.console.out());
    return absl::OkStatus();
  }
  if (memories.empty()) context.console.Say("there are no memories; engram create makes one");
  Table table({{"NAME"},
               {"MODEL"},
               {"KEY BITS", true},
               {"VALUE BITS", true},
               {"RADIUS", true},
               {"MEASURE"},
               {"THRESHOLD", true},
               {"SHIFTS", true},
               {"PREFER"},
               {"ITEMS", true},
               {"RAM", true}});
  for (const MemoryInfo& info : memories) {
    const MemorySpec& spec = info.spec;
    table.AddCells({spec.name, Name(spec.model), Grouped(spec.key_bits),
                    spec.hetero() ? Grouped(spec.value_bits) : "",
                    spec.radius ? Grouped(*spec.radius) : "",
                    spec.measure ? Name(*spec.measure) : "", DescribeThreshold(spec),
                    spec.shifts ? Grouped(*spec.shifts) : "", spec.prefer ? Name(*spec.prefer) : "",
                    Grouped(info.items), DescribeRam(info)});
  }
  table.WriteTo(context.console.out());
  return absl::OkStatus();
}

absl::Status Drop(const Context& context) {
  const std::string& name = context.arguments.memory;
  if (!context.arguments.yes) {
    ENGRAM_ASSIGN_OR_RETURN(const MemoryInfo info, context.client.GetMemory(name));
    return Invalid("this would remove %s and its %s for good; add --yes to do it", name,
                   Counted(info.items, "item"));
  }
  ENGRAM_RETURN_IF_ERROR(context.client.DropMemory(name));
  if (context.arguments.json) {
    JsonLine(context.console.out()).Text("name", name).Bool("dropped", true);
  } else {
    context.console.Print("dropped %s\n", Printable(name));
  }
  return absl::OkStatus();
}

absl::Status Health(const Context& context) {
  ENGRAM_RETURN_IF_ERROR(context.client.CheckHealth());
  // Only the details need a token, and a server that is too busy to give them is still healthy.
  const ClientOptions& options = context.arguments.client;
  const absl::StatusOr<ServerInfo> server =
      context.client.WithTimeout(std::min(options.timeout, std::chrono::milliseconds(1000)))
          .GetServer();
  if (absl::IsUnauthenticated(server.status()) && !options.token_file.empty()) {
    return server.status();
  }
  if (context.arguments.json) {
    JsonObject json = JsonLine(context.console.out());
    json.Word("status", "serving");
    if (!server.ok()) return absl::OkStatus();
    json.Text("version", server->version).Text("instruction_set", server->instruction_set);
    json.Number("threads", server->threads);
  } else if (server.ok()) {
    context.console.Print("serving: engramd %s, %s, %s\n", Printable(server->version),
                          Printable(server->instruction_set), Counted(server->threads, "thread"));
  } else {
    context.console.Print("serving\n");
  }
  return absl::OkStatus();
}

}  // namespace engram::cli
