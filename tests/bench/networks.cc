// The networks against float Eigen, from packed cues to packed outputs.

#include <memory>

#include "absl/strings/str_format.h"
#include "bench/harness.h"
#include "bench/networks_native.h"
#include "networks/network_fixture.h"
#include "search/common/parallel.h"

namespace engram::bench {
namespace {

using networks::Output;

// An auto-associative memory of random keys.
struct Case {
  Model model;
  uint32_t bits;
  size_t items;
  double goal;
};

class Contest {
 public:
  explicit Contest(const Case& which) : case_(which) {
    for (size_t i = 0; i < case_.items; ++i) {
      texts_.push_back(sparse() ? dice_.Sparse(case_.bits, 10) : dice_.Dense(case_.bits));
      keys_.push_back(networks::PatternOf(texts_.back()));
    }
    for (const Pattern& key : keys_) rows_.push_back(key.ones().data());
    network_ = Learn(case_.items);
    AddPeer(sparse() ? "summing float rows" : "dense float Eigen", false);
    if (case_.model == Model::kHebb) AddPeer("factored float Eigen", true);
  }

  void RaceCalls(QueryCall call, bool batched) {
    // One cue alone has one thread on both sides.
    const std::shared_ptr<void> limit = batched ? nullptr : bits::LimitThreads(1);
    const std::vector<Cue> cues = Cues(call, sparse() ? 4000 : batched ? 512 : 128);
    const size_t at_once = batched ? cues.size() : 1;
    std::vector<std::vector<Output>> outputs(1 + peers_.size(), std::vector<Output>(cues.size()));
    const auto side = [&](const std::string& name, std::span<Output> out, auto run) {
      return Side{name, cues.size(), [&cues, at_once, out, run] {
                    for (size_t i = 0; i < cues.size(); i += at_once) {
                      run(std::span(cues).subspan(i, at_once), out.subspan(i, at_once));
                    }
                  }};
    };
    const networks::Question question{call};
    const Side engram =
        side("Engram", outputs[0], [&](auto in, auto out) { network_->Run(question, in, out); });
    engram.run();
    std::vector<Side> peers;
    for (size_t p = 0; p < peers_.size(); ++p) {
      const FloatNetwork* peer = peers_[p].network.get();
      peers.push_back(side(peers_[p].name, outputs[p + 1],
                           [peer, call](auto in, auto out) { peer->Run(call, in, out); }));
      peers.back().run();
      RequireAgreement(outputs[0], outputs[p + 1]);
    }
    Compare(Title(absl::StrFormat("%s, %s", call == QueryCall::kRecall ? "Recall" : "Complete",
                                  batched ? "batched" : "one cue")),
            engram, peers, case_.goal);
  }

  void RaceStores() const {
    Compare(Title("Store, all at once"), {"Engram", case_.items, [&] { Learn(case_.items); }},
            {{"forming W in float Eigen", case_.items,
              [&] { const FloatNetwork formed(case_.model, false, keys_); }}},
            0);
    const auto before = Learn(case_.items - 1);
    const networks::Change last{.added = std::span(rows_).last(1), .count = case_.items};
    const double seconds = Race({{"Engram", 1, [&] { before->Updated(last); }}})[0];
    Note(absl::StrFormat("%s takes %.0f microseconds", Title("storing the last"), seconds * 1e6));
  }

 private:
  struct Peer {
    std::string name;
    std::unique_ptr<FloatNetwork> network;
  };

  bool sparse() const { return case_.model == Model::kWillshaw; }

  std::string Title(std::string_view work) const {
    return absl::StrFormat("%s, %d bits, %d items: %s", Name(case_.model), case_.bits, case_.items,
                           work);
  }

  void AddPeer(const char* name, bool factored) {
    peers_.push_back({name, std::make_unique<FloatNetwork>(case_.model, factored, keys_)});
  }

  std::shared_ptr<const networks::Network> Learn(size_t count) const {
    const std::span<const bits::Row> rows = std::span(rows_).first(count);
    const auto all = [&] { return std::vector(rows.begin(), rows.end()); };
    return networks::MakeNetwork({.model = case_.model, .key_bits = case_.bits})
        ->Updated({{}, rows, all, count});
  }

  // A tenth of the bits flipped. In willshaw, whole keys for Recall, and for Complete 7 of the 1s
  // with 3 wrong ones.
  std::vector<Cue> Cues(QueryCall call, size_t count) {
    std::vector<Cue> cues(count);
    for (size_t i = 0; i < count; ++i) {
      const std::string& key = texts_[i % texts_.size()];
      cues[i].key = networks::PatternOf(!sparse() ? dice_.Flipped(key, case_.bits / 10)
                                        : call == QueryCall::kRecall ? key
                                                                     : dice_.Thinned(key, 7, 3));
    }
    return cues;
  }

  // Floats are exact on the integers of hebb and willshaw. In delta they can miss the sign of a net
  // input that is all but 0.
  void RequireAgreement(std::span<const Output> ours, std::span<const Output> theirs) const {
    size_t differing = 0;
    for (size_t i = 0; i < ours.size(); ++i) differing += ours[i].key != theirs[i].key;
    Require(differing <= (case_.model == Model::kDelta ? ours.size() / 100 : 0),
            Title("the answers differ"));
  }

  Case case_;
  networks::Dice dice_{1};
  std::vector<std::string> texts_;
  std::vector<Pattern> keys_;
  std::vector<bits::Row> rows_;
  std::shared_ptr<const networks::Network> network_;
  std::vector<Peer> peers_;
};

void RaceNetworks() {
  for (const Case& which :
       {Case{Model::kHebb, 1024, 60, 4}, Case{Model::kHebb, 4096, 240, 4},
        Case{Model::kDelta, 1024, 512, 2}, Case{Model::kWillshaw, 1024, 4000, 10}}) {
    Contest contest(which);
    for (const QueryCall call : {QueryCall::kRecall, QueryCall::kComplete}) {
      for (const bool batched : {true, false}) contest.RaceCalls(call, batched);
    }
    contest.RaceStores();
  }
}

const bool kRegistered = Register("networks", RaceNetworks);

}  // namespace
}  // namespace engram::bench
