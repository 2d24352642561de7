#include "grpc/handlers.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "engine/measure.h"
#include "engine/query.h"
#include "engram/status.h"
#include "engram/wire.h"
#include "grpc/item_writer.h"
#include "grpc/requests.h"
#include "grpc/result_writer.h"
#include "search/parallel.h"
#include "search/scan.h"

namespace engram::rpc {
namespace {

constexpr uint32_t kPageSize = 1000;
constexpr int kWeightsPerResponse = 1 << 17;

engine::Freshness Allowing(bool stale) {
  return stale ? engine::Freshness::kStale : engine::Freshness::kFresh;
}

absl::StatusOr<std::shared_ptr<const engine::Snapshot>> Current(engine::Catalog& catalog,
                                                                std::string_view name,
                                                                bool allow_stale) {
  ENGRAM_ASSIGN_OR_RETURN(const auto memory, catalog.Find(name, Allowing(allow_stale)));
  return memory->Read();
}

template <typename Request>
absl::Status Answer(const Request& message, Exchange<v1::QueryResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const auto snapshot,
                          Current(x.catalog, message.memory(), message.options().allow_stale()));
  ENGRAM_ASSIGN_OR_RETURN(const QueryRequest request, ReadQuery(message, snapshot->spec(), x.ram));
  ENGRAM_ASSIGN_OR_RETURN(engine::Query query,
                          engine::Query::Prepare(*snapshot, request.call, request.options, x.task));
  ResultWriter writer(*snapshot, request, x);
  for (std::span<const Cue> left = request.cues; !left.empty();) {
    ENGRAM_ASSIGN_OR_RETURN(const auto outcomes, query.Next(left));
    ENGRAM_RETURN_IF_ERROR(writer.Add(query, outcomes));
    if (writer.full()) query.WantOnlyBest();
    left = left.subspan(outcomes.size());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Handle(const v1::CreateMemoryRequest& request, Exchange<v1::CreateMemoryResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const MemorySpec spec, wire::Read(request.spec()));
  ENGRAM_ASSIGN_OR_RETURN(const auto memory, x.catalog.Create(spec));
  wire::Write(memory->snapshot()->Describe(), x.response.mutable_memory());
  return absl::OkStatus();
}

absl::Status Handle(const v1::GetMemoryRequest& request, Exchange<v1::GetMemoryResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const auto memory,
                          x.catalog.Find(request.memory(), Allowing(request.allow_stale())));
  const auto snapshot = memory->snapshot();
  MemoryInfo info = snapshot->Describe();
  if (request.measure() && info.load) {
    ENGRAM_ASSIGN_OR_RETURN(info.load, engine::MeasureLoad(*snapshot, x.task));
  }
  wire::Write(info, x.response.mutable_memory());
  return absl::OkStatus();
}

absl::Status Handle(const v1::ListMemoriesRequest& request, Exchange<v1::ListMemoriesResponse>& x) {
  const size_t size =
      request.page_size() == 0 ? kPageSize : std::min(request.page_size(), kPageSize);
  if (!request.allow_stale()) ENGRAM_RETURN_IF_ERROR(x.catalog.Refresh());
  const auto memories = x.catalog.List(request.page_token(), size + 1);
  ENGRAM_RETURN_IF_ERROR(x.ram.Grow(memories.size() * 10 * ReplyRam::kObjectBytes));
  for (size_t i = 0; i < std::min(size, memories.size()); ++i) {
    wire::Write(memories[i]->snapshot()->Describe(), x.response.add_memories());
  }
  if (memories.size() > size) {
    x.response.set_next_page_token(x.response.memories().rbegin()->spec().name());
  }
  return absl::OkStatus();
}

absl::Status Handle(const v1::DropMemoryRequest& request, Exchange<v1::DropMemoryResponse>& x) {
  return x.catalog.Drop(request.memory());
}

absl::Status Handle(const v1::StoreRequest& request, Exchange<v1::StoreResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const auto memory, x.catalog.Find(request.memory()));
  ENGRAM_ASSIGN_OR_RETURN(const auto batch, ReadItems(request, memory->snapshot()->spec(), x.ram));
  std::optional<uint32_t> unless_within;
  if (request.has_unless_within()) unless_within = request.unless_within();
  ENGRAM_ASSIGN_OR_RETURN(auto outcome, memory->Store(batch, unless_within, x.task));

  x.response.set_revision(outcome.snapshot->revision());
  for (size_t i = 0; i < batch.size(); ++i) {
    batch[i].details.CopyId(*x.response.add_ids());
    x.response.add_fates(static_cast<v1::Fate>(outcome.fates[i]));
  }
  for (std::string& id : outcome.blocking_ids) x.response.add_blocking_ids(std::move(id));
  // The items are stored by now, so a sample that cannot be taken is no reason to fail.
  const auto measured = engine::MeasureLoad(*outcome.snapshot, x.task);
  if (const std::optional<Load> load = measured.value_or(outcome.snapshot->model().load())) {
    wire::Write(*load, x.response.mutable_load());
  }
  return absl::OkStatus();
}

absl::Status Handle(const v1::RecallRequest& request, Exchange<v1::QueryResponse>& x) {
  return Answer(request, x);
}

