// The library against a real engramd.

#include "engram/client.h"

#include <bit>
#include <bitset>
#include <future>

#include "cpp/engramd.h"
#include "cpp/support.h"
#include "engram/version.h"

namespace engram {
namespace {

using enum absl::StatusCode;

TEST_F(ClientTest, ManagesMemories) {
  const MemorySpec spec{.name = "a", .model = Model::kWillshaw, .key_bits = 6, .value_bits = 4};
  EXPECT_EQ(client_.CreateMemory(spec).value().spec, spec);
  EXPECT_TRUE(Fails(client_.CreateMemory(spec).status(), kAlreadyExists));
  EXPECT_EQ(client_.ListMemories().value().size(), 2);
  EXPECT_TRUE(client_.DropMemory("a").ok());
  EXPECT_TRUE(Fails(client_.GetMemory("a").status(), kNotFound));
  EXPECT_TRUE(client_.CheckHealth().ok());
  EXPECT_EQ(client_.GetServer().value().version, ENGRAM_VERSION);
}

TEST_F(ClientTest, AJobLargerThanARequestIsAnsweredInOrder) {
  constexpr size_t kCount = 2 * kMaxBatch + 1;
  const StoreReport report = client_.Store("m", NumberedItems(kCount)).value();
  EXPECT_EQ(report.created, kCount);
  const std::vector<Result> results = client_.Recall("m", Keys(kCount)).value();
  ASSERT_EQ(results.size(), kCount);
  std::vector<std::string> ids;
  for (size_t i = 0; i < kCount; ++i) {
    ASSERT_EQ(report.receipts[i].id, ids.emplace_back(std::to_string(i)));
    ASSERT_EQ(results[i].output, Key(i));
    ASSERT_EQ(results[i].matches.size(), 1);
    ASSERT_EQ(results[i].matches[0].item.id, ids[i]);
    ASSERT_EQ(results[i].revision, report.revision);
  }
  const auto items = client_.GetItems("m", ids).value();
  EXPECT_EQ(items.back(), NumberedItems(kCount).back());
  EXPECT_EQ(client_.DeleteItems("m", ids).value(), std::vector<bool>(kCount, true));
  EXPECT_EQ(CountItems(), 0);
}

TEST_F(ClientTest, FoundIsWhetherAnItemIsNearEnoughHoweverManyTie) {
  const auto byte = [](uint8_t bits) {
    return ParsePattern(std::bitset<8>(bits).to_string(), 8).value();
  };
  const std::vector<uint8_t> keys = {0x00, 0x00, 0xf0, 0xf3};
  std::vector<Item> items;
  items.reserve(keys.size());
  for (const uint8_t key : keys) items.push_back({std::to_string(items.size()), byte(key)});
  std::vector<Pattern> cues(256);
  for (size_t cue = 0; cue < cues.size(); ++cue) cues[cue] = byte(cue);

  using Radius = std::optional<uint32_t>;
  for (const Radius of_memory : {Radius(), Radius(2)}) {
    client_.CreateMemory({.name = "bytes", .key_bits = 8, .radius = of_memory}).value();
    client_.Store("bytes", items).value();
    for (const Radius of_call : {Radius(), Radius(1)}) {
      const std::vector<Result> results =
          client_.Recall("bytes", cues, {.radius = of_call}).value();
      const int radius = of_call.value_or(of_memory.value_or(0));
      for (size_t cue = 0; cue < cues.size(); ++cue) {
        bool near = false;
        for (const uint8_t key : keys) near |= std::popcount(cue ^ key) <= radius;
        ASSERT_EQ(results[cue].found, near) << cue;
        ASSERT_EQ(client_.Recall("bytes", cues[cue], {.radius = of_call}).value().found, near);
      }
      EXPECT_EQ(results[0].verdict, Verdict::kAmbiguous);
    }
    EXPECT_TRUE(client_.DropMemory("bytes").ok());
  }
}

TEST_F(ClientTest, NothingIsCutFromAnswersOrItemsPastTheSizeOfAMessage) {
  std::vector<Item> items = NumberedItems(40);
  std::vector<std::string> ids = {"absent"};
  for (Item& item : items) {
    item.payload.assign(kMaxPayloadBytes, item.id.back());
    ids.push_back(item.id);
  }
  ASSERT_EQ(client_.Store("m", items).value().created, 40);

  std::vector<Result> results = client_.Recall("m", Keys(2), {.radius = 64}).value();
  results.push_back(client_.Recall("m", Key(2), {.radius = 64}).value());
  for (size_t i = 0; i < 3; ++i) {
    EXPECT_EQ(results[i].output, Key(i));
    ASSERT_EQ(results[i].matches.size(), 40);
    for (const Match& match : results[i].matches) {
      ASSERT_TRUE(match.item == items[std::stoi(match.item.id)]);
    }
  }
  const auto fetched = client_.GetItems("m", ids).value();
  EXPECT_FALSE(fetched[0]);
  EXPECT_TRUE(std::equal(items.begin(), items.end(), fetched.begin() + 1, fetched.end()));

  std::vector<Item> exported;
  const auto keep = [&](Item& item, const ExportInfo&) {
    exported.push_back(std::move(item));
    return absl::OkStatus();
  };
  EXPECT_EQ(client_.ExportItems("m", keep).value().items, 40);
  EXPECT_TRUE(exported == items);

  std::vector<Item> paged;
  ItemPage page;
  do {
    page = client_.ListItems("m", page.next_page_token).value();
    paged.insert(paged.end(), page.items.begin(), page.items.end());
  } while (!page.next_page_token.empty());
  EXPECT_TRUE(paged == items);
}

TEST_F(ClientTest, LongIdsAndSkipsStayWithinTheReplyLimit) {
  std::vector<Item> items(20000, {.key = Key(0)});
  for (size_t i = 0; i < items.size(); ++i) {
    items[i].id = std::to_string(i);
    items[i].id.resize(kMaxIdBytes, '.');
  }
  const StoreReport report = client_.Store("m", items, {.unless_within = 0}).value();
  EXPECT_EQ(report.skipped, items.size() - 1);
  EXPECT_EQ(report.receipts.front().blocking_id, "");
  EXPECT_EQ(report.receipts.back().blocking_id, items[0].id);
  EXPECT_EQ(client_.Store("m", items).value().created, items.size() - 1);
}

TEST_F(ClientTest, ARefusalNamesThePlaceInTheWholeJobAndWhatWasStored) {
  std::vector<Item> items = NumberedItems(100000);
  items[70000].key.Set(3, Bit::kUnknown);
  const absl::Status status = client_.Store("m", items).status();
  EXPECT_TRUE(Fails(status, kInvalidArgument, "items[70000]"));
  const JobFailure failure = FailureOf(status);
  EXPECT_EQ(failure.position, 70000);
  EXPECT_GT(failure.acknowledged, 0);
  EXPECT_EQ(failure.acknowledged, CountItems());
  EXPECT_EQ(failure.in_doubt, 0);
}

TEST_F(ClientTest, ASpanThatTheClientCanFaultStoresNothing) {
  const std::pair<Item, std::string> faults[] = {
      {{.id = "0", .key = Key(1)}, "is also the id of items[0]"},
      {{.id = "\xc3", .key = Key(1)}, "id: \"\\xc3\" is not UTF-8"},
      {{.id = "\xed\xa0\x80", .key = Key(1)}, "not UTF-8"},
      {{.key = Key(1), .tags = {"\xc0\x80"}}, "not UTF-8"},
      {{.id = std::string(256, 'x'), .key = Key(1)}, "256 bytes"},
      {{.key = Bits("101")}, "key: has 3 bits"},
      {{.key = Key(1), .value = Key(1)}, "value: has 64 bits"},
      {{}, "key: is missing"}};
  std::vector<Item> items = NumberedItems(70001);
  for (const auto& [item, message] : faults) {
    items.back() = item;
    const absl::Status status = client_.Store("m", items).status();
    EXPECT_TRUE(Fails(status, kInvalidArgument, message));
    EXPECT_EQ(FailureOf(status).position, 70000);
  }
  EXPECT_EQ(CountItems(), 0);
  EXPECT_TRUE(Fails(client_.GetMemory("\xff").status(), kInvalidArgument, "UTF-8"));
  EXPECT_TRUE(
      Fails(client_.Recall("m", Key(0), {.tags = {"\xff"}}).status(), kInvalidArgument, "UTF-8"));

  items.front() = {.id = "記憶🧠", .key = Key(0), .tags = {"a", "b"}};
  items.back() = {.id = "記憶🧠", .key = Key(0), .tags = {"b", "a"}};
  EXPECT_EQ(client_.Store("m", items).value().unchanged, 1);
}

TEST_F(ClientTest, ASourceThatFailsHasExactlyItsEarlierItemsStored) {
  uint64_t given = 0;
  const auto source = [&](Item& item) -> absl::StatusOr<Supply> {
    if (given == 50000) return absl::AbortedError("mine");
    item.key = Key(given++);
    return Supply::kEntry;
  };
  const absl::Status status = client_.Store("m", source, nullptr).status();
  EXPECT_TRUE(Fails(status, kAborted, "mine"));
  EXPECT_EQ(FailureOf(status).acknowledged, 50000);
  EXPECT_EQ(CountItems(), 50000);
}

TEST_F(ClientTest, ASinkThatFailsEndsAStoreWithAnExactCount) {
  uint64_t given = 0;
  int taken = 0;
  const auto endless = [&](Item& item) -> absl::StatusOr<Supply> {
    item.key = Key(given++);
    return Supply::kEntry;
  };
  const auto sink = [&](Receipt&) { return absl::UnavailableError(std::to_string(++taken)); };
  const absl::Status status = client_.Store("m", endless, sink).status();
  EXPECT_TRUE(Fails(status, kUnavailable, "1"));
  EXPECT_EQ(taken, 1);
  EXPECT_EQ(FailureOf(status).acknowledged, CountItems());
}

TEST_F(ClientTest, AnIdleSourceGetsItsAnswersBeforeItIsAskedAgain) {
  client_.Store("m", NumberedItems(5)).value();
  size_t asked = 0;
  size_t answered = 0;
  bool idle = true;
  const auto source = [&](Pattern& cue) -> absl::StatusOr<Supply> {
    idle = !idle;
    if (idle) return Supply::kIdle;
    EXPECT_EQ(answered, asked);
    cue = Key(asked);
    return asked++ == 5 ? Supply::kEnd : Supply::kEntry;
  };
  const auto sink = [&](Result& result) {
    EXPECT_EQ(result.output, Key(answered++));
    return absl::OkStatus();
  };
  EXPECT_TRUE(client_.Recall("m", source, sink).ok());
  EXPECT_EQ(answered, 5);
}

TEST_F(ClientTest, CompleteTakesEitherSideInOneJob) {
  client_.CreateMemory({.name = "h", .key_bits = 6, .value_bits = 3}).value();
  const std::vector<Item> items = {{.key = Bits("000111"), .value = Bits("100")},
                                   {.key = Bits("111000"), .value = Bits("011")}};
  client_.Store("h", items).value();
  const std::vector<Cue> cues = {{.value = Bits("1??")},
                                 {.key = Bits("11????")},
                                 {.key = Bits("0?????"), .value = Bits("??0")},
                                 {.value = Bits("011")}};
  const std::vector<Result> results = client_.Complete("h", cues).value();
  for (size_t i = 0; i < cues.size(); ++i) {
    EXPECT_EQ(results[i].key, items[i % 2].key);
    EXPECT_EQ(results[i].value, items[i % 2].value);
  }
  EXPECT_EQ(client_.Complete("h", cues[0]).value().key, items[0].key);
  EXPECT_TRUE(Fails(client_.Complete("h", Cue{}).status(), kInvalidArgument, "cues[0]"));
}

TEST_F(ClientTest, GivesTracesLoadAndWeights) {
  client_.CreateMemory({.name = "n", .model = Model::kHebb, .key_bits = 3}).value();
  client_.Store("n", {.key = Bits("110")}).value();
  const Result result = client_.Recall("n", Bits("110"), {.explain = true}).value();
  ASSERT_EQ(result.trace.size(), 1);
  EXPECT_EQ(result.trace[0].net_inputs, (std::vector<double>{3, 3, -3}));
  EXPECT_EQ(client_.MeasureMemory("n").value().load->recalled, 1);
  std::vector<double> all;
  const auto keep = [&](const Weights& weights) {
    all.insert(all.end(), weights.values.begin(), weights.values.end());
    return absl::OkStatus();
  };
  EXPECT_TRUE(client_.StreamWeights("n", keep).ok());
  EXPECT_EQ(all, (std::vector<double>{1, 1, -1, 1, 1, -1, -1, -1, 1}));
}

TEST_F(ClientTest, ACueStreamOutlivesARefusalAndARestart) {
  client_.Store("m", NumberedItems(3)).value();
  CueStream stream = client_.OpenStream("m");
  EXPECT_EQ(stream.Recall(Key(0)).value().output, Key(0));
  EXPECT_TRUE(Fails(stream.Recall(Bits("101")).status(), kInvalidArgument));
  EXPECT_EQ(stream.Recall(Key(1)).value().output, Key(1));
  server_.Kill();
  server_.Start();
  EXPECT_EQ(stream.Recall(Key(2)).value().output, Key(2));
  EXPECT_EQ(stream.Complete({.key = Key(2)}).value().key, Key(2));
}

TEST_F(ClientTest, ThreadsShareOneClient) {
  std::vector<std::future<void>> threads;
  for (uint64_t thread = 0; thread < 8; ++thread) {
    threads.push_back(std::async(std::launch::async, [this, thread] {
      for (uint64_t i = thread * 20; i < (thread + 1) * 20; ++i) {
        const Receipt receipt = client_.Store("m", {.key = Key(i)}).value();
        EXPECT_EQ(client_.Recall("m", Key(i)).value().matches.at(0).item.id, receipt.id);
      }
    }));
  }
  for (auto& thread : threads) thread.get();
  EXPECT_EQ(CountItems(), 160);
}

TEST_F(ClientTest, AWriteToAnUnreachableServerIsKnownNotToBeStored) {
  server_.Kill();
  const Client fresh = Client::Create({.server = server_.address()}).value();
  const absl::Status status = fresh.Store("m", NumberedItems(2)).status();
  EXPECT_TRUE(Fails(status, kUnavailable, "cannot reach " + server_.address()));
  EXPECT_EQ(FailureOf(status).in_doubt, 0);
}

TEST(ClientOptionsTest, RefusesWhatIsNoAddressOrNoTime) {
  for (const char* server : {"", "localhost", ":7411", "localhost:0", "http://localhost:7411"}) {
    EXPECT_TRUE(Fails(Client::Create({.server = server}).status(), kInvalidArgument, "HOST:PORT"));
  }
  EXPECT_TRUE(Fails(Client::Create({.timeout = {}}).status(), kInvalidArgument, "timeout"));
}

}  // namespace
}  // namespace engram
