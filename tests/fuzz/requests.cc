// Any sequence of requests, good and spoiled, to a server that is short of RAM.

#include <atomic>
#include <chrono>
#include <map>
#include <set>
#include <type_traits>

#include "engram/limits.h"
#include "fuzz/local_server.h"
#include "fuzz/request_maker.h"

namespace engram::fuzz {
namespace {

constexpr int kMostRequests = 24;
constexpr auto kDeadline = std::chrono::seconds(2);

// One per cue, though a stream may spread a result over several responses.
std::vector<int> Verdicts(const std::vector<v1::QueryResponse>& responses) {
  std::vector<int> verdicts;
  for (const v1::QueryResponse& response : responses) {
    REQUIRE(response.more() == (&response != &responses.back()));
    REQUIRE(verdicts.size() - response.first_cue() <= 1);
    verdicts.resize(response.first_cue());
    for (const v1::Result& result : response.results()) verdicts.push_back(result.verdict());
    for (const int verdict : response.packed_results().verdicts()) verdicts.push_back(verdict);
  }
  return verdicts;
}

class Session {
 public:
  explicit Session(Choices& in) : in_(in) {}

  void Run() {
    server_.Start();
    state_ = State();
    for (int i = 0; i < kMostRequests && in_.remaining_bytes() > 0; ++i) Step();
    REQUIRE(State() == state_);
    server_.Start();
    REQUIRE(State() == state_);

    const engine::Engine& engine = server_.engine();
    for (const MemoryInfo& info : engine.DescribeAll()) REQUIRE(engine.DropMemory(info.spec.name));
    engine.WaitUntilCompacted();
    const engine::RamBudget::Usage ram = engine.ram().usage();
    REQUIRE(ram.data.live + ram.data.held + ram.work == 0);
  }

 private:
  void Step() {
    spec_ = {.name = OneIn(in_, 8) ? "b" : "a", .key_bits = 8};
    engine::Task task(server_.engine().ram());
    if (const auto memory = server_.engine().Write(spec_.name, task); memory.ok()) {
      spec_ = memory->spec();
    } else if (!OneIn(in_, 8)) {
      return Write<v1::CreateMemoryRequest, v1::CreateMemoryResponse>();
    }
    switch (Below(in_, 22)) {
      case 0:
        return Write<v1::CreateMemoryRequest, v1::CreateMemoryResponse>();
      case 1:
        return Write<v1::DropMemoryRequest, v1::DropMemoryResponse>();
      case 2:
        return Read<v1::GetMemoryRequest, v1::GetMemoryResponse>();
      case 3:
        return Read<v1::ListMemoriesRequest, v1::ListMemoriesResponse>();
      case 4:
        return Read<v1::GetItemsRequest, v1::GetItemsResponse>();
      case 5:
        return Read<v1::ListItemsRequest, v1::ListItemsResponse>();
      case 6:
        return Read<v1::ExportItemsRequest, v1::ExportItemsResponse>(true);
      case 7:
        return Read<v1::StreamWeightsRequest, v1::StreamWeightsResponse>(true);
      case 8:
      case 9:
        return Write<v1::DeleteItemsRequest, v1::DeleteItemsResponse>();
      case 10:
      case 11:
        return Query<v1::RecallRequest>();
      case 12:
      case 13:
      case 14:
        return Query<v1::CompleteRequest>();
      case 15:
      case 16:
        return PairsAndGroups();
      default:
        return Write<v1::StoreRequest, v1::StoreResponse>();
    }
  }

  template <typename Request>
  Request Make() {
    Request request;
    if constexpr (requires { request.memory(); }) request.set_memory(spec_.name);
    RequestMaker maker(in_, spec_);
    maker.Fill(request);
    while (OneIn(in_, 5)) maker.Spoil(request);
    return request;
  }

