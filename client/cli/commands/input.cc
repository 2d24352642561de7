#include "commands/input.h"

#include <algorithm>
#include <thread>

#include "absl/strings/str_join.h"
#include "engram/options.h"
#include "engram/status.h"
#include "files/tagged_reader.h"
#include "output/interrupt.h"
#include "output/progress.h"

namespace engram::cli {

std::vector<std::string> JoinLooseBits(const Arguments& arguments,
                                       std::span<const uint32_t> widths) {
  const std::vector<std::string>& words = arguments.words;
  const Notation notation = arguments.read.notation;
  const auto is_bit = [](const std::string& word) {
    return word == "0" || word == "1" || word == "-1" || word == "+1" || word == "?";
  };
  // Up to four bits wide, a lone digit is a whole pattern in hex.
  const auto is_pattern = [&](const std::string& word) {
    return ParsePattern(word, widths.front(), notation).ok();
  };
  if ((notation != Notation::kAuto && notation != Notation::kBits) ||
      !std::all_of(words.begin(), words.end(), is_bit) ||
      std::all_of(words.begin(), words.end(), is_pattern)) {
    return words;
  }
  std::vector<std::string> patterns;
  for (std::span rest(words); !rest.empty();) {
    const size_t count = std::min<size_t>(widths[patterns.size() % widths.size()], rest.size());
    patterns.push_back(absl::StrJoin(rest.first(count), " "));
    rest = rest.subspan(count);
  }
  return patterns;
}

absl::StatusOr<std::unique_ptr<files::Reader>> OpenFile(const Context& context,
                                                        const MemorySpec& spec,
                                                        files::Purpose purpose) {
  files::ReadOptions options = context.arguments.read;
  options.stop = &InterruptFlag();
  options.note = [&console = context.console](const std::string& note) { console.Say(note); };
  return files::OpenTagged(*context.arguments.file, spec, purpose, options,
                           context.arguments.item.tags);
}

absl::StatusOr<std::optional<uint64_t>> CheckFile(files::Reader& reader, Console& console) {
  if (!reader.rereadable()) return std::nullopt;
  ProgressBar bar(console, "checking", "bytes");
  return reader.Check([&](files::Progress at) { bar.Update(at.bytes, at.total_bytes); });
}

bool WouldWait(files::Reader& reader, size_t last_rows) {
  // A writer that has just sent many rows is likely only waiting for the processor. Giving it a
  // moment keeps the requests large, and one who sends a row at a time never waits.
  constexpr size_t kMany = 16;
  for (int naps = last_rows >= kMany ? 20 : 0; !reader.Ready(); --naps) {
    if (naps == 0) return true;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return false;
}

absl::Status ForUser(const absl::Status& status, std::string_view noun) {
  const JobFailure failure = FailureOf(status);
  if (!failure.position || FindQueryOption(failure.field) != nullptr) return status;
  const absl::Status bare(status.code(), Reason(status));
  return noun.empty() ? bare : At(absl::StrFormat("%s %d", noun, *failure.position + 1), bare);
}

}  // namespace engram::cli
