// Reads through gRPC and the CLI, against the engine alone, an empty handler and Redis.

#include <grpcpp/grpcpp.h>
#include <hiredis/hiredis.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "absl/strings/str_format.h"
#include "bench/harness.h"
#include "bench/process.h"
#include "engram/v1/engram.grpc.pb.h"

namespace engram::bench {
namespace {

constexpr const char* kMemory = Service::kMemory;

void Batches() {
  const Keys keys = RandomKeys(256, 1'000'000, 1);
  const LocalMemory local(keys);
  const Service service(256);
  service.Store(keys);
  service.Settle();
  const auto race = [&](const std::string& work, const Keys& cues, const QueryOptions& options) {
    const std::vector<Cue> local_cues = AsCues(cues);
    const std::vector<Pattern> patterns = cues.patterns();
    const std::string command =
        absl::StrFormat("--json recall %s --file %s %s", kMemory, service.Write(cues),
                        options.radius ? "--radius 31" : "");
    Answers expected;
    local.Recall(local_cues, options, &expected);
    std::vector<Result> results;
    const auto by_client = [&] {
      results = Must(service.client().Recall(kMemory, patterns, options));
    };
    const std::vector<double> times =
        Race({{"", cues.size(), [&] { local.Recall(local_cues, options); }},
              {"", cues.size(), by_client},
              {"", cues.size(), [&] { service.Run(command); }}});
    for (size_t i = 0; i < cues.size(); ++i) {
      Require(std::equal(expected[i].begin(), expected[i].end(), results[i].matches.begin(),
                         results[i].matches.end(),
                         [](uint32_t a, const Match& b) { return a == b.distance; }),
              "the server and the engine disagree");
    }
    Report(work + ", C++ client", times[1], "in process", times[0], 0.7);
    Report(work + ", `engram recall --file`", times[2], "in process", times[0], 0.7);
  };
  race("batches, nearest at 20 bits", NearCues(keys, 200'000, 20), {});
  race("batches, radius 31", NearCues(keys, 150'000, 20, 2), {.radius = 31});
  race("batches, unrelated cues", RandomKeys(256, 8192, 2), {});
}

// A memory of 100,000 items, and the two ways to ask it one cue a call.
struct SingleCalls {
  SingleCalls() {
    service.Store(keys);
    service.Settle();
  }

  Side Unary() const {
    return {"Engram", cues.size(), [this] {
              for (const Pattern& cue : cues) Must(service.client().Recall(kMemory, cue));
            }};
  }
  Side Streamed() {
    return {"Engram", cues.size(), [this] {
              for (const Pattern& cue : cues) Must(stream.Recall(cue));
            }};
  }

  Keys keys = RandomKeys(256, 100'000, 1);
  std::vector<Pattern> cues = NearCues(keys, 2000, 20).patterns();
  Service service{256};
  CueStream stream = service.client().OpenStream(kMemory);
};

// One caller mostly measures how long a core takes to wake. Many keep the cores busy.
Side Crowd(const Side& side) {
  constexpr size_t kCallers = 8;
  return {side.name, side.units * kCallers, [run = side.run] {
            std::vector<std::jthread> callers(kCallers);
            for (std::jthread& caller : callers) caller = std::jthread(run);
          }};
}

void AgainstEmptyHandler() {
  SingleCalls calls;
  const Process empty({ENGRAM_BUILD_DIR "/bin/engram_empty_server"}, "listening on");
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  const auto stub = v1::EngramService::NewStub(
      grpc::CreateCustomChannel(empty.last_word(), grpc::InsecureChannelCredentials(), arguments));
  const size_t count = calls.cues.size();
  const v1::RecallRequest request;
  const auto unary = [&] {
    v1::QueryResponse response;
    for (size_t i = 0; i < count; ++i) {
      grpc::ClientContext context;
      context.set_deadline(std::chrono::system_clock::now() + ClientOptions().timeout);  // as ours
      Require(stub->Recall(&context, request, &response).ok(), "the empty call failed");
    }
  };
  Compare("one cue a call, unary", calls.Unary(), {{"empty handler", count, unary}}, 0.85);
  Compare("the same, 8 callers", Crowd(calls.Unary()), {Crowd({"empty handler", count, unary})},
          0.85);

  grpc::ClientContext context;
  const auto stream = stub->StreamRecall(&context);
  const auto streamed = [&] {
    v1::QueryResponse response;
    for (size_t i = 0; i < count; ++i) {
      Require(stream->Write(request) && stream->Read(&response), "the empty stream failed");
    }
  };
  Compare("one cue a call, streamed", calls.Streamed(), {{"empty handler", count, streamed}}, 0.85);
  context.TryCancel();
  stream->Finish();
}

// Redis takes floats, and with BIN keeps their signs.
std::vector<float> Signs(const Pattern& pattern) {
  std::vector<float> signs(pattern.width());
  for (uint32_t i = 0; i < pattern.width(); ++i) signs[i] = pattern[i] == Bit::kOne ? 1 : -1;
  return signs;
}

void AgainstRedis() {
  constexpr int kPort = 17379;
  const Process redis({"redis-server", "--bind", "127.0.0.1", "--port", std::to_string(kPort),
                       "--save", "", "--appendonly", "no"},
                      "Ready to accept connections");
  if (!redis.running()) return Note("no redis-server started, so its rows are left out");
  const std::unique_ptr<redisContext, void (*)(redisContext*)> link(
      redisConnect("127.0.0.1", kPort), redisFree);
  const auto send = [&](const char* format, const std::vector<float>& signs, size_t id = 0) {
    void* reply = redisCommand(link.get(), format, signs.data(), signs.size() * sizeof(float),
                               static_cast<int>(id));
    Require(reply != nullptr, "lost the connection to Redis");
    return std::unique_ptr<redisReply, void (*)(void*)>(static_cast<redisReply*>(reply),
                                                        freeReplyObject);
  };
  SingleCalls calls;
  for (size_t i = 0; i < calls.keys.size(); ++i) {
    if (send("VADD m FP32 %b %d BIN", Signs(calls.keys.pattern(i)), i)->type == REDIS_REPLY_ERROR) {
      return Note("this redis-server has no vector sets, so its rows are left out");
    }
  }
  constexpr const char* kSearch = "VSIM m FP32 %b COUNT 1";
  std::vector<std::vector<float>> cues;
  size_t right = 0;
  for (const Pattern& cue : calls.cues) {
    const auto reply = send(kSearch, cues.emplace_back(Signs(cue)));
    const Match ours = Must(calls.stream.Recall(cue)).matches.at(0);
    Require(ours.distance == 20, "Engram missed the nearest item");
    right += reply->elements == 1 && ours.item.id == reply->element[0]->str ? 1 : 0;
  }
  Note(absl::StrFormat("Redis found the nearest item for %d of %d cues, and Engram for all", right,
                       cues.size()));
  const Side vsim{"Redis VSIM", cues.size(), [&] {
                    for (const std::vector<float>& cue : cues) send(kSearch, cue);
                  }};
  Compare("one cue a call, unary", calls.Unary(), {vsim}, 3);
  Compare("one cue a call, streamed", calls.Streamed(), {vsim}, 3);
}

void TailLatency() {
  const Keys keys = RandomKeys(256, 1'000'000, 1);
  const Keys fresh = RandomKeys(256, 100'000, 2);
  const std::vector<Pattern> cues = NearCues(keys, 15'000, 20).patterns();
  const Service service(256);
  service.Store(keys);
  service.Settle();
  const auto read = [&](std::vector<double>& times) {
    for (const Pattern& cue : cues) {
      times.push_back(Seconds([&] { Must(service.client().Recall(kMemory, cue)); }));
    }
  };
  std::vector<double> idle;
  std::vector<double> busy;
  size_t written = 0;
  double writing = 0;
  for (int round = 0; round < 3; ++round) {
    read(idle);
    std::atomic<bool> done = false;
    // Each millisecond, one call stores an item and another deletes one.
    std::thread writer([&] {
      for (auto due = std::chrono::steady_clock::now(); !done; ++written) {
        std::this_thread::sleep_until(due += std::chrono::milliseconds(1));
        Must(service.client().Store(kMemory, {.key = fresh.pattern(written % fresh.size())}));
        const std::string id = std::to_string(written * 97);
        Must(service.client().DeleteItems(kMemory, {&id, 1}));
      }
    });
    writing += Seconds([&] { read(busy); });
    done = true;
    writer.join();
  }
  const auto p99 = [](std::vector<double>& times) {
    std::sort(times.begin(), times.end());
    return times[times.size() * 99 / 100];
  };
  Report("read p99 beside a writer", p99(busy), "idle p99", p99(idle), 0.5);
  Note(absl::StrFormat("the writer stored %.0f items a second and deleted as many, a call each",
                       static_cast<double>(written) / writing));
}

[[maybe_unused]] const bool kRegistered =
    Register("batches", Batches) && Register("calls", AgainstEmptyHandler) &&
    Register("redis", AgainstRedis) && Register("latency", TailLatency);

}  // namespace
}  // namespace engram::bench