  // As a caller with a deadline, who now and then leaves early.
  template <typename Response, typename Request>
  absl::StatusOr<std::vector<Response>> Call(const Request& request, bool stream) {
    std::atomic<int64_t> patience = OneIn(in_, 16) ? Below(in_, 4) : INT64_MAX;
    const auto deadline = std::chrono::steady_clock::now() + kDeadline;
    return server_.Call<Response>(request, stream, [&] {
      return --patience < 0 || std::chrono::steady_clock::now() > deadline;
    });
  }

  template <typename Request, typename Response>
  void Read(bool stream = false) {
    Call<Response>(Make<Request>(), stream).IgnoreError();
  }

  template <typename Request>
  void Query() {
    const auto request = Make<Request>();
    const auto unary = Call<v1::QueryResponse>(request, false);
    const auto streamed = Call<v1::QueryResponse>(request, true);
    if (absl::IsCancelled(unary.status()) || absl::IsCancelled(streamed.status())) return;
    REQUIRE(unary.status() == streamed.status());
    if (!unary.ok()) return;
    const std::vector<int> verdicts = Verdicts(*unary);
    REQUIRE(!verdicts.empty() && verdicts == Verdicts(*streamed));
    const int variants = std::max<int>(1, request.options().variants());
    REQUIRE(request.cues().empty() || std::ssize(verdicts) * variants == request.cues_size());
  }

  // The items in groups are those in pairs, and no pair has its items in two groups.
  void PairsAndGroups() {
    const auto request = Make<v1::GroupsRequest>();
    v1::PairsRequest same;
    REQUIRE(same.ParseFromString(request.SerializeAsString()));
    const auto groups = Call<v1::GroupsResponse>(request, true);
    const auto pairs = Call<v1::PairsResponse>(same, true);
    if (!groups.ok() || !pairs.ok()) return;
    std::vector<size_t> numbers;  // of the group of each id, in turn
    std::map<std::string, size_t> group_of;
    for (const v1::GroupsResponse& response : *groups) {
      for (const uint64_t size : response.sizes())
        numbers.insert(numbers.end(), size, numbers.size());
      for (const std::string& id : response.ids()) {
        REQUIRE(group_of.emplace(id, numbers.at(group_of.size())).second);
      }
    }
    std::set<std::string> paired;
    for (const v1::PairsResponse& response : *pairs) {
      for (int i = 0; i < response.a_size(); ++i) {
        REQUIRE(group_of.at(response.a(i)) == group_of.at(response.b(i)));
        paired.insert({response.a(i), response.b(i)});
      }
    }
    REQUIRE(paired.size() == numbers.size());
  }

  template <typename Request, typename Response>
  void Write() {
    const auto request = Make<Request>();
    const auto responses = Call<Response>(request, false);
    if (!responses.ok()) return REQUIRE(State() == state_);
    state_ = State();
    if constexpr (std::is_same_v<Request, v1::StoreRequest>) {
      const v1::StoreResponse& stored = responses->front();
      for (int i = 0; i < stored.ids_size(); ++i) {
        const bool skipped = stored.fates(i) == v1::FATE_SKIPPED;
        REQUIRE(Holds(request.memory(), skipped ? stored.blocking_ids(i) : stored.ids(i)));
      }
    } else if constexpr (std::is_same_v<Request, v1::DeleteItemsRequest>) {
      for (const std::string& id : request.ids()) REQUIRE(!Holds(request.memory(), id));
    }
  }

  bool Holds(const std::string& name, std::string_view id) {
    engine::Task task(server_.engine().ram());
    const auto ignore = [](const Item&) -> absl::StatusOr<bool> { return true; };
    return server_.engine().Read(name, false, task).value().Get({&id, 1}, ignore).value()[0];
  }

  std::string State() {
    std::string state = server_.Backup();
    for (const MemoryInfo& info : server_.engine().DescribeAll()) {
      state += " " + std::to_string(info.revision);
    }
    return state;
  }

  Choices& in_;
  LocalServer server_;
  MemorySpec spec_;    // of the memory that this step names
  std::string state_;  // after the last write that succeeded
};

}  // namespace
}  // namespace engram::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  engram::fuzz::Choices in(data, size);
  engram::fuzz::Session(in).Run();
  return 0;
}
