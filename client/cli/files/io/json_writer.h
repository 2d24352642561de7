#ifndef ENGRAM_CLI_FILES_IO_JSON_WRITER_H_
#define ENGRAM_CLI_FILES_IO_JSON_WRITER_H_

#include <string>
#include <string_view>

#include "engram/notation.h"
#include "engram/types.h"

namespace engram::files {

bool IsUtf8(std::string_view text);

// Appends `text`, which must be UTF-8, in quotes. No control character is left for a terminal.
void AppendJsonString(std::string_view text, std::string* out);

// Appends `,"payload":"..."` and `,"tags":[...]`, each only if the item has it. A payload that is
// not UTF-8 is written as "payload_base64".
void AppendJsonPayloadAndTags(const Item& item, std::string* out);

// Appends one object and a newline, which Reader reads back as the same item:
// {"id":"a","key":"0110","value":"10","payload":"text","tags":["t"]}
void AppendJsonLine(const Item& item, Notation notation, std::string* out);

}  // namespace engram::files

#endif  // ENGRAM_CLI_FILES_IO_JSON_WRITER_H_
