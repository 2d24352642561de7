#include "engine/items/judge.h"

#include <algorithm>
#include <utility>

#include "engram/checks.h"
#include "engram/limits.h"
#include "engram/status.h"
#include "search/search.h"

namespace engram::engine {
namespace {

bool Same(const bits::Layout& layout, const record::View& a, const record::View& b) {
  return a.details.bytes() == b.details.bytes() &&
         std::equal(a.row, a.row + layout.row_words(), b.row);
}

// Wide keys and shifts multiply the RAM of a search, so a batch is searched for a part at a time.
size_t CuesAtOnce(const bits::Layout& layout, const bits::Wanted& wanted) {
  constexpr size_t kMostBytes = size_t{16} << 20;
  size_t cues = 4096;
  while (cues > 1 && bits::SearchBytes(layout, cues * wanted.variants.count()) > kMostBytes)
    cues /= 2;
  return cues;
}

// Turns to kSkipped the fate of each item that matches another at its turn.
//
// Stored items that the batch cannot replace are searched for all items at once. The rest are
// contenders: the replaceable ones and then the batch, in one table in which only those that exist
// at each turn are allowed.
class Deduplicator {
 public:
  Deduplicator(const ItemSet& stored, const ItemList& batch, const bits::Wanted& blocking,
               Judgement& judgement)
      : stored_(stored), batch_(batch), judgement_(judgement), wanted_(blocking) {
    for (size_t i = 0; i < batch.size(); ++i) {
      if (judgement.fates[i] == Fate::kUnchanged) continue;
      newcomers_.push_back(i);
      cues_.push_back({.key = stored.layout().KeyPattern(batch[i].row)});
      if (judgement.previous[i]) replaceable_.push_back(*judgement.previous[i]);
    }
    std::sort(replaceable_.begin(), replaceable_.end());
    replaceable_.erase(std::unique(replaceable_.begin(), replaceable_.end()), replaceable_.end());
  }

  // `firsts` has the position of each item's first copy. Returns false if it was cancelled.
  bool Run(std::span<const uint32_t> firsts, const std::function<bool()>& cancelled) {
    const bits::Layout& layout = stored_.layout();
    ItemSet fixed = stored_;
    fixed.Remove(replaceable_);
    std::vector<bits::Found> nearest(cues_.size());
    const std::vector<bits::TableView> views = fixed.Views();
    for (size_t at = 0, count = 0; at < cues_.size(); at += count) {
      count = std::min(CuesAtOnce(layout, wanted_), cues_.size() - at);
      if (!bits::Search(layout, views, {&cues_[at], count}, wanted_, {&nearest[at], count},
                        {cancelled})) {
        return false;
      }
    }

    const bits::Table contenders = Contenders();
    bits::SlotSet existing(contenders.size(), false);
    for (size_t slot = 0; slot < replaceable_.size(); ++slot) existing.Insert(slot);
    const bits::TableView view{&contenders, &existing};
    std::vector<bool> accepted(batch_.size());
    for (size_t k = 0; k < newcomers_.size(); ++k) {
      if ((k % 64 == 63 || wanted_.variants.count() > 1) && cancelled()) return false;
      if (accepted[firsts[newcomers_[k]]]) {
        judgement_.fates[newcomers_[k]] = Fate::kUnchanged;
        continue;
      }
      const std::optional<size_t> own = OwnSlot(newcomers_[k]);
      if (own) existing.Erase(*own);
      bits::Found contender;
      bits::Search(layout, {&view, 1}, {&cues_[k], 1}, wanted_, {&contender, 1});
      if (nearest[k].hits.empty() && contender.hits.empty()) {
        existing.Insert(replaceable_.size() + k);
        accepted[firsts[newcomers_[k]]] = true;
        continue;
      }
      if (own) existing.Insert(*own);
      Skip(newcomers_[k], Blocker(nearest[k], contender));
    }
    return true;
  }

 private:
  record::View Contender(size_t slot) const {
    return slot < replaceable_.size() ? stored_[replaceable_[slot]]
                                      : batch_[newcomers_[slot - replaceable_.size()]];
  }

  bits::Table Contenders() const {
    const size_t stride = stored_.layout().row_words();
    const size_t count = replaceable_.size() + newcomers_.size();
    bits::Buffer<uint64_t> rows(count * stride);
    for (size_t slot = 0; slot < count; ++slot) {
      std::copy_n(Contender(slot).row, stride, &rows[slot * stride]);
    }
    return {stored_.layout(), std::move(rows)};
  }

