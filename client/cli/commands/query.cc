// recall and complete.

#include <algorithm>
#include <deque>
#include <filesystem>

#include "absl/strings/match.h"
#include "commands/commands.h"
#include "commands/input.h"
#include "engram/options.h"
#include "output/answers.h"
#include "output/drawing.h"
#include "output/progress.h"

namespace engram::cli {
namespace {

using files::LabelledCue;
using files::Purpose;

uint32_t PatternsPerCue(const Arguments& arguments) { return arguments.query.variants.value_or(1); }

// What an error calls a word or a row of the input.
std::string_view EntryNoun(const Arguments& arguments) {
  return PatternsPerCue(arguments) == 1 ? "cue" : "pattern";
}

absl::StatusOr<std::vector<LabelledCue>> TypedCues(const Arguments& arguments,
                                                   const MemorySpec& spec) {
  const Notation notation = arguments.read.notation;
  ENGRAM_RETURN_IF_ERROR(files::CheckNotation(notation, spec));
  std::vector<LabelledCue> cues;
  for (const std::string& word : JoinLooseBits(arguments, std::span(&spec.key_bits, 1))) {
    absl::StatusOr<Pattern> key = ParsePattern(word, spec.key_bits, notation);
    ENGRAM_RETURN_IF_ERROR(
        At(absl::StrFormat("%s %d", EntryNoun(arguments), cues.size() + 1), key.status()));
    cues.push_back(
        {.cue = {.key = *std::move(key)}, .notation = NotationOf(word, spec.key_bits, notation)});
  }
  if (arguments.value) {
    if (!spec.hetero()) return Invalid("--value: %s has no values", spec.name);
    if (cues.size() > PatternsPerCue(arguments))
      return Invalid("--value goes with one cue; for many use --file");
    absl::StatusOr<Pattern> value = ParsePattern(*arguments.value, spec.value_bits, notation);
    ENGRAM_RETURN_IF_ERROR(At("--value", value.status()));
    if (cues.empty()) {
      cues.push_back({.notation = NotationOf(*arguments.value, spec.value_bits, notation)});
    }
    for (LabelledCue& variant : cues) variant.cue.value = *value;
  }
  if (cues.empty()) return Invalid("give a cue, or a file of them with --file");
  ENGRAM_RETURN_IF_ERROR(CheckVariants(arguments.query, cues.size()));
  // Whatever was asked for, a cue with a ? had to be typed as bits, and a value may be no address.
  for (LabelledCue& cue : cues) {
    const bool forced = cue.notation == Notation::kBits || notation == Notation::kIp;
    if (forced && notation != Notation::kAuto) cue.notation = notation;
  }
  return cues;
}

// Writes answers as PNG files: to one file, or each into a folder.
class PngWriter {
 public:
  PngWriter(const std::string& path, Console& console)
      : console_(console), path_(path), to_folder_(!absl::EndsWithIgnoreCase(path, ".png")) {}

  absl::Status Write(uint64_t number, const LabelledCue& cue, const Result& result,
                     std::optional<files::Shape> shape) const {
    if (!shape) return Invalid("--png needs a picture as the cue, or --shape");
    if (!to_folder_ && number > 1) return Invalid("--png: for several cues, name a folder");
    if (result.output.empty() && result.key.empty()) {
      console_.Say(absl::StrFormat("cue %d has no answer, so no picture is written", number));
      return absl::OkStatus();
    }
    for (const Pattern* pattern : {&result.output, &result.key, &result.value}) {
      if (!Fits(*pattern, shape)) continue;
      if (!to_folder_) return files::WritePng(path_, *pattern, *shape);
      // Only a picture's label is a file name. Any other is the user's text, and no path.
      std::string name = cue.shape && !cue.label.empty() ? cue.label : std::to_string(number);
      std::replace(name.begin(), name.end(), '/', '_');
      if (!absl::EndsWithIgnoreCase(name, ".png")) name += ".png";
      std::error_code shows_in_the_write;
      std::filesystem::create_directories(path_, shows_in_the_write);
      return files::WritePng(path_ / name, *pattern, *shape);
    }
    return Invalid("--png: the answer is not %dx%d; give its --shape", shape->columns, shape->rows);
  }

 private:
  Console& console_;
  const std::filesystem::path path_;
  const bool to_folder_;
};

// Gives cues to the library, keeps each until its answer comes, and writes the two together.
class Query {
 public:
  Query(const Context& context, Purpose purpose)
      : arguments_(context.arguments),
        client_(context.client),
        console_(context.console),
        purpose_(purpose),
        bar_(console_, purpose == Purpose::kRecall ? "recalling" : "completing", "cues") {}

  absl::Status Run() {
    ENGRAM_RETURN_IF_ERROR(Prepare());
    const Sink<Result> take = [this](const Result& result) { return Take(result); };
    const absl::Status status =
        purpose_ == Purpose::kRecall
            ? client_.Recall(
                  arguments_.memory, [this](Pattern& cue) { return Give(cue); }, take,
                  arguments_.query)
            : client_.Complete(
                  arguments_.memory, [this](Cue& cue) { return Give(cue); }, take,
                  arguments_.query);
    answers_.table().WriteTo(console_.out());
    ENGRAM_RETURN_IF_ERROR(ForUser(status, EntryNoun(arguments_)));
    if (answered_ == 0) return Invalid("%s holds no cue", Quoted(*arguments_.file));
    return any_found_ ? absl::OkStatus() : NothingFound();
  }

