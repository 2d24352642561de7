// Text and numbers for people to read.

#ifndef ENGRAM_CLI_OUTPUT_TEXT_H_
#define ENGRAM_CLI_OUTPUT_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace engram::cli {

// Appends any bytes in a form that a terminal only shows: control characters, direction overrides
// and what is not UTF-8 become escapes such as \x1b. Returns how many columns it takes. Needs
// LC_CTYPE to be UTF-8.
size_t AppendPrintable(std::string_view text, std::string* out);
std::string Printable(std::string_view text);

// "1,234,567".
std::string Grouped(uint64_t number);
// "1 item", "1,024 items".
std::string Counted(uint64_t number, std::string_view noun);
// "1.5 MiB".
std::string ByteSize(uint64_t bytes);
// "99.8%". Only all is "100%", and only none is "0%".
std::string Share(uint64_t part, uint64_t whole);

// A whole number as it is, and any other to three decimals.
std::string Rounded(double number);

}  // namespace engram::cli

#endif  // ENGRAM_CLI_OUTPUT_TEXT_H_