  std::optional<size_t> OwnSlot(size_t item) const {
    if (!judgement_.previous[item]) return std::nullopt;
    return std::lower_bound(replaceable_.begin(), replaceable_.end(), *judgement_.previous[item]) -
           replaceable_.begin();
  }

  // The one that comes first in the order of matches.
  record::View Blocker(const bits::Found& fixed, const bits::Found& contender) const {
    if (contender.hits.empty()) return stored_[fixed.hits[0].place];
    bits::Hit hit = contender.hits[0];
    const size_t slot = hit.place.slot;
    hit.place = slot < replaceable_.size() ? replaceable_[slot] : bits::Place{.table = ~0U};
    return fixed.hits.empty() || hit < fixed.hits[0] ? Contender(slot)
                                                     : stored_[fixed.hits[0].place];
  }

  void Skip(size_t item, const record::View& blocker) {
    judgement_.fates[item] = Fate::kSkipped;
    judgement_.blocking_ids.resize(batch_.size());
    blocker.details.CopyId(judgement_.blocking_ids[item]);
  }

  const ItemSet& stored_;
  const ItemList& batch_;
  Judgement& judgement_;
  bits::Wanted wanted_;
  std::vector<size_t> newcomers_;  // the positions of the items that would change something
  std::vector<Cue> cues_;          // their keys
  std::vector<bits::Place> replaceable_;
};

}  // namespace

std::optional<bits::Wanted> Blocking(const MemorySpec& spec, const StoreOptions& options) {
  if (!options.may_skip()) return std::nullopt;
  bits::Wanted wanted = bits::Wanted::Of(
      spec, {.top = 1, .radius = options.unless_within, .threshold = options.unless_similar});
  wanted.ties = false;
  return wanted;
}

absl::StatusOr<Judgement> JudgeStore(const ItemSet& stored, const ItemList& batch,
                                     const std::optional<bits::Wanted>& blocking,
                                     const std::function<bool()>& cancelled) {
  const bits::Layout& layout = batch.layout();
  std::vector<std::string_view> ids(batch.size());
  std::vector<uint64_t> hashes(batch.size());
  std::vector<uint32_t> firsts(batch.size());
  IdTable seen(batch.size());
  for (size_t i = 0; i < batch.size(); ++i) {
    ids[i] = batch[i].details.encoded_id();
    hashes[i] = IdTable::Hash(ids[i]);
    const auto first = seen.Find(hashes[i], [&](uint32_t other) { return ids[other] == ids[i]; });
    firsts[i] = first.value_or(i);
    if (!first) {
      seen.Insert(hashes[i], i);
    } else if (!Same(layout, batch[i], batch[*first])) {
      std::string id;
      batch[i].details.CopyId(id);
      return At("items", i, RepeatedId(id, *first));
    }
  }

  Judgement judgement{.fates = std::vector(batch.size(), Fate::kCreated),
                      .previous = stored.Find(ids, hashes)};
  for (size_t i = 0; i < batch.size(); ++i) {
    const std::optional<bits::Place>& previous = judgement.previous[i];
    const bool repeat = firsts[i] != i && !blocking;
    if (repeat || (previous && Same(layout, batch[i], stored[*previous]))) {
      judgement.fates[i] = Fate::kUnchanged;
    } else if (previous) {
      judgement.fates[i] = Fate::kReplaced;
    }
  }
  if (blocking && !Deduplicator(stored, batch, *blocking, judgement).Run(firsts, cancelled)) {
    return absl::CancelledError("the call was cancelled");
  }
  return judgement;
}

size_t JudgeBytes(const bits::Layout& layout, size_t items,
                  const std::optional<bits::Wanted>& blocking) {
  constexpr size_t kListEntryBytes = 64;
  if (!blocking) return items * kListEntryBytes;
  // Each item is a cue, may have a blocker, and contends with the item that it would replace.
  const size_t cue = 2 * (sizeof(Cue) + 8 * layout.key_words());
  return items * (2 * kListEntryBytes + cue + kMaxIdBytes) + sizeof(bits::Found) * items +
         bits::SearchBytes(
             layout, std::min(items, CuesAtOnce(layout, *blocking)) * blocking->variants.count()) +
         bits::Table::BytesFor(layout, 2 * items);
}

}  // namespace engram::engine
