// The library against servers that fail on purpose.

#include <grpcpp/grpcpp.h>

#include <atomic>
#include <functional>
#include <thread>

#include "cpp/support.h"
#include "engram/v1/engram.grpc.pb.h"

namespace engram {
namespace {

using enum absl::StatusCode;
using std::chrono::milliseconds;
using RecallStream = grpc::ServerReaderWriter<v1::QueryResponse, v1::RecallRequest>;
using StoreStream = grpc::ServerReaderWriter<v1::StoreResponse, v1::StoreRequest>;
using ExportStream = grpc::ServerWriter<v1::ExportItemsResponse>;

grpc::Status Busy() { return {grpc::StatusCode::UNAVAILABLE, "busy"}; }

int CueCount(const v1::RecallRequest& request) { return request.packed_cues().bits().size() / 8; }

// Answers the cues from `first` to before `end`, each with itself as its one match.
v1::QueryResponse Echo(const v1::RecallRequest& request, int first, int end, bool more) {
  v1::QueryResponse response;
  response.set_first_cue(first);
  response.set_more(more);
  v1::PackedResults& results = *response.mutable_packed_results();
  v1::PackedPatterns& keys = *results.mutable_items()->mutable_keys();
  keys.set_width(64);
  keys.set_bits(request.packed_cues().bits().substr(8 * first, 8 * (end - first)));
  for (int i = first; i < end; ++i) {
    results.add_verdicts(v1::VERDICT_MATCH);
    results.add_has_output(false);
    results.add_match_counts(1);
    results.add_distances(0);
  }
  return response;
}

// Each handler is what the test sets. `calls_` counts them all.
class FailuresTest : public testing::Test, v1::EngramService::Service {
 protected:
  FailuresTest() {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port_);
    server_ = builder.RegisterService(this).BuildAndStart();
  }
  ~FailuresTest() override { server_->Shutdown(std::chrono::system_clock::now()); }

  Client Connect(milliseconds timeout = milliseconds(20000)) const {
    return Client::Create({.server = "127.0.0.1:" + std::to_string(port_), .timeout = timeout})
        .value();
  }

  std::atomic<int> calls_ = 0;
  std::atomic<int> lookups_ = 0;
  std::atomic<int> shifts_ = 0;  // of the memory
  std::map<std::string, std::string> recall_trailers_;
  std::function<grpc::Status()> unary_;
  std::function<grpc::Status(RecallStream&)> recall_;
  std::function<grpc::Status(StoreStream&)> store_;
  std::function<grpc::Status(ExportStream&)> export_;
  std::function<grpc::Status(grpc::ServerWriter<v1::GroupsResponse>&)> groups_;

