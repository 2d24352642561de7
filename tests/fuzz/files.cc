// Any bytes, as a user's file in any format. The input is the file, then the choices.

#include <vector>

#include "engram/checks.h"
#include "engram/json.h"
#include "engram/status.h"
#include "engram/utf8.h"
#include "files/reader.h"
#include "files/sample.h"
#include "fuzz/support.h"

namespace engram::fuzz {
namespace {

using files::Purpose;

constexpr size_t kChoiceBytes = 24;

struct ReadSetup {
  MemorySpec spec;
  Purpose purpose = Purpose::kStore;
  files::ReadOptions options;
  size_t batch = 1000;
};

ReadSetup AnyReadSetup(Choices& in) {
  ReadSetup setup{AnySpec(in, "m"),
                  in.PickValueInArray({Purpose::kStore, Purpose::kRecall, Purpose::kComplete})};
  setup.batch = in.PickValueInArray({1000, 1, 3});
  files::ReadOptions& options = setup.options;
  options.notation = AnyNotation(in);
  options.note = [](const std::string& note) { REQUIRE(IsFitToShow(absl::UnknownError(note))); };
  for (std::string* column :
       {&options.id_column, &options.key_column, &options.value_column, &options.payload_column,
        &options.tags_column, &options.known_column}) {
    if (OneIn(in, 4)) *column = in.PickValueInArray({"1", "2", "3", "0", "99", "key", "hash"});
  }
  if (OneIn(in, 8)) options.header = in.ConsumeBool();
  if (OneIn(in, 8)) options.encoding = in.PickValueInArray({"windows-1252", "utf-16", "shift_jis"});
  return setup;
}

// Reads as the CLI does: what passes the check must then be read whole.
template <typename Row>
absl::StatusOr<std::vector<Row>> ReadAll(const files::Sample& file, const ReadSetup& setup) {
  ENGRAM_ASSIGN_OR_RETURN(const auto reader, files::Reader::Open(file.path(), setup.spec,
                                                                 setup.purpose, setup.options));
  ENGRAM_ASSIGN_OR_RETURN(const uint64_t count, reader->Check());
  std::vector<Row> rows;
  std::vector<Row> batch;
  do {
    REQUIRE(reader->Read(setup.batch, &batch));
    REQUIRE(batch.size() <= setup.batch);
    rows.insert(rows.end(), batch.begin(), batch.end());
  } while (!batch.empty());
  REQUIRE(rows.size() == count);
  return rows;
}

absl::Status CheckItems(const files::Sample& file, const ReadSetup& setup) {
  ENGRAM_ASSIGN_OR_RETURN(const auto items, ReadAll<Item>(file, setup));
  if (items.empty()) return absl::OkStatus();
  std::string exported;
  for (const Item& item : items) {
    REQUIRE(CheckItem(bits::Layout::Of(setup.spec), item));
    AppendJsonLine(item, Notation::kBits, &exported);
  }
  const auto again = ReadAll<Item>(files::Sample("export.jsonl", exported), {setup.spec});
  REQUIRE(again.status());
  REQUIRE(*again == items);
  return absl::OkStatus();
}

absl::Status CheckCues(const files::Sample& file, const ReadSetup& setup) {
  ENGRAM_ASSIGN_OR_RETURN(const auto cues, ReadAll<files::LabelledCue>(file, setup));
  for (const files::LabelledCue& row : cues) {
    const Cue& cue = row.cue;
    REQUIRE(!cue.key.empty() || !cue.value.empty());
    REQUIRE(cue.key.empty() || cue.key.width() == setup.spec.key_bits);
    REQUIRE(cue.value.empty() ||
            (setup.purpose == Purpose::kComplete && cue.value.width() == setup.spec.value_bits));
    REQUIRE(IsUtf8(row.label));
  }
  return absl::OkStatus();
}

void Run(std::string_view bytes, Choices& in) {
  const files::Sample file(
      in.PickValueInArray({"f", "f.csv", "f.tsv", "f.json", "f.jsonl", "f.fps", "f.npy", "f.pbm"}),
      bytes);
  const ReadSetup setup = AnyReadSetup(in);
  const absl::Status status =
      (setup.purpose == Purpose::kStore ? CheckItems : CheckCues)(file, setup);
  REQUIRE(status.ok() || (absl::IsInvalidArgument(status) && IsFitToShow(status)));
}

}  // namespace
}  // namespace engram::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const size_t split = size - std::min(size, engram::fuzz::kChoiceBytes);
  engram::fuzz::Choices in(data + split, size - split);
  engram::fuzz::Run({reinterpret_cast<const char*>(data), split}, in);
  return 0;
}
