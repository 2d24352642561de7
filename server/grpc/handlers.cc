#include "grpc/handlers.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <utility>

#include "engram/limits.h"
#include "engram/status.h"
#include "engram/wire.h"
#include "grpc/item_writer.h"
#include "grpc/requests.h"
#include "grpc/result_writer.h"

namespace engram::rpc {
namespace {

constexpr int kWeightsPerResponse = 1 << 17;

// Writes an entry of StoreResponse.ids. In the message each would be two allocations, which take a
// tenth of the time of a bulk load.
void AppendStoredId(std::string_view id, std::string& encoded) {
  constexpr uint8_t kLengthDelimited = 2;
  uint8_t head[6] = {v1::StoreResponse::kIdsFieldNumber << 3 | kLengthDelimited};
  const uint8_t* const end =
      google::protobuf::io::CodedOutputStream::WriteVarint32ToArray(id.size(), head + 1);
  encoded.append(reinterpret_cast<const char*>(head), end - head).append(id);
}

template <typename Request, typename Response>
absl::StatusOr<engine::Reader> Open(const Request& request, Exchange<Response>& x) {
  ENGRAM_ASSIGN_OR_RETURN(auto reader,
                          x.engine.Read(request.memory(), request.allow_stale(), x.task));
  x.response.set_revision(reader.revision());
  return reader;
}

template <typename Request>
absl::Status Answer(const Request& message, Exchange<v1::QueryResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const engine::Reader reader,
                          x.engine.Read(message.memory(), message.options().allow_stale(), x.task));
  ENGRAM_ASSIGN_OR_RETURN(const QueryRequest request, ReadQuery(message, reader.spec(), x.ram));
  ResultWriter writer(reader, request, x);
  return reader.Ask(request.call, request.options, request.cues, writer);
}

}  // namespace

absl::Status Handle(const v1::CreateMemoryRequest& request, Exchange<v1::CreateMemoryResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const MemoryInfo info, x.engine.CreateMemory(wire::Read(request.spec())));
  wire::Write(info, x.response.mutable_memory());
  return absl::OkStatus();
}

absl::Status Handle(const v1::GetMemoryRequest& request, Exchange<v1::GetMemoryResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(
      const MemoryInfo info,
      x.engine.GetMemory(request.memory(), request.allow_stale(), request.measure(), x.task));
  wire::Write(info, x.response.mutable_memory());
  return absl::OkStatus();
}

absl::Status Handle(const v1::ListMemoriesRequest& request, Exchange<v1::ListMemoriesResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(
      const engine::MemoryPage page,
      x.engine.ListMemories(request.page_token(), request.page_size(), request.allow_stale()));
  ENGRAM_RETURN_IF_ERROR(x.ram.Grow(page.memories.size() * 12 * ReplyRam::kObjectBytes));
  for (const MemoryInfo& info : page.memories) wire::Write(info, x.response.add_memories());
  x.response.set_next_page_token(page.next_page_token);
  return absl::OkStatus();
}

absl::Status Handle(const v1::DropMemoryRequest& request, Exchange<v1::DropMemoryResponse>& x) {
  return x.engine.DropMemory(request.memory());
}

absl::Status Handle(const v1::StoreRequest& request, Exchange<v1::StoreResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const engine::Writer writer, x.engine.Write(request.memory(), x.task));
  ENGRAM_ASSIGN_OR_RETURN(const size_t count, CountItems(request, writer.spec(), x.ram));
  const auto read = [&](size_t i, Item& item) { return ReadItem(request, writer.spec(), i, item); };
  const size_t text_bytes = request.ByteSizeLong() - request.packed_items().keys().bits().size() -
                            request.packed_items().values().bits().size();
  const auto add = [&response = x.response, &encoded = x.encoded](const Receipt& receipt) {
    if (receipt.fate == Fate::kSkipped) {
      while (response.blocking_ids_size() < response.fates_size()) response.add_blocking_ids();
    }
    if (receipt.fate == Fate::kSkipped || !response.blocking_ids().empty()) {
      response.add_blocking_ids(receipt.blocking_id);
    }
    AppendStoredId(receipt.id, encoded);
    response.add_fates(static_cast<v1::Fate>(receipt.fate));
  };
  ENGRAM_ASSIGN_OR_RETURN(const engine::StoreSummary summary,
                          writer.Store({count, text_bytes, read}, wire::ReadOptions(request), add));
  x.response.set_revision(summary.revision);
  if (summary.load) wire::Write(*summary.load, x.response.mutable_load());
  return absl::OkStatus();
}

