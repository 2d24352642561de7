// The stored forms: runs, memories' descriptions, records and backup files. No fuzzer would guess a
// checksum, so arbitrary content is given the right ones.

#include <algorithm>
#include <vector>

#include "engine/items/item_list.h"
#include "engine/restore.h"
#include "engram/wire.h"
#include "fuzz/local_server.h"
#include "fuzz/support.h"
#include "journal/coding.h"
#include "journal/format1.h"
#include "journal/memory_state.h"
#include "journal/run.h"
#include "journal/spec.h"

namespace engram::fuzz {
namespace {

constexpr journal::MemoryId kMemory = 7;

template <typename Number>
std::string LittleEndian(Number number) {
  std::string bytes;
  for (size_t i = 0; i < sizeof(number); ++i) bytes += static_cast<char>(number >> (8 * i));
  return bytes;
}

std::string WithLength(const std::string& bytes) {
  char length[journal::kMaxVarintBytes];
  return std::string(length, journal::PutVarint(bytes.size(), length)) + bytes;
}

void CheckRuns(Choices& in) {
  const size_t capacity = 1 + Below(in, 256);
  uint64_t sequence = in.ConsumeIntegral<uint32_t>();
  const size_t alone = Below(in, 256);
  journal::RunPacker packer({capacity, alone}, sequence);
  std::vector<std::pair<uint64_t, std::string>> packed;
  while (!OneIn(in, 8) && in.remaining_bytes() > 0) {
    sequence += in.ConsumeBool() ? in.ConsumeIntegral<uint32_t>() : 0;
    packed.emplace_back(sequence++, in.ConsumeRandomLengthString(200));
    const journal::Record record{packed.back().first, packed.back().second};
    packer.Add(record, journal::ItemChecksum(kMemory, record));
  }
  std::vector<std::pair<uint64_t, std::string>> unpacked;
  journal::UnpackedRun out;
  for (const journal::Run& run : std::move(packer).Finish()) {
    REQUIRE(journal::Unpack(kMemory, run.first, run.bytes, out));
    REQUIRE(run.bytes.size() <= std::max(capacity, 2 * alone) || out.records.size() == 1);
    for (const journal::Record& record : out.records) {
      unpacked.emplace_back(record.sequence, record.bytes);
    }
  }
  REQUIRE(unpacked == packed);

  const std::vector<char> rest = in.ConsumeRemainingBytes<char>();
  const absl::Status status = journal::Unpack(kMemory, 0, {rest.data(), rest.size()}, out);
  REQUIRE(status.ok() || absl::IsDataLoss(status));
}

void CheckDescription(Choices& in) {
  const journal::Position from{Below(in, 256), Below(in, 256)};
  const bool old = in.ConsumeBool();
  std::string spec = journal::SerializeSpec(AnySpec(in, "m"));
  if (OneIn(in, 4)) spec += in.ConsumeRandomLengthString(32);
  const std::string body = in.ConsumeRemainingBytesAsString();
  const uint32_t seed = journal::Checksum("m", kMemory);
  const auto state =
      old ? journal::DecodeFormat1State(kMemory, "m", journal::SealBytes(body, seed))
          : journal::MemoryState::Decode(kMemory, "m", journal::SealBytes(spec, seed),
                                         journal::SealBytes(body, kMemory));
  if (!state.ok()) {
    return REQUIRE(absl::IsDataLoss(state.status()) || absl::IsFailedPrecondition(state.status()));
  }
  const absl::StatusOr<std::string> sealed_spec = state->EncodeSpec();
  if (!sealed_spec.ok()) return REQUIRE(old);
  const auto again =
      journal::MemoryState::Decode(kMemory, "m", *sealed_spec, state->Encode()).value();
  REQUIRE(again.memory.spec == state->memory.spec && again.tallies == state->tallies);
  REQUIRE(again.memory.position == state->memory.position);
  const auto missed = state->MissedSince(from);
  REQUIRE(again.MissedSince(from).status() == missed.status());
  if (missed.ok()) REQUIRE(again.MissedSince(from)->removed == missed->removed);
}

// Mostly with its lengths right.
std::string AnyRecord(Choices& in, const MemorySpec& spec) {
  std::string bytes = in.ConsumeRandomLengthString(8);
  bytes.resize(record::PatternBytes(bits::Layout::Of(spec)));
  bytes += WithLength("i" + in.ConsumeRandomLengthString(40));
  if (OneIn(in, 16)) {
    const std::string parts = in.ConsumeRandomLengthString(8);
    bytes += LittleEndian<uint32_t>(0x80000000 + parts.size()) + parts;
  }
  if (in.ConsumeBool()) {
    const std::string payload = in.ConsumeRandomLengthString(8);
    bytes += LittleEndian<uint32_t>(payload.size()) + payload;
    while (OneIn(in, 2)) bytes += WithLength(in.ConsumeRandomLengthString(4));
  }
  if (OneIn(in, 8)) {
    bytes.resize(Below(in, bytes.size() + 1));
    bytes += in.ConsumeRandomLengthString(64);
  }
  return bytes;
}

void CheckRecord(Choices& in) {
  const MemorySpec spec = AnySpec(in, "m");
  const bits::Layout layout = bits::Layout::Of(spec);
  engine::ItemList list(layout);
  if (const absl::Status status = list.AddRecord(AnyRecord(in, spec), 0); !status.ok()) {
    return REQUIRE(absl::IsDataLoss(status) || absl::IsFailedPrecondition(status));
  }
  bits::Buffer<char> room;
  REQUIRE(list.AddRecord(list.Encode(room)[0], 1));
  Item first;
  Item second;
  list[0].CopyTo(layout, first);
  list[1].CopyTo(layout, second);
  REQUIRE(first == second && first.key.width() == spec.key_bits);
}

// Follows the documented layout, and shares no code with backup::Writer.
std::string AnyBackup(Choices& in) {
  std::string file = "ENGRAMBK" + LittleEndian<uint32_t>(1 + Below(in, 2));
  uint64_t checksum = XXH3_64bits(file.data(), file.size());
  const auto add_frame = [&](char kind, std::string body) {
    if (OneIn(in, 32)) body += in.ConsumeRandomLengthString(32);
    if (OneIn(in, 64)) kind = in.ConsumeIntegral<char>();
    const std::string frame = kind + LittleEndian<uint32_t>(body.size()) + body;
    checksum = XXH3_64bits_withSeed(frame.data(), frame.size(), checksum);
    file += frame + LittleEndian(checksum);
  };
  const uint64_t memories = 1 + Below(in, 2);
  uint64_t items = 0;
  for (uint64_t i = 0; i < memories; ++i) {
    const MemorySpec spec = AnySpec(in, in.PickValueInArray({"a", "b", ".restore"}));
    v1::MemorySpec message;
    wire::Write(spec, &message);
    add_frame('M', message.SerializeAsString());
    for (uint32_t frames = Below(in, 3); frames > 0; --frames) {
      std::string body;
      for (uint32_t n = 1 + Below(in, 3); n > 0; --n, ++items) {
        body += WithLength(AnyRecord(in, spec));
      }
      add_frame('I', body);
    }
  }
  add_frame('E', LittleEndian(memories) + LittleEndian(items));
  return file;
}

// Each restored item must be as if it had been stored, so that storing it again changes nothing.
uint64_t CheckRestored(LocalServer& server, const std::string& name) {
  v1::ExportItemsRequest ask;
  ask.set_memory(name);
  const auto exported = server.Call<v1::ExportItemsResponse>(ask, true).value();
  for (const v1::Item& item : exported[0].items()) {
    v1::StoreRequest store;
    store.set_memory(name);
    *store.add_items() = item;
    const auto stored = server.Call<v1::StoreResponse>(store);
    REQUIRE(stored.status());
    REQUIRE(stored->front().fates(0) == v1::FATE_UNCHANGED);
  }
  return exported[0].items_size();
}

void CheckBackup(Choices& in) {
  const bool damage = in.ConsumeBool();
  std::string bytes = AnyBackup(in);
  if (damage) {
    const size_t at = Below(in, bytes.size());
    if (const auto flipped = in.ConsumeIntegral<char>(); flipped != 0) {
      bytes[at] ^= flipped;
    } else {
      bytes.resize(at);
    }
  }
  const files::Sample file("backup", bytes);
  const auto verified = backup::Verify(file.path());
  if (!verified.ok()) {
    REQUIRE(absl::IsDataLoss(verified.status()) || absl::IsFailedPrecondition(verified.status()));
    return REQUIRE(IsFitToShow(verified.status()));
  }
  REQUIRE(!damage);

  LocalServer server;
  REQUIRE(backup::Restore(*verified, *server.OpenJournal()));
  // Starting loads the weights whatever the limit on RAM, and a wide network's take gigabytes.
  const auto memories = server.OpenJournal()->List().value();
  for (const journal::StoredMemory& memory : memories) {
    if (engine::ModelBytes(memory.spec, 6) > LocalServer::kMaxRam) return;
  }
  server.Start();
  uint64_t items = 0;
  for (const std::string& name : verified->names) items += CheckRestored(server, name);
  REQUIRE(items == verified->totals.items);
}

}  // namespace
}  // namespace engram::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace fuzz = engram::fuzz;
  fuzz::Choices in(data, size);
  in.PickValueInArray(
      {fuzz::CheckBackup, fuzz::CheckRuns, fuzz::CheckDescription, fuzz::CheckRecord})(in);
  return 0;
}
