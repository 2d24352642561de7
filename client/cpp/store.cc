// Client::Store.

#include <algorithm>

#include "checks.h"
#include "engram/client.h"
#include "engram/v1/engram.pb.h"
#include "engram/wire.h"
#include "failure.h"
#include "pipeline.h"
#include "turns.h"

namespace engram {
namespace {

using internal::Batch;

constexpr internal::Method kStreamStore{"StreamStore", internal::Access::kWrite};
constexpr size_t kMostItems = 32768;
// If items may be skipped, each costs a search, which may be slow. Until the server's speed is
// known, a request then holds this many keys and bytes of keys, with each shift counted.
constexpr size_t kFirstSearches = 4096;
constexpr size_t kFirstSearchBytes = size_t{4} << 20;
// A request ends with the item that takes it past this.
constexpr size_t kRequestBytes = size_t{16} << 20;

class StoreJob final : public internal::Job {
 public:
  StoreJob(std::string_view memory, const Source<Item>& source, const Sink<Receipt>& sink,
           const StoreOptions& options, size_t turns)
      : source_(source), sink_(sink), turns_(turns) {
    request_.set_memory(std::string(memory));
    wire::Write(options, &request_);
  }

  absl::StatusOr<Supply> Fill(size_t most, Batch& batch) override {
    v1::PackedItems& items = *request_.mutable_packed_items();
    items.Clear();
    const bool searching = wire::ReadOptions(request_).may_skip();
    const size_t reply_room = kMaxReplyBytes - StoreReplyBytes(kMaxIdBytes, searching);
    size_t request_bytes = 0;
    size_t reply_bytes = 0;
    const auto add = [&](const Item& item, uint64_t position) {
      ENGRAM_RETURN_IF_ERROR(check_(item, position));
      wire::Append(item, &items);
      request_bytes += wire::SizeBound(item, /*as_text=*/false);
      reply_bytes += StoreReplyBytes(item.id.size(), searching);
      if (request_bytes > kRequestBytes || reply_bytes > reply_room) most = 0;
      if (searching && !answered_) {
        const size_t searched = (batch.count + 1) * turns_ * BytesFor(item.key.width());
        if (searched > kFirstSearchBytes) most = 0;
      }
      return absl::OkStatus();
    };
    absl::StatusOr<Supply> supply = internal::Gather(source_, most, item_, batch, add);
    batch.SetRequest(request_);
    return supply;
  }

  internal::Message& NextResponse() override {
    response_.Clear();
    return response_;
  }

  absl::Status Deliver(Batch& batch) override {
    const auto count = static_cast<int>(batch.count);
    const bool any_blocked = !response_.blocking_ids().empty();
    if (response_.ids_size() != count || response_.fates_size() != count ||
        (any_blocked && response_.blocking_ids_size() != count)) {
      return internal::Malformed();
    }
    batch.answered = batch.count;
    answered_ = true;
    report_.revision = response_.revision();
    if (response_.has_load()) report_.load = wire::Read(response_.load());
    for (const int fate : response_.fates()) {
      report_.created += fate == v1::FATE_CREATED;
      report_.replaced += fate == v1::FATE_REPLACED;
      report_.unchanged += fate == v1::FATE_UNCHANGED;
      report_.skipped += fate == v1::FATE_SKIPPED;
    }
    for (int i = 0; sink_ && sink_status_.ok() && i < count; ++i) {
      receipt_.id = response_.ids(i);
      receipt_.fate = static_cast<Fate>(response_.fates(i));
      receipt_.blocking_id = any_blocked ? response_.blocking_ids(i) : std::string_view();
      sink_status_ = sink_(receipt_);
    }
    return sink_status_;
  }

  const StoreReport& report() const { return report_; }

 private:
  const Source<Item>& source_;
  const Sink<Receipt>& sink_;
  const size_t turns_;
  bool answered_ = false;
  absl::Status sink_status_;
  internal::ItemCheck check_;
  Item item_;
  Receipt receipt_;
  v1::StoreRequest request_;
  v1::StoreResponse response_;
  StoreReport report_;
};

// `several` is false if there is at most one item, whose request cannot be made smaller.
absl::StatusOr<StoreReport> StoreAll(const internal::Connection& connection,
                                     std::string_view memory, const Source<Item>& items,
                                     const Sink<Receipt>& receipts, const StoreOptions& options,
                                     bool several) {
  ENGRAM_RETURN_IF_ERROR(internal::CheckName(memory));
  size_t turns = 1;
  internal::Pace pace{kMostItems, kMostItems};
  if (options.may_skip() && several) {
    ENGRAM_ASSIGN_OR_RETURN(turns, internal::TurnsPerCue(connection, memory, {}));
    pace.first = std::max<size_t>(kFirstSearches / turns, 1);
  }
  StoreJob job(memory, items, receipts, options, turns);
  ENGRAM_RETURN_IF_ERROR(internal::Pipeline(connection, kStreamStore, pace).Run(job));
  return job.report();
}

}  // namespace

absl::StatusOr<StoreReport> Client::Store(std::string_view memory, const Source<Item>& items,
                                          const Sink<Receipt>& receipts,
                                          const StoreOptions& options) const {
  return StoreAll(*connection_, memory, items, receipts, options, /*several=*/true);
}

absl::StatusOr<StoreReport> Client::Store(std::string_view memory, std::span<const Item> items,
                                          const StoreOptions& options) const {
  ENGRAM_RETURN_IF_ERROR(internal::CheckItems(items));
  std::vector<Receipt> receipts;
  receipts.reserve(items.size());
  ENGRAM_ASSIGN_OR_RETURN(StoreReport report,
                          StoreAll(*connection_, memory, internal::SourceOf(items),
                                   internal::SinkInto(receipts), options, items.size() > 1));
  report.receipts = std::move(receipts);
  return report;
}

absl::StatusOr<Receipt> Client::Store(std::string_view memory, const Item& item,
                                      const StoreOptions& options) const {
  ENGRAM_ASSIGN_OR_RETURN(StoreReport report, Store(memory, std::span(&item, 1), options));
  return std::move(report.receipts.front());
}

}  // namespace engram