absl::Status Handle(const v1::RecallRequest& request, Exchange<v1::QueryResponse>& x) {
  return Answer(request, x);
}

absl::Status Handle(const v1::CompleteRequest& request, Exchange<v1::QueryResponse>& x) {
  return Answer(request, x);
}

absl::Status Handle(const v1::GetItemsRequest& request, Exchange<v1::GetItemsResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const engine::Reader reader, Open(request, x));
  ENGRAM_ASSIGN_OR_RETURN(const auto ids, ReadIds(request.ids(), x.ram));
  ItemWriter writer(request.form(), x, /*reserved=*/ids.size());
  ENGRAM_ASSIGN_OR_RETURN(const std::vector<bool> found, reader.Get(ids, std::ref(writer)));
  for (const bool one : found) x.response.add_found(one);
  return absl::OkStatus();
}

absl::Status Handle(const v1::DeleteItemsRequest& request, Exchange<v1::DeleteItemsResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const engine::Writer writer, x.engine.Write(request.memory(), x.task));
  ENGRAM_ASSIGN_OR_RETURN(const auto ids, ReadIds(request.ids(), x.ram));
  ENGRAM_ASSIGN_OR_RETURN(const auto outcome, writer.Delete(ids));
  x.response.set_revision(outcome.revision);
  for (const bool deleted : outcome.deleted) x.response.add_deleted(deleted);
  return absl::OkStatus();
}

absl::Status Handle(const v1::ListItemsRequest& request, Exchange<v1::ListItemsResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const engine::Reader reader, Open(request, x));
  ItemWriter writer(request.form(), x);
  ENGRAM_ASSIGN_OR_RETURN(*x.response.mutable_next_page_token(),
                          reader.List(request.page_token(), request.page_size(), std::ref(writer)));
  return absl::OkStatus();
}

absl::Status Handle(const v1::ExportItemsRequest& request, Exchange<v1::ExportItemsResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const engine::Reader reader, Open(request, x));
  x.response.set_total(reader.size());
  ItemWriter writer(request.form(), x);
  return reader.List("", SIZE_MAX, std::ref(writer)).status();
}

absl::Status Handle(const v1::StreamWeightsRequest& request,
                    Exchange<v1::StreamWeightsResponse>& x) {
  ENGRAM_ASSIGN_OR_RETURN(const engine::Reader reader, Open(request, x));
  x.response.set_rows(reader.spec().key_bits);
  x.response.set_columns(reader.weight_columns());
  // The response as it grows, and its serialized form.
  ENGRAM_RETURN_IF_ERROR(x.ram.Grow(3 * sizeof(double) * kWeightsPerResponse));
  return reader.Weights([&](double weight) {
    if (x.response.weights_size() == kWeightsPerResponse) {
      ENGRAM_RETURN_IF_ERROR(x.send(x.response));
      x.response.clear_weights();
    }
    x.response.add_weights(weight);
    return absl::OkStatus();
  });
}

absl::Status Handle(const v1::BackupRequest& request, Exchange<v1::BackupResponse>& x) {
  const auto send = [&](std::string& bytes, const backup::Totals& totals, bool last) {
    x.response.set_memories(totals.memories);
    x.response.set_items(totals.items);
    x.response.mutable_data()->swap(bytes);
    return last ? absl::OkStatus() : x.send(x.response);
  };
  return x.engine.Backup(request.allow_stale(), x.task, send);
}

absl::Status Handle(const v1::GetServerRequest& /*request*/, Exchange<v1::GetServerResponse>& x) {
  const ServerInfo server = engine::Engine::GetServer();
  x.response.set_version(server.version);
  x.response.set_instruction_set(server.instruction_set);
  x.response.set_threads(server.threads);
  return absl::OkStatus();
}

}  // namespace engram::rpc
