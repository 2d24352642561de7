#include "rpc/handlers.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "bits/parallel.h"
#include "bits/scan.h"
#include "engram/status.h"
#include "engram/wire.h"
#include "memory/query.h"
#include "rpc/item_writer.h"
#include "rpc/requests.h"
#include "rpc/result_writer.h"

namespace engram::rpc {
namespace {

constexpr uint32_t kPageSize = 1000;
constexpr int kWeightsPerResponse = 1 << 17;

memory::Freshness Allowing(bool stale) {
  return stale ? memory::Freshness::kStale : memory::Freshness::kFresh;
}

absl::StatusOr<std::shared_ptr<const memory::Snapshot>> Current(memory::Catalog& catalog,
                                                                std::string_view name,
                                                                bool allow_stale) {
  ENGRAM_ASSIGN_OR_RETURN(const auto memory, catalog.Find(name, Allowing(allow_stale)));
  return memory->snapshot();
}

template <typename Request>
absl::Status Answer(const Request& message, Exchange<v1::QueryResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const auto snapshot,
                          Current(x.catalog, message.memory(), message.options().allow_stale()));
  ENGRAM_ASSIGN_OR_RETURN(const QueryRequest request, ReadQuery(message, snapshot->spec()));
  ENGRAM_ASSIGN_OR_RETURN(
      memory::Query query,
      memory::Query::Prepare(*snapshot, {request.call, request.options, std::ref(x.cancelled)}));
  ResultWriter writer(*snapshot, request, x.response, x.send);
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
  wire::Write(memory->snapshot()->Describe(false), x.response.mutable_memory());
  return absl::OkStatus();
}

absl::Status Handle(const v1::GetMemoryRequest& request, Exchange<v1::GetMemoryResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const auto snapshot,
                          Current(x.catalog, request.memory(), request.allow_stale()));
  wire::Write(snapshot->Describe(request.measure()), x.response.mutable_memory());
  return absl::OkStatus();
}

absl::Status Handle(const v1::ListMemoriesRequest& request, Exchange<v1::ListMemoriesResponse>& x) {
  const size_t size =
      request.page_size() == 0 ? kPageSize : std::min(request.page_size(), kPageSize);
  if (!request.allow_stale()) ENGRAM_RETURN_IF_ERROR(x.catalog.Refresh());
  const auto memories = x.catalog.List(request.page_token(), size + 1);
  for (size_t i = 0; i < std::min(size, memories.size()); ++i) {
    wire::Write(memories[i]->snapshot()->Describe(false), x.response.add_memories());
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
  ENGRAM_ASSIGN_OR_RETURN(const auto batch, ReadItems(request, memory->snapshot()->spec()));
  std::optional<uint32_t> unless_within;
  if (request.has_unless_within()) unless_within = request.unless_within();
  ENGRAM_ASSIGN_OR_RETURN(auto outcome, memory->Store(batch, unless_within, x.cancelled));

  x.response.Clear();
  x.response.set_revision(outcome.snapshot->revision());
  for (size_t i = 0; i < batch.size(); ++i) {
    batch[i].details.CopyId(*x.response.add_ids());
    x.response.add_fates(static_cast<v1::Fate>(outcome.fates[i]));
  }
  for (std::string& id : outcome.blocking_ids) x.response.add_blocking_ids(std::move(id));
  if (const auto load = outcome.snapshot->Describe(true).load) {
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
  ENGRAM_ASSIGN_OR_RETURN(const auto ids, ReadIds(request.ids()));
  ENGRAM_ASSIGN_OR_RETURN(const v1::Form form, ReadForm(request.form()));
  ENGRAM_ASSIGN_OR_RETURN(const auto places, snapshot->Find(ids));
  x.response.set_revision(snapshot->revision());
  ItemWriter writer(snapshot->items(), form, x.response, ids.size());
  for (const std::optional<bits::Place>& place : places) {
    if (place && !writer.Add(*place)) break;
    x.response.add_found(place.has_value());
  }
  return absl::OkStatus();
}

absl::Status Handle(const v1::DeleteItemsRequest& request, Exchange<v1::DeleteItemsResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const auto memory, x.catalog.Find(request.memory()));
  ENGRAM_ASSIGN_OR_RETURN(const auto ids, ReadIds(request.ids()));
  ENGRAM_ASSIGN_OR_RETURN(const auto outcome, memory->Delete(ids, x.cancelled));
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
  const auto snapshot = memory->snapshot();
  x.response.set_revision(snapshot->revision());
  ItemWriter writer(snapshot->items(), form, x.response);
  uint32_t left = request.page_size() == 0 ? kPageSize : request.page_size();
  snapshot->items().ForEach(from, [&](bits::Place place) {
    if (left-- != 0 && writer.Add(place)) return true;
    x.response.set_next_page_token(prefix + std::to_string(snapshot->items().sequence(place)));
    return false;
  });
  return absl::OkStatus();
}

absl::Status Handle(const v1::ExportItemsRequest& request, Exchange<v1::ExportItemsResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const auto snapshot,
                          Current(x.catalog, request.memory(), request.allow_stale()));
  ENGRAM_ASSIGN_OR_RETURN(const v1::Form form, ReadForm(request.form()));
  for (std::optional<uint64_t> from = 0;;) {
    x.response.Clear();
    x.response.set_revision(snapshot->revision());
    x.response.set_total(snapshot->items().size());
    ItemWriter writer(snapshot->items(), form, x.response);
    snapshot->items().ForEach(*std::exchange(from, std::nullopt), [&](bits::Place place) {
      if (!writer.Add(place)) from = snapshot->items().sequence(place);
      return !from;
    });
    if (!from) return absl::OkStatus();
    ENGRAM_RETURN_IF_ERROR(x.send(x.response));
  }
}

absl::Status Handle(const v1::StreamWeightsRequest& request,
                    Exchange<v1::StreamWeightsResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const auto snapshot,
                          Current(x.catalog, request.memory(), request.allow_stale()));
  x.response.set_revision(snapshot->revision());
  x.response.set_rows(snapshot->spec().key_bits);
  for (uint32_t row = 0; row < x.response.rows(); ++row) {
    const std::vector<double> weights = snapshot->model().Weights(snapshot->stored(), row);
    x.response.set_columns(weights.size());
    for (const double weight : weights) {
      if (x.response.weights_size() == kWeightsPerResponse) {
        ENGRAM_RETURN_IF_ERROR(x.send(x.response));
        x.response.clear_weights();
      }
      x.response.add_weights(weight);
    }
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
