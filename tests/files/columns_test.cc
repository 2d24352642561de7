// Which row of a table is its header, and which columns hold the key.

#include <gtest/gtest.h>

#include <string>

#include "text.h"

namespace engram::files {
namespace {

TEST_F(Text, PandasLabelsAreAHeader) {
  options = {.notation = Notation::kInt, .id_column = "1", .key_column = "2"};
  for (const char* header : {",0", "\"\",\"0\"", ",0,1", ",0,"}) {
    Gives(header + std::string("\na,255\nb,7\n"), "a=00ff b=0007");
    EXPECT_NE(notes.find("as the header"), std::string::npos) << notes;
  }
  Gives(",255\nb,7\n", "00ff b=0007");
  options = {.id_column = "1"};
  Gives(",0\na,00ff\n", "a=00ff");
  options = {};
  Gives(",0\na,00ff\n", "00ff");
  EXPECT_NE(notes.find("1, which has no name"), std::string::npos) << notes;
  Gives(",0,1\n0,171,18\n", "ab12");
}

TEST_F(Text, LabelsThatCouldBeDataNeedTheHeaderFlag) {
  const auto is_ambiguous = [&](const std::string& bytes, const char* as_header,
                                const char* as_data) {
    Refuses(bytes, {"line 1", "--header no", "--header yes"});
    options.header = true;
    Gives(bytes, as_header);
    options.header = false;
    Gives(bytes, as_data);
  };
  is_ambiguous("0,1\n171,180\n", "abb4", "0001 abb4");
  options = {.notation = Notation::kInt};
  Gives("0\n1\n2\n", "0000 0001 0002");
  Gives("1\n43794\n", "0001 ab12");
  is_ambiguous("0\n5\n43794\n", "0005 ab12", "0000 0005 ab12");
  options = {.notation = Notation::kInt};
  is_ambiguous("0\r\n43794\r\n", "ab12", "0000 ab12");
  options = {.notation = Notation::kInt, .id_column = "1", .key_column = "2"};
  Gives("a,0\na longer id,1\n", "a=0000 a longer id=0001");
  is_ambiguous("file,0\nb,43794\n", "b=ab12", "file=0000 b=ab12");
  options = {.notation = Notation::kInt, .id_column = "1", .key_column = "2"};
  Refuses(",0,note\nb,43794,x\n", {"--header yes"});
  is_ambiguous("0,1\nb,43794\n", "b=ab12", "0=0001 b=ab12");
  options = {};
  Refuses("0\nab12\n", {"line 1", "--header yes"});
}

TEST_F(Text, TheHeaderFlagEndsAllGuessing) {
  options = {.header = true};
  Gives("# a comment\ncafe\n00ff\n", "00ff");
  EXPECT_NE(notes.find("taking \"cafe\" as the header"), std::string::npos) << notes;
  options = {.header = true, .id_column = "1", .key_column = "2"};
  Gives("x,beef\na,00ff\n", "a=00ff");
  Refuses("x,y\nname,oops\na,00ff\n", {"line 2", "oops"});
  options.header = false;
  Refuses("name,hash\na,00ff\n", {"line 1", "hash"});
}

TEST_F(Text, AKeyMayHaveAColumnForEachBit) {
  spec.key_bits = 4;
  for (const char* bytes : {"p0,p1,p2,p3\n1,0,1,1\n", "b0;b1;b2;b3\n1.0;0.0;1.0;1.0\n",
                            "Title\na,b,c,d\nTrue,False,True,True\n", "0,1,2,3\n1,0,1,1\n",
                            "1,2,3,4\n1,-1,1,1\n", ",0,1,2,3\n7,1,0,1,1\n", "1,0,1,1\n"}) {
    Gives(bytes, "1011");
  }
  Gives("p0,p1,id,p2,p3\n1,0,a,1,1\n", "a=1011");
  Refuses("True,False,oops,True\n1,0,1,1\n", {"line 1"});
  Refuses("id,p0,p1,p2,p3\na,1,0,1,1\nb,1,0,1\n", {"line 3", "has 4 columns"});
  Refuses("id,p0,p1,p2,p3\na,1,0,1,1\nb,1,0,255,1\n", {"line 3", "expected 4 bits"});
  Refuses("id,p0,p1,p2\na,1,0,1\n", {"--key-column"});
  Refuses("p3,p2,p1,p0\n1,0,1,1\n", {"line 1", "order", "--header yes"});
  Refuses("id,p1,p10,p2,p3\na,1,0,1,1\n", {"line 1", "order"});
  options = {.header = true};
  Gives("p3,p2,p1,p0\n1,0,1,1\n", "1011");
  options = {.tags_column = "label"};
  Gives("label,p0,p1,p2,p3\n7,1,0,1,1\n2,0,0,0,1\n", "1011#7 0001#2");
  EXPECT_TRUE(notes.ends_with(
      R"(taking the columns from "p0" to "p3" as the key, since no flag chose one)"));
  options = {.id_column = "1"};
  Gives("a,1,0,1,1\nb,0,0,0,1\n", "a=1011 b=0001");
  spec.unknown = Unknown::kMissing;
  Gives("a,1,,1,?\n", "a=1?1?");
  spec.value_bits = 2;
  Gives("a,1,0,1,1,0,1\n", "a=1011>01");
}

TEST_F(Text, AKeyMayHaveAColumnForEachByte) {
  for (const char* bytes : {"0,255\n171,18\n", "0 255\n171 18\n", "[0, 255]\n[171, 18]\n",
                            "high,low\n0,255\n171,18\n", "key\n\"[0, 255]\"\n\"[171, 18]\"\n"}) {
    Gives(bytes, "00ff ab12");
  }
  Gives("id,high,low\na,0,0\nb,171,18\n", "a=0000 b=ab12");
  Refuses("0,255\n171,256\n", {"line 2"});
  Refuses("10,-113\n", {"--notation int8 ", "--notation int8-offset"});
  // These are more likely the bits of a narrower key.
  Refuses("1,0\n1,1\n", {"line 1", "expected 16 bits", "--notation uint8"});
  options.notation = Notation::kUint8;
  Gives("1,0\n1,1\n", "0100 0101");
  options.notation = Notation::kInt8Offset;
  Gives("43,-110\n", "ab12");
  options = {};
  spec.value_bits = 8;
  Gives("171,18,[15]\n", "ab12>00001111");
  Gives("171,18,15\n", "ab12>00001111");
}

TEST_F(Text, TheOnlyColumnLeftIsTheKey) {
  options = {.id_column = "file"};
  Gives("file,phash\na,00ff\n", "a=00ff");
  EXPECT_NE(notes.find("taking the column \"phash\" as the key"), std::string::npos) << notes;
  Refuses("file,phash,dhash,ahash\na,00ff,ab12,0000\n", {"--key-column"});
}

TEST_F(Text, AMaskMakesBitsUnknown) {
  spec.unknown = Unknown::kMissing;
  options = {.known_column = "mask"};
  Gives("id,key,mask\na,b38f,ff00\nb,b38f,ffff\n", "a=10110011???????? b=b38f");
  Gives("key,mask\n?011001110001111,fff0\n", "?01100111000????");
  Refuses("key,mask\nb38f,\n", {"line 2, column 2 (known)", "expected a mask"});
  Refuses("key,mask\nb38f,?111111111111111\n", {"a mask cannot have unknown bits"});
  options = {.known_column = "2"};
  Gives("b38f ff00\n", "10110011????????");
  options = {.notation = Notation::kBase64, .key_column = "code", .known_column = "mask"};
  Gives(R"({"mask": "/wA=", "code": "s48="})", "10110011????????");
  Refuses("{\"mask\":\"/wA=\",\"code\":\"s48=\"}\n{\"code\":\"s48=\"}", {"line 2", "a mask"});
  options = {};
  Gives("key,known\nb38f,ff00\n", "b38f");
}

}  // namespace
}  // namespace engram::files
