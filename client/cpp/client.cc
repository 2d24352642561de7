// The calls on memories, on stored items and on the server.

#include "engram/client.h"

#include <google/protobuf/empty.pb.h>
#include <google/protobuf/wrappers.pb.h>

#include <algorithm>

#include "checks.h"
#include "connection.h"
#include "engram/status.h"
#include "engram/utf8.h"
#include "engram/v1/engram.pb.h"
#include "engram/wire.h"
#include "failure.h"
#include "pipeline.h"

namespace engram {
namespace {

using internal::Access;
using internal::Malformed;

template <typename Request>
absl::StatusOr<Request> RequestFor(std::string_view memory) {
  ENGRAM_RETURN_IF_ERROR(internal::CheckName(memory));
  Request request;
  request.set_memory(std::string(memory));
  return request;
}

template <typename Request>
absl::StatusOr<Request> ReadRequestFor(const internal::Connection& connection,
                                       std::string_view memory) {
  ENGRAM_ASSIGN_OR_RETURN(Request request, RequestFor<Request>(memory));
  request.set_allow_stale(connection.allow_stale());
  return request;
}

MemoryInfo ReadAndNote(const internal::Connection& connection, const v1::Memory& memory) {
  MemoryInfo info = wire::Read(memory);
  connection.unshifted().Note(info.spec);
  return info;
}

absl::StatusOr<MemoryInfo> Describe(const internal::Connection& connection, std::string_view memory,
                                    bool measure) {
  ENGRAM_ASSIGN_OR_RETURN(auto request, ReadRequestFor<v1::GetMemoryRequest>(connection, memory));
  request.set_measure(measure);
  v1::GetMemoryResponse response;
  ENGRAM_RETURN_IF_ERROR(connection.Call({"GetMemory", Access::kRead}, request, response));
  return ReadAndNote(connection, response.memory());
}

absl::Status CheckIds(std::span<const std::string> ids) {
  for (size_t i = 0; i < ids.size(); ++i) {
    ENGRAM_RETURN_IF_ERROR(At("ids", i, CheckId(ids[i])));
  }
  return absl::OkStatus();
}

// Puts up to `most` ids from `first` on in the request, and returns how many.
template <typename Request>
int SetIds(std::span<const std::string> ids, size_t first, size_t most, Request& request) {
  const auto part = ids.subspan(first, std::min(most, ids.size() - first));
  request.mutable_ids()->Assign(part.begin(), part.end());
  return request.ids_size();
}

absl::Status ForEachItem(const v1::PackedItems& packed, const Sink<Item>& sink) {
  const absl::StatusOr<size_t> count = wire::Count(packed, 0, 0);
  if (!count.ok()) return Malformed();
  Item item;
  for (size_t i = 0; i < *count; ++i) {
    if (!wire::Read(packed, 0, 0, i, &item).ok()) return Malformed();
    ENGRAM_RETURN_IF_ERROR(sink(item));
  }
  return absl::OkStatus();
}

}  // namespace

Client::Client(std::shared_ptr<const internal::Connection> connection)
    : connection_(std::move(connection)) {}

absl::StatusOr<Client> Client::Create(const ClientOptions& options) {
  ENGRAM_ASSIGN_OR_RETURN(auto connection, internal::Connection::Create(options));
  return Client(std::make_shared<internal::Connection>(std::move(connection)));
}

Client Client::WithTimeout(std::chrono::milliseconds timeout) const {
  return Client(std::make_shared<internal::Connection>(connection_->WithTimeout(timeout)));
}

absl::StatusOr<MemoryInfo> Client::CreateMemory(const MemorySpec& spec) const {
  ENGRAM_RETURN_IF_ERROR(internal::CheckName(spec.name));
  v1::CreateMemoryRequest request;
  wire::Write(spec, request.mutable_spec());
  v1::CreateMemoryResponse response;
  ENGRAM_RETURN_IF_ERROR(connection_->Call({"CreateMemory", Access::kWrite}, request, response));
  return ReadAndNote(*connection_, response.memory());
}

absl::StatusOr<MemoryInfo> Client::GetMemory(std::string_view memory) const {
  return Describe(*connection_, memory, /*measure=*/false);
}

absl::StatusOr<MemoryInfo> Client::MeasureMemory(std::string_view memory) const {
  return Describe(*connection_, memory, /*measure=*/true);
}

absl::StatusOr<std::vector<MemoryInfo>> Client::ListMemories() const {
  std::vector<MemoryInfo> memories;
  v1::ListMemoriesRequest request;
  request.set_allow_stale(connection_->allow_stale());
  do {
    v1::ListMemoriesResponse response;
    ENGRAM_RETURN_IF_ERROR(connection_->Call({"ListMemories", Access::kRead}, request, response));
    for (const v1::Memory& memory : response.memories()) {
      memories.push_back(wire::Read(memory));
    }
    request.set_page_token(response.next_page_token());
  } while (!request.page_token().empty());
  return memories;
}

absl::Status Client::DropMemory(std::string_view memory) const {
  ENGRAM_ASSIGN_OR_RETURN(const auto request, RequestFor<v1::DropMemoryRequest>(memory));
  v1::DropMemoryResponse response;
  return connection_->Call({"DropMemory", Access::kWrite}, request, response);
}

absl::StatusOr<std::vector<std::optional<Item>>> Client::GetItems(
    std::string_view memory, std::span<const std::string> ids) const {
  ENGRAM_RETURN_IF_ERROR(CheckIds(ids));
  ENGRAM_ASSIGN_OR_RETURN(auto request, ReadRequestFor<v1::GetItemsRequest>(*connection_, memory));
  request.set_form(v1::FORM_PACKED);
  std::vector<std::optional<Item>> items;
  items.reserve(ids.size());
  // A reply may stop short. The next request is sized by it, so few ids are sent twice.
  for (size_t most = kMaxBatch; items.size() < ids.size();) {
    const int asked = SetIds(ids, items.size(), most, request);
    v1::GetItemsResponse response;
    ENGRAM_RETURN_IF_ERROR(internal::InJob(
        items.size(), connection_->Call({"GetItems", Access::kRead}, request, response)));
    std::vector<Item> found;
    ENGRAM_RETURN_IF_ERROR(ForEachItem(response.packed_items(), internal::SinkInto(found)));
    const auto& flags = response.found();
    if (flags.empty() || flags.size() > asked ||
        std::count(flags.begin(), flags.end(), true) != std::ssize(found)) {
      return Malformed();
    }
    auto next = found.begin();
    for (const bool flag : flags) {
      items.push_back(flag ? std::optional(std::move(*next++)) : std::nullopt);
    }
    most = std::min<size_t>(kMaxBatch, 2 * flags.size());
  }
  return items;
}

absl::StatusOr<std::vector<bool>> Client::DeleteItems(std::string_view memory,
                                                      std::span<const std::string> ids) const {
  ENGRAM_RETURN_IF_ERROR(CheckIds(ids));
  ENGRAM_ASSIGN_OR_RETURN(auto request, RequestFor<v1::DeleteItemsRequest>(memory));
  std::vector<bool> deleted;
  while (deleted.size() < ids.size()) {
    const size_t first = deleted.size();
    const int asked = SetIds(ids, first, kMaxBatch, request);
    v1::DeleteItemsResponse response;
    absl::Status status = connection_->Call({"DeleteItems", Access::kWrite}, request, response);
    if (status.ok() && response.deleted_size() != asked) status = Malformed();
    if (!status.ok()) {
      return internal::WithProgress(internal::InJob(first, status), first,
                                    internal::MayHaveApplied(status) ? asked : 0);
    }
    deleted.insert(deleted.end(), response.deleted().begin(), response.deleted().end());
  }
  return deleted;
}

absl::StatusOr<ItemPage> Client::ListItems(std::string_view memory, std::string_view page_token,
                                           uint32_t page_size) const {
  if (!IsUtf8(page_token)) return Invalid("page_token: is not one that the server gave");
  ENGRAM_ASSIGN_OR_RETURN(auto request, ReadRequestFor<v1::ListItemsRequest>(*connection_, memory));
  request.set_page_token(std::string(page_token));
  request.set_page_size(page_size);
  request.set_form(v1::FORM_PACKED);
  v1::ListItemsResponse response;
  ENGRAM_RETURN_IF_ERROR(connection_->Call({"ListItems", Access::kRead}, request, response));
  ItemPage page{.next_page_token = response.next_page_token(), .revision = response.revision()};
  ENGRAM_RETURN_IF_ERROR(ForEachItem(response.packed_items(), internal::SinkInto(page.items)));
  return page;
}

absl::StatusOr<ExportInfo> Client::ExportItems(
    std::string_view memory,
    const std::function<absl::Status(Item&, const ExportInfo&)>& sink) const {
  ENGRAM_ASSIGN_OR_RETURN(auto request,
                          ReadRequestFor<v1::ExportItemsRequest>(*connection_, memory));
  request.set_form(v1::FORM_PACKED);
  v1::ExportItemsResponse response;
  ExportInfo info;
  uint64_t delivered = 0;
  ENGRAM_RETURN_IF_ERROR(
      connection_->Download({"ExportItems", Access::kRead}, request, response, [&] {
        info = {.revision = response.revision(), .items = response.total()};
        return ForEachItem(response.packed_items(), [&](Item& item) {
          ++delivered;
          return sink(item, info);
        });
      }));
  if (delivered != info.items) return Malformed();
  return info;
}

absl::Status Client::StreamWeights(std::string_view memory, const Sink<const Weights>& sink) const {
  ENGRAM_ASSIGN_OR_RETURN(const auto request,
                          ReadRequestFor<v1::StreamWeightsRequest>(*connection_, memory));
  v1::StreamWeightsResponse response;
  Weights weights;
  uint64_t delivered = 0;
  ENGRAM_RETURN_IF_ERROR(
      connection_->Download({"StreamWeights", Access::kRead}, request, response, [&] {
        weights = {response.revision(), response.rows(), response.columns(),
                   std::span(response.weights().data(), response.weights().size())};
        delivered += weights.values.size();
        return delivered > weights.rows * weights.columns ? Malformed() : sink(weights);
      }));
  return delivered == weights.rows * weights.columns ? absl::OkStatus() : Malformed();
}

absl::StatusOr<BackupInfo> Client::Backup(
    const std::function<absl::Status(std::string_view, const BackupInfo&)>& sink) const {
  v1::BackupRequest request;
  request.set_allow_stale(connection_->allow_stale());
  v1::BackupResponse response;
  BackupInfo info;
  ENGRAM_RETURN_IF_ERROR(connection_->Download({"Backup", Access::kRead}, request, response, [&] {
    info = {response.memories(), response.items(), info.bytes + response.data().size()};
    return sink(response.data(), info);
  }));
  return info;
}

absl::StatusOr<ServerInfo> Client::GetServer() const {
  v1::GetServerResponse response;
  ENGRAM_RETURN_IF_ERROR(
      connection_->Call({"GetServer", Access::kRead}, v1::GetServerRequest(), response));
  return ServerInfo{response.version(), response.instruction_set(), response.threads()};
}

absl::Status Client::CheckHealth() const {
  // On the wire these are the request and the response of grpc.health.v1. Generating its messages
  // here would clash with a program that links its own.
  const google::protobuf::Empty whole_server;
  google::protobuf::UInt32Value state;
  constexpr uint32_t kServing = 1;
  ENGRAM_RETURN_IF_ERROR(
      connection_->Call({"Check", Access::kRead, "grpc.health.v1.Health"}, whole_server, state));
  if (state.value() == kServing) return absl::OkStatus();
  return WithDetail(absl::UnavailableError("the server is not serving"), error::kKind,
                    error::kNotServing);
}

}  // namespace engram