 private:
  template <typename Handler, typename... Arguments>
  grpc::Status Count(const Handler& handler, Arguments&... arguments) {
    ++calls_;
    return handler(arguments...);
  }
  grpc::Status GetMemory(grpc::ServerContext*, const v1::GetMemoryRequest*,
                         v1::GetMemoryResponse* response) override {
    ++lookups_;
    v1::MemorySpec& spec = *response->mutable_memory()->mutable_spec();
    spec.set_name("m");
    spec.set_model(v1::MODEL_EXACT);
    spec.set_key_bits(64);
    spec.set_shifts(shifts_);
    return unary_ ? Count(unary_) : grpc::Status::OK;
  }
  grpc::Status DeleteItems(grpc::ServerContext*, const v1::DeleteItemsRequest*,
                           v1::DeleteItemsResponse*) override {
    return Count(unary_);
  }
  grpc::Status StreamRecall(grpc::ServerContext* context, RecallStream* stream) override {
    for (const auto& [key, value] : recall_trailers_) context->AddTrailingMetadata(key, value);
    return Count(recall_, *stream);
  }
  grpc::Status StreamStore(grpc::ServerContext*, StoreStream* stream) override {
    return Count(store_, *stream);
  }
  grpc::Status ExportItems(grpc::ServerContext*, const v1::ExportItemsRequest*,
                           ExportStream* stream) override {
    return Count(export_, *stream);
  }
  grpc::Status Groups(grpc::ServerContext*, const v1::GroupsRequest*,
                      grpc::ServerWriter<v1::GroupsResponse>* stream) override {
    return Count(groups_, *stream);
  }

  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

TEST_F(FailuresTest, AReadIsRepeatedWhileTheServerIsUnavailable) {
  unary_ = [&] { return calls_ < 4 ? Busy() : grpc::Status::OK; };
  EXPECT_TRUE(Connect().GetMemory("m").ok());
  EXPECT_EQ(calls_, 4);
}

TEST_F(FailuresTest, RepeatsBackOffAndEndAtTheDeadline) {
  unary_ = Busy;
  EXPECT_FALSE(Connect(milliseconds(300)).GetMemory("m").ok());
  EXPECT_LE(calls_, 7);
}

TEST_F(FailuresTest, NoOtherErrorIsRepeated) {
  unary_ = [] { return grpc::Status(grpc::StatusCode::INTERNAL, "broken"); };
  EXPECT_TRUE(Fails(Connect().GetMemory("m").status(), kInternal, "broken"));
  EXPECT_EQ(calls_, 1);
}

TEST_F(FailuresTest, ADeleteIsNeverRepeated) {
  unary_ = Busy;
  const absl::Status status = Connect().DeleteItems("m", std::vector<std::string>(3, "a")).status();
  EXPECT_TRUE(Fails(status, kUnavailable));
  EXPECT_EQ(FailureOf(status).in_doubt, 3);
  EXPECT_EQ(calls_, 1);
}

TEST_F(FailuresTest, AStoreIsNeverRepeatedAndSaysHowFarItGot) {
  std::atomic<int> acknowledged = 0;
  store_ = [&](StoreStream& stream) {
    v1::StoreRequest request;
    stream.Read(&request);
    v1::StoreResponse response;
    *response.mutable_ids() = request.packed_items().ids();
    while (response.fates_size() < response.ids_size()) response.add_fates(v1::FATE_CREATED);
    acknowledged = response.ids_size();
    stream.Write(response);
    stream.Read(&request);
    return Busy();
  };
  const absl::Status status = Connect().Store("m", NumberedItems(300000)).status();
  EXPECT_TRUE(Fails(status, kUnavailable));
  const JobFailure failure = FailureOf(status);
  EXPECT_EQ(failure.acknowledged, acknowledged);
  EXPECT_GT(failure.in_doubt, 0);
  EXPECT_LT(failure.acknowledged + failure.in_doubt, 300000);
  EXPECT_EQ(calls_, 1);
}

TEST_F(FailuresTest, TheFirstRequestOfARecallCountsEachShift) {
  std::atomic<int> first = 0;
  recall_ = [&](RecallStream& stream) {
    v1::RecallRequest request;
    stream.Read(&request);
    first = CueCount(request);
    return grpc::Status(grpc::StatusCode::INTERNAL, "seen");
  };
  const Client client = Connect();
  const auto first_request = [&](const QueryOptions& options) {
    EXPECT_TRUE(Fails(client.Recall("m", Keys(999), options).status(), kInternal, "seen"));
    return first.load();
  };
  shifts_ = 15;
  EXPECT_EQ(first_request({}), 256 / 31);
  shifts_ = 511;
  EXPECT_EQ(first_request({}), 1);
  shifts_ = 0;
  EXPECT_EQ(first_request({}), 256);
  EXPECT_EQ(first_request({}), 256);
  EXPECT_EQ(lookups_, 3);  // a memory with no shifts is looked up once
}

TEST_F(FailuresTest, TheFirstRequestOfAStoreThatSearchesCountsEachShiftAndTheWidth) {
  std::atomic<int> first = 0;
  store_ = [&](StoreStream& stream) {
    v1::StoreRequest request;
    stream.Read(&request);
    const v1::PackedPatterns& keys = request.packed_items().keys();
    first = static_cast<int>(keys.bits().size() / BytesFor(keys.width()));
    return grpc::Status(grpc::StatusCode::INTERNAL, "seen");
  };
  const auto first_request = [&](size_t count, uint32_t width, const StoreOptions& options) {
    const std::vector<Item> items(count, {.key = Bits(std::string(width, '0'))});
    EXPECT_TRUE(Fails(Connect().Store("m", items, options).status(), kInternal, "seen"));
    return first.load();
  };
  EXPECT_EQ(first_request(4096, 64, {.unless_within = 1}), 4096);
  shifts_ = 15;
  EXPECT_EQ(first_request(4096, 64, {.unless_within = 1}), 4096 / 31);
  EXPECT_EQ(first_request(200, 16384, {.unless_within = 1}), 2048 / 31 + 1);
  EXPECT_EQ(first_request(4096, 64, {}), 4096);
  EXPECT_EQ(first_request(1, 64, {.unless_within = 1}), 1);
  EXPECT_EQ(lookups_, 3);
}

TEST_F(FailuresTest, ALostStreamResumesWithEachResultOnceAndWhole) {
  // Every request is answered in two parts that share a cue, and two streams break between them.
  recall_ = [&](RecallStream& stream) {
    v1::RecallRequest request;
    for (int served = 0; stream.Read(&request); ++served) {
      stream.Write(Echo(request, 0, 1, true));
      stream.Write(Echo(request, 0, CueCount(request), true));
      if (calls_ <= 2 && served == 1) return Busy();
      stream.Write(Echo(request, CueCount(request), CueCount(request), false));
    }
    return grpc::Status::OK;
  };
  const std::vector<Result> results = Connect().Recall("m", Keys(5000)).value();
  ASSERT_EQ(results.size(), 5000);
  EXPECT_EQ(results[0].matches.size(), 2);
  EXPECT_EQ(results[256].matches.size(), 2);
  EXPECT_EQ(results[511].matches.size(), 1);
  for (size_t i = 0; i < results.size(); ++i) ASSERT_EQ(results[i].matches.back().item.key, Key(i));
  EXPECT_EQ(calls_, 3);
}

TEST_F(FailuresTest, PositionsMoveToTheJobButNotInsideTheUsersText) {
  recall_trailers_ = {
      {"engram-field", "cues"}, {"engram-position", "7"}, {"engram-other-position", "1"}};
  recall_ = [](RecallStream& stream) {
    v1::RecallRequest request;
    stream.Read(&request);
    stream.Write(Echo(request, 0, CueCount(request), false));
    return grpc::Status(grpc::StatusCode::INVALID_ARGUMENT,
                        R"(packed_cues[7]: tags[1] "\"cues[1]" is like cues[1])");
  };
  const absl::Status status = Connect().Recall("m", Keys(300)).status();
  EXPECT_EQ(status.message(), R"(cues[263]: tags[1] "\"cues[1]" is like cues[257])");
  EXPECT_EQ(FailureOf(status).position, 263);
}

TEST_F(FailuresTest, AReplyThatIsShortOrInconsistentIsAnError) {
  recall_ = [&](RecallStream& stream) {
    v1::RecallRequest request;
    stream.Read(&request);
    v1::QueryResponse response = Echo(request, 0, calls_ == 1 ? 2 : 3, false);
    if (calls_ == 2) response.mutable_packed_results()->set_match_counts(1, 1000);
    stream.Write(response);
    return grpc::Status::OK;
  };
  for (int i = 0; i < 2; ++i) {
    EXPECT_TRUE(Fails(Connect().Recall("m", Keys(3)).status(), kInternal, "malformed"));
  }
}

TEST_F(FailuresTest, ASilentServerTimesOutAndLeavesAWriteInDoubt) {
  store_ = [](StoreStream& stream) {
    for (v1::StoreRequest request; stream.Read(&request);) {
    }
    return grpc::Status::OK;
  };
  const Client client = Connect();
  client.GetServer().IgnoreError();  // connects
  const absl::Status status =
      client.WithTimeout(milliseconds(100)).Store("m", NumberedItems(2)).status();
  EXPECT_TRUE(Fails(status, kDeadlineExceeded, "within 100ms"));
  EXPECT_EQ(FailureOf(status).in_doubt, 2);
}

// Like release 1, this server has no strict names, and would ignore a field that it does not know.
TEST_F(FailuresTest, WhatAnOldServerWouldIgnoreNeverReachesIt) {
  const Client client = Connect();
  const QueryOptions options{.threshold = 0.5};
  const std::pair<absl::Status, std::string> refusals[] = {
      {client.CreateMemory({.name = "m", .key_bits = 8, .shifts = 0}).status(), "shifts"},
      {client.Store("m", NumberedItems(99999), {.unless_similar = 1}).status(), "unless_similar"},
      {client.Recall("m", Key(0), options).status(), "threshold"},
      {client.Recall("m", Keys(999), {.measure = Measure::kDice}).status(), "measure"},
      {client.OpenStream("m", options).Recall(Key(0)).status(), "threshold"},
  };
  for (const auto& [status, field] : refusals) {
    EXPECT_TRUE(Fails(status, kUnimplemented, "upgrade the server"));
    EXPECT_EQ(FailureOf(status).field, field);
    EXPECT_EQ(FailureOf(status).in_doubt, 0);
  }
  EXPECT_TRUE(Fails(client.Pairs("m").status(), kUnimplemented, "upgrade the server"));
  EXPECT_EQ(calls_, 0);
}

v1::ExportItemsResponse OneItemOf(uint64_t total) {
  v1::ExportItemsResponse response;
  response.set_total(total);
  response.mutable_packed_items()->mutable_keys()->set_width(8);
  response.mutable_packed_items()->mutable_keys()->set_bits("x");
  return response;
}

TEST_F(FailuresTest, TheTimeoutIsForEachReplyAndNotForTheJob) {
  export_ = [](ExportStream& stream) {
    for (int i = 0; i < 12; ++i) {
      std::this_thread::sleep_for(milliseconds(100));
      stream.Write(OneItemOf(12));
    }
    return grpc::Status::OK;
  };
  const auto ignore = [](Item&, const ExportInfo&) { return absl::OkStatus(); };
  EXPECT_EQ(Connect(milliseconds(1000)).ExportItems("m", ignore).value().items, 12);
}

TEST_F(FailuresTest, AnExportIsRepeatedOnlyBeforeItsFirstItem) {
  export_ = [&](ExportStream& stream) {
    if (calls_ > 1) stream.Write(OneItemOf(2));
    return Busy();
  };
  int items = 0;
  const auto count = [&](Item&, const ExportInfo&) {
    ++items;
    return absl::OkStatus();
  };
  EXPECT_TRUE(Fails(Connect().ExportItems("m", count).status(), kUnavailable));
  EXPECT_EQ(items, 1);
  EXPECT_EQ(calls_, 2);
}

v1::GroupsResponse GroupsAt(uint64_t revision, const std::vector<uint64_t>& sizes, int ids) {
  v1::GroupsResponse response;
  response.set_revision(revision);
  response.mutable_sizes()->Assign(sizes.begin(), sizes.end());
  while (response.ids_size() < ids) response.add_ids("id");
  return response;
}

TEST_F(FailuresTest, GroupsAreRepeatedOnlyBeforeTheirFirstResponse) {
  groups_ = [&](auto& stream) {
    if (calls_ > 1) stream.Write(GroupsAt(calls_, {2}, 2));
    return Busy();
  };
  EXPECT_TRUE(Fails(Connect().Groups("m").status(), kUnavailable));
  EXPECT_EQ(calls_, 2);
}

TEST_F(FailuresTest, GroupsThatAreShortOrOfTwoRevisionsAreAnError) {
  const v1::GroupsResponse seconds[] = {GroupsAt(2, {}, 1), GroupsAt(1, {}, 0), GroupsAt(1, {}, 2),
                                        GroupsAt(1, {2}, 1), GroupsAt(1, {}, 1)};
  groups_ = [&](auto& stream) {
    stream.Write(GroupsAt(1, {3}, 2));
    stream.Write(seconds[calls_ - 1]);
    return grpc::Status::OK;
  };
  for (int i = 0; i < 4; ++i) {
    EXPECT_TRUE(Fails(Connect().Groups("m").status(), kInternal, "malformed"));
  }
  EXPECT_EQ(Connect().Groups("m").value().at(0).ids.size(), 3);
}

}  // namespace
}  // namespace engram