 private:
  absl::Status Prepare() {
    ENGRAM_ASSIGN_OR_RETURN(const MemoryInfo info, client_.GetMemory(arguments_.memory));
    ENGRAM_RETURN_IF_ERROR(CheckShape(arguments_.shape, info.spec));
    if (arguments_.png) png_.emplace(*arguments_.png, console_);
    if (!arguments_.file) {
      ENGRAM_ASSIGN_OR_RETURN(held_.emplace_back(), TypedCues(arguments_, info.spec));
      ungiven_ = held_.back();
      return absl::OkStatus();
    }
    if (std::error_code absent;
        png_ && std::filesystem::equivalent(*arguments_.file, *arguments_.png, absent)) {
      return Invalid("--png would overwrite the cues; name another place");
    }
    ENGRAM_ASSIGN_OR_RETURN(reader_,
                            OpenFile({arguments_, client_, console_}, info.spec, purpose_));
    if (PatternsPerCue(arguments_) == 1) return absl::OkStatus();
    // One missing row would put all later variants with the wrong cues, so they are counted first.
    ENGRAM_ASSIGN_OR_RETURN(const std::optional<uint64_t> rows, CheckFile(*reader_, console_));
    return CheckVariants(arguments_.query, rows.value_or(0));
  }

  template <typename Entry>
  absl::StatusOr<Supply> Give(Entry& entry) {
    if (ungiven_.empty()) {
      absl::StatusOr<Supply> supply = ReadMore();
      if (!supply.ok() || *supply != Supply::kEntry) return supply;
    }
    if constexpr (std::is_same_v<Entry, Cue>) {
      entry = ungiven_.front().cue;
    } else {
      entry = ungiven_.front().cue.key;
    }
    ungiven_ = ungiven_.subspan(1);
    return Supply::kEntry;
  }

  absl::StatusOr<Supply> ReadMore() {
    if (!reader_) return Supply::kEnd;
    if (idle_) {
      answers_.table().WriteTo(console_.out());
      ENGRAM_RETURN_IF_ERROR(console_.Flush());
    }
    idle_ = !idle_ && WouldWait(*reader_, last_rows_);
    if (idle_) return Supply::kIdle;
    std::vector<LabelledCue> rows;
    if (!spare_.empty()) {
      rows = std::move(spare_.back());
      spare_.pop_back();
    }
    ENGRAM_RETURN_IF_ERROR(reader_->Read(kRowsPerRead, &rows));
    if (rows.empty()) return Supply::kEnd;
    last_rows_ = rows.size();
    rows_read_ += rows.size();
    if (const files::Progress at = reader_->progress(); at.total_bytes && at.bytes != 0) {
      expected_cues_ =
          static_cast<double>(rows_read_) * *at.total_bytes / at.bytes / PatternsPerCue(arguments_);
    }
    ungiven_ = held_.emplace_back(std::move(rows));
    return Supply::kEntry;
  }

  absl::Status Take(const Result& result) {
    any_found_ |= !result.matches.empty();
    // The first variant stands for the cue.
    ENGRAM_RETURN_IF_ERROR(Write(++answered_, held_.front()[oldest_], result));
    oldest_ += PatternsPerCue(arguments_);
    while (!held_.empty() && oldest_ >= held_.front().size()) {
      oldest_ -= held_.front().size();
      spare_.push_back(std::move(held_.front()));
      held_.pop_front();
    }
    bar_.Update(answered_, expected_cues_);
    return console_.FlushIfFull();
  }

  absl::Status Write(uint64_t number, const LabelledCue& cue, const Result& result) {
    constexpr size_t kBytesAlignedTogether = size_t{128} << 10;
    const std::optional<files::Shape>& shape = arguments_.shape ? arguments_.shape : cue.shape;
    if (png_) ENGRAM_RETURN_IF_ERROR(png_->Write(number, cue, result, shape));
    std::string& out = console_.out();
    if (arguments_.json) {
      AppendJsonAnswer(cue, result, out);
    } else if (!reader_ || shape || arguments_.query.explain) {
      if (number > 1) out += '\n';
      AppendAnswerSheet(cue, result, shape, out);
    } else {
      answers_.Add(number, cue, result);
      if (answers_.table().held_bytes() > kBytesAlignedTogether) answers_.table().WriteTo(out);
    }
    return absl::OkStatus();
  }

  const Arguments& arguments_;
  const Client& client_;
  Console& console_;
  const Purpose purpose_;
  std::unique_ptr<files::Reader> reader_;  // null if the cues were typed
  bool idle_ = false;
  size_t last_rows_ = 0;
  uint64_t rows_read_ = 0;
  std::optional<uint64_t> expected_cues_;

  std::deque<std::vector<LabelledCue>> held_;  // as read, until all of a part are answered
  std::vector<std::vector<LabelledCue>> spare_;
  std::span<const LabelledCue> ungiven_;  // the end of held_.back()
  size_t oldest_ = 0;                     // in held_.front(), the next to be answered

  uint64_t answered_ = 0;
  bool any_found_ = false;
  AnswerTable answers_;
  std::optional<PngWriter> png_;
  ProgressBar bar_;
};

}  // namespace

absl::Status Recall(const Context& context) { return Query(context, Purpose::kRecall).Run(); }

absl::Status Complete(const Context& context) { return Query(context, Purpose::kComplete).Run(); }

}  // namespace engram::cli
