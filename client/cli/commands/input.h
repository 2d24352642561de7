// Patterns as the user gives them: typed as arguments, or in a file.

#ifndef ENGRAM_CLI_COMMANDS_INPUT_H_
#define ENGRAM_CLI_COMMANDS_INPUT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "commands/commands.h"

namespace engram::cli {

// Bits typed as `1 -1 1` without quotes reach the program as a word each. If that is what the words
// are, joins them into patterns of the given widths in turn; otherwise returns them as they are.
std::vector<std::string> JoinLooseBits(const Arguments& arguments,
                                       std::span<const uint32_t> widths);

// Opens --file. Reading stops at an interrupt.
absl::StatusOr<std::unique_ptr<files::Reader>> OpenFile(const Context& context,
                                                        const MemorySpec& spec,
                                                        files::Purpose purpose);

// Reads a file through, and returns its number of rows. Nothing for a pipe, which can be read only
// once.
absl::StatusOr<std::optional<uint64_t>> CheckFile(files::Reader& reader, Console& console);

// How many rows to take from a Reader at a time.
inline constexpr size_t kRowsPerRead = 1024;

// Whether the next Read would wait for a slow writer, so that the rows so far should be finished
// first. `last_rows` is how many the last Read gave.
bool WouldWait(files::Reader& reader, size_t last_rows);

// An error of the library about one entry of a job, in the user's terms: "cue 3: ...". With no
// `noun`, the entry is the only one and is not named.
absl::Status ForUser(const absl::Status& status, std::string_view noun);

}  // namespace engram::cli

#endif  // ENGRAM_CLI_COMMANDS_INPUT_H_
