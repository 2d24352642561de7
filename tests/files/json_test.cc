// The ways in which a JSON file holds its rows, and the text of its values.

#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "text.h"

namespace engram::files {
namespace {

TEST_F(Text, AJsonPayloadIsKeptByteForByte) {
  for (const std::string payload :
       {R"({"price":19.90,"n":1e2,"big":123456789012345678901234567890})", "1e999", "-0.0", "false",
        R"([ 1.50, {"a" : "\u00e9\/]"} , [] ])", "{}"}) {
    Gives(absl::StrCat(R"({"payload": )", payload, R"( ,"key":"00ff"})"),
          absl::StrCat("00ff(", payload, ")"));
    Gives(absl::StrCat(R"([{"key":"00ff","payload":)", payload, "}]"),
          absl::StrCat("00ff(", payload, ")"));
  }
}

TEST_F(Text, AJsonIntegerMayHaveAnyLength) {
  spec.key_bits = 128;
  options.notation = Notation::kInt;
  Gives(R"({"id":18446744073709551617,"key":18446744073709551617,"other":1e400})",
        "18446744073709551617=00000000000000010000000000000001");
}

TEST_F(Text, WhatIsNotJsonIsRefusedWhereverItStands) {
  name = "data.jsonl";
  for (const std::string bad : {"tru", "NaN", "01", "1.", "-", "1 2", "[1,]", "[1}", "{\"a\"}",
                                "[[", "{\"a\":{}", R"("\x")", R"("a":"b")", "{}}{", "", "'a'"}) {
    for (const char* member : {"payload", "other"}) {
      Refuses(absl::StrCat("{\"key\":\"00ff\"}\n{\"key\":\"00ff\",\"", member, "\":", bad, "}\n"),
              {"line 2", "JSON object"});
    }
  }
  Refuses(R"({"key":"00ff","payload":)" + std::string(9999, '[') + std::string(9999, ']') + "}",
          {"deep"});
  Refuses("[{\"key\":\"00ff\",\"payload\":\"\xe9\"}]", {"UTF-8", "--encoding"});
}

TEST_F(Text, JsonRowsInAListAMapOrAWrapper) {
  for (const char* file : {"data.json", "data"}) {
    name = file;
    for (const char* bytes : {
             R"([{"id":"a","key":"00ff"},{"id":"b","key":"ab12"}])",
             "\xef\xbb\xbf[\r\n  {\r\n    \"id\": \"a\",\r\n    \"key\": \"00ff\"\r\n  },\r\n"
             "  {\"id\": \"b\", \"k\\u0065y\": [171, 18]}\r\n]\r\n",
             "{\n  \"id\": \"a\",\n  \"key\": \"00ff\"\n}\n{\n  \"id\": \"b\",\n  \"key\": "
             "\"ab12\"\n}",
             R"({"a":"00ff","b":"ab12"})",
             "{\n  \"\\u0061\": \"00ff\",\n  \"b\": [171, 18]\n}\n",
             R"({"a":{"key":"00ff"},"x":{"id":"b","key":"ab12"}})",
             R"({"key":{"a":"00ff","b":"ab12"}})",
             R"({"n":2,"items":[{"id":"a","key":"00ff"},{"id":"b","key":"ab12"}],"next":null})",
         }) {
      Gives(bytes, "a=00ff b=ab12");
    }
    EXPECT_NE(notes.find("\"n\""), std::string::npos) << notes;
    EXPECT_NE(notes.find("\"next\""), std::string::npos) << notes;
    Gives(R"(["00ff", "00ff"])", "0=00ff 1=00ff");
    Gives("[]", "");
  }
  name = "data.json";
  Gives("[[0,255],[171,18]]", "0=00ff 1=ab12");
  options = {.notation = Notation::kBase64, .key_column = "clks"};
  Gives(R"({"version":1,"clks":["AP8=","qxI="]})", "0=00ff 1=ab12");
  options = {.notation = Notation::kInt, .key_column = "hashes"};
  Gives(R"({"hashes":[0,255]})", "0=0000 1=00ff");
  options = {.id_column = "name"};
  Gives(R"({"items":[{"key":"00ff"},{"key":"ab12","name":"b"}]})", "00ff b=ab12");
}

TEST_F(Text, JsonThatCouldBeMisreadIsRefused) {
  name = "data.json";
  Refuses(R"({"id":["a","b"],"key":["00ff","ab12"]})",
          {"\"id\" beside", "an object for each item"});
  Refuses(R"({"key":{"0":"00ff"},"id":{"0":"a"}})", {"\"id\" beside"});
  Refuses(R"({"train":[{"key":"00ff"}],"test":[{"key":"ab12"}]})", {"\"test\" beside"});
  Refuses(R"({"lock":"00ff","key":"ab12","door":"0001"})", {"one item, or a map"});
  Refuses("{\"hash\":\"00ff\"}\n{\"hash\":\"ab12\"}\n", {"line 1", "--key-column"});
  Refuses(R"({"a":"00ff","a":"ab12"})", {"entry 2", "an earlier row has the id"});
  Refuses(R"(["00ff","oops"])", {"entry 2", "oops"});
  Refuses(R"(["00ff",,"ab12"])", {"entry 2", "empty"});
  Refuses(R"(["00ff" "ab12"])", {"entry 1", "expected JSON"});
  Refuses(R"(["00ff"] ["ab12"])", {"goes on"});
  options = {.notation = Notation::kInt};
  Refuses(R"({"hash":43794,"size":255})", {"--key-column", "--format json"});
  options.format = Format::kJson;
  Gives(R"({"hash":43794,"size":255})", "hash=ab12 size=00ff");
  options = {.key_column = "hash"};
  Refuses(R"(["00ff"])", {"no row has the field \"hash\""});
  options = {};
  for (const std::string whole :
       {R"([{"key":"00ff"},{"key":"ab12"}])", R"({"a":"00ff","b":"ab12"})",
        R"({"key":["00ff","ab12"],"n":2})"}) {
    for (size_t size = 1; size < whole.size(); ++size) Refuses(whole.substr(0, size), {});
  }
}

TEST_F(Text, TheLimitIsOnAJsonRowAndNotOnTheFile) {
  const std::string padding(9 << 20, ' ');
  Gives(absl::StrCat(R"({"a":)", padding, R"("00ff","b":)", padding, R"("ab12"})"),
        "a=00ff b=ab12");
  Gives(absl::StrCat(R"({"key":["00ff")", padding, R"(,"ab12")", padding, "]}"), "0=00ff 1=ab12");
  Refuses(absl::StrCat(R"([{"key":)", padding, padding, R"("00ff"}])"), {"entry 1", "16 MiB"});
}

}  // namespace
}  // namespace engram::files