absl::Status Handle(const v1::CompleteRequest& request, Exchange<v1::QueryResponse>& x) {
  return Answer(request, x);
}

absl::Status Handle(const v1::GetItemsRequest& request, Exchange<v1::GetItemsResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const auto snapshot,
                          Current(x.catalog, request.memory(), request.allow_stale()));
  ENGRAM_ASSIGN_OR_RETURN(const auto ids, ReadIds(request.ids(), x.ram));
  ENGRAM_ASSIGN_OR_RETURN(const v1::Form form, ReadForm(request.form()));
  ENGRAM_RETURN_IF_ERROR(x.ram.Grow(engine::Snapshot::BytesToFind(ids)));
  ENGRAM_ASSIGN_OR_RETURN(const auto places, snapshot->Find(ids));
  x.response.set_revision(snapshot->revision());
  ItemWriter writer(snapshot->items(), form, x, ids.size());
  for (const std::optional<bits::Place>& place : places) {
    ENGRAM_ASSIGN_OR_RETURN(const bool fits, place ? writer.Add(*place) : true);
    if (!fits) break;
    x.response.add_found(place.has_value());
  }
  return absl::OkStatus();
}

absl::Status Handle(const v1::DeleteItemsRequest& request, Exchange<v1::DeleteItemsResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const auto memory, x.catalog.Find(request.memory()));
  ENGRAM_ASSIGN_OR_RETURN(const auto ids, ReadIds(request.ids(), x.ram));
  ENGRAM_ASSIGN_OR_RETURN(const auto outcome, memory->Delete(ids, x.task));
  x.response.set_revision(outcome.revision);
  for (const bool deleted : outcome.deleted) x.response.add_deleted(deleted);
  return absl::OkStatus();
}

absl::Status Handle(const v1::ListItemsRequest& request, Exchange<v1::ListItemsResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const auto memory,
                          x.catalog.Find(request.memory(), Allowing(request.allow_stale())));
  ENGRAM_ASSIGN_OR_RETURN(const v1::Form form, ReadForm(request.form()));
  // A token names the memory's id, so that it cannot page through a re-created name.
  const std::string prefix = absl::StrFormat("%d.", memory->id());
  uint64_t from = 0;
  if (absl::string_view token = request.page_token();
      !token.empty() && !(absl::ConsumePrefix(&token, prefix) && absl::SimpleAtoi(token, &from))) {
    return Invalid("page_token: %s is not from this memory", Quoted(request.page_token()));
  }
  ENGRAM_ASSIGN_OR_RETURN(const auto snapshot, memory->Read());
  x.response.set_revision(snapshot->revision());
  ItemWriter writer(snapshot->items(), form, x);
  uint32_t left = request.page_size() == 0 ? kPageSize : request.page_size();
  absl::StatusOr<bool> added = true;
  snapshot->items().ForEach(from, [&](bits::Place place) {
    if (left-- != 0 && (added = writer.Add(place)).value_or(false)) return true;
    x.response.set_next_page_token(prefix + std::to_string(snapshot->items().sequence(place)));
    return false;
  });
  return added.status();
}

absl::Status Handle(const v1::ExportItemsRequest& request, Exchange<v1::ExportItemsResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const auto snapshot,
                          Current(x.catalog, request.memory(), request.allow_stale()));
  ENGRAM_ASSIGN_OR_RETURN(const v1::Form form, ReadForm(request.form()));
  x.response.set_revision(snapshot->revision());
  x.response.set_total(snapshot->items().size());
  ItemWriter writer(snapshot->items(), form, x);
  absl::Status status;
  snapshot->items().ForEach(
      0, [&](bits::Place place) { return (status = writer.Add(place).status()).ok(); });
  return status;
}

absl::Status Handle(const v1::StreamWeightsRequest& request,
                    Exchange<v1::StreamWeightsResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const auto snapshot,
                          Current(x.catalog, request.memory(), request.allow_stale()));
  x.response.set_revision(snapshot->revision());
  const MemorySpec& spec = snapshot->spec();
  x.response.set_rows(spec.key_bits);
  x.response.set_columns(spec.model == Model::kExact ? snapshot->items().size()
                         : spec.hetero()             ? spec.value_bits
                                                     : spec.key_bits);
  // The response, its serialized form, and a network's row.
  ENGRAM_RETURN_IF_ERROR(x.ram.Grow(sizeof(double) * (3 * kWeightsPerResponse + 2 * kMaxBits)));
  const auto add = [&](double weight) {
    if (x.response.weights_size() == kWeightsPerResponse) {
      ENGRAM_RETURN_IF_ERROR(x.send(x.response));
      x.response.clear_weights();
    }
    x.response.add_weights(weight);
    return absl::OkStatus();
  };
  for (uint32_t row = 0; row < spec.key_bits; ++row) {
    ENGRAM_RETURN_IF_ERROR(snapshot->model().Weights(snapshot->stored(), row, add));
  }
  return absl::OkStatus();
}

absl::Status Handle(const v1::GetServerRequest& /*request*/, Exchange<v1::GetServerResponse>& x) {
  x.response.set_version(ENGRAM_VERSION);
  x.response.set_instruction_set(std::string(bits::InstructionSet()));
  x.response.set_threads(bits::Threads());
  return absl::OkStatus();
}

}  // namespace engram::rpc
