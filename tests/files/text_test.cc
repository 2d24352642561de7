// The text formats. Arrays and pictures are tested end to end, where NumPy and Pillow write them.

#include "text.h"

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "engram/json.h"
#include "engram/limits.h"
#include "engram/status.h"
#include "files/reader.h"

namespace engram::files {
namespace {

TEST_F(Text, LinesHoweverTheyWereSaved) {
  for (const char* bytes :
       {"00ff\nab12\n", "00ff\nab12", "\357\273\27700FF\r\nAB12\r\n", "00ff\rab12\r",
        "\n  00ff \t\n \n,,\nab12\xc2\xa0\n\n", "\"00ff\"\n\"ab12\"\n", "00ff,\nab12;\n",
        "Feb 2024\nkey\n00ff\nab12\n", "# 5\" disks, \"old\n00ff\n# more\nab12\n",
        "Key\n00ff\nab12\n", "0xff\n1010101100010010\n",
        "My key list\nExported 2024-01-05\n\nkey\n00ff\nab12\n"}) {
    Gives(bytes, "00ff ab12");
  }
  Gives("", "");
  Gives("key\n", "");
}

TEST_F(Text, KeysAndValuesWithAnySeparators) {
  spec = {.key_bits = 3, .value_bits = 2};
  for (const char* bytes : {"101 01",
                            "101   01",
                            "101\t01",
                            "101,01",
                            "101; 01",
                            "101 , 01,",
                            "\"101\",\"01\"",
                            "5 1",
                            "1 -1 1 -1 1",
                            "1,0,1,0,1",
                            "1,0,1 0,1",
                            "1 0 1\t0 1",
                            "1 0 1, 0 1",
                            "\"1,0,1\",\"0,1\"",
                            "[1, 0, 1] [0, 1]",
                            "[1 0 1],[0 1]",
                            "1.0 0.0 1.0 0.0 1.0",
                            "101 0 1",
                            "key value\n101 01",
                            "value,key\n\"0,1\",1 0 1"}) {
    Gives(bytes, "101>01");
  }
  Refuses("101 01\n110\n", {"line 2, column 2 (value)", "expected a value of 2 bits"});
  Refuses("101 01 11", {"line 1, column 2"});
  Refuses("1,0 1,0,1", {"line 1, column 1"});
  Refuses("101 0?", {"unknown bits"});
  purpose = Purpose::kComplete;
  Gives("1?1\n1 0 1\n,01\n??? 0?\n", "1?1 101 >01 ??\?>0?");
  Gives("value\n01\n", ">01");
  spec.key_bits = 2;
  Gives("1 0\n10 01\n1,0 0,1\n", "10 10>01 10>01");
}

TEST_F(Text, TablesHoweverTheyWereSaved) {
  for (const char* file : {"data.csv", "DATA.TSV", "data"}) {
    name = file;
    for (const char* bytes : {
             "id,key,payload,tags\na,00ff,\"x, \"\"y\"\"\",t;u\nb,ab12\n",
             "\xef\xbb\xbf\"ID\";\"Key\";\"Payload\";\"Tags\"\r\n\"a\";\"00FF\";\"x, "
             "\"\"y\"\"\";\"u, t\"\r\n;;;\r\n\"b\";\"AB12\";\"\";\"\"\r\n",
             "tags\tpayload\tkey\tid\nt|u|t\tx, \"y\"\t00ff\ta\n\t\tab12\tb\n",
             "Report 2024,,\nRows,2\n\n id , key , payload , tags ,\n a , 00ff , \"x, \"\"y\"\"\" "
             ", \"['t', 'u']\" ,\nb,ab12,,,\n",
             "sep=|\n#|id|key|payload|tags\n1|a|00ff|x, \"y\"|t,u\n2|b|ab12||\n",
         }) {
      Gives(bytes, "a=00ff(x, \"y\")#t#u b=ab12");
    }
  }
  Gives("key,payload\n00ff,\" two\r\n\nlines \"\nab12,5\" disk\n",
        "00ff( two\r\n\nlines ) ab12(5\" disk)");
  Gives("id,key\n#1,00ff\nkey,ab12\n", "#1=00ff key=ab12");
  Gives("key,paylod\n00ff,x\n", "00ff");
  EXPECT_TRUE(notes.ends_with("leaving out the columns \"paylod\"")) << notes;
}

TEST_F(Text, ColumnsByNameOrNumber) {
  options = {.id_column = "File Name", .key_column = "hash"};
  Gives("Hashes\nHASH,file name,id,tags\n00ff,a,7,t\n", "a=00ff#t");
  Refuses("hash,name\n00ff,a\n", {"line 1", "no column \"File Name\"", "--id-column"});
  Refuses("00ff,a\n", {"line 1", "column named \"hash\""});
  options = {.id_column = "1", .key_column = "2"};
  for (const char* bytes : {"a,00ff\nb,ab12", "a  00ff\nb ab12", "a\t00ff\tx,y,z,w\nb\tab12\t",
                            "# list\na;00ff\nb;ab12"}) {
    Gives(bytes, "a=00ff b=ab12");
    EXPECT_EQ(notes.empty(), bytes[0] != '#') << notes;
  }
  Gives("Hashes of today\nname,sha256\na,00ff\n", "a=00ff");
  EXPECT_TRUE(notes.ends_with("line 2: taking \"name,sha256\" as the header")) << notes;
  options = {.id_column = "1"};
  Gives("a,00ff\n", "a=00ff");
  options = {.key_column = "1", .payload_column = "2"};
  Gives("00ff,\"a\nb\"\n", "00ff(a\nb)");
  Gives("Hashes\nhash,note\n00ff,a\n", "00ff(a)");
  options = {.key_column = "0"};
  Refuses("00ff", {"counts from 1"});
}

TEST_F(Text, TextThatHoldsTheDelimiterIsNeverCut) {
  options = {.id_column = "2", .key_column = "1"};
  Gives("00ff  my  cat.jpg \nab12  dog.jpg\n", "my  cat.jpg=00ff dog.jpg=ab12");
  Gives("00ff a\nab12 my \"big\" cat, 2.jpg\n0001 \"b c\"\n0002\n",
        "a=00ff my \"big\" cat, 2.jpg=ab12 b c=0001 0002");
  Gives("00ff \"my cat\" 7\nab12 dog 8\n", "my cat=00ff dog=ab12");
  Refuses("00ff dog 8\nab12 \"my cat\" 7\n", {"line 2", "expected 2 columns"});
  Refuses("00ff a \"b\nab12 c\" d\n", {"line 1", "cannot tell"});
  Refuses("00ff,my,cat\nab12,dog\n", {"line 2", "the first row has 3"});
  Refuses("00ff,dog\nab12,my,cat\n", {"line 2", "expected 2 columns"});
  options.payload_column = "3";
  Gives("00ff a b\nab12 \"c d\" e f\n0001 g \"h i\"\n", "a=00ff(b) c d=ab12(e f) g=0001(h i)");
  Refuses("00ff my cat.jpg asleep\n", {"line 1, column 3", "cannot tell"});
  options = {.id_column = "1", .key_column = "2", .payload_column = "3"};
  Gives("a 00ff two words\n", "a=00ff(two words)");
  options.payload_column = "";
  Refuses("roast beef 00ff\nb ab12\n", {"line 2", "the first row has 3"});
  options = {.key_column = "1"};
  Gives("00ff a\nab12 my cat.jpg\n", "00ff ab12");
}

TEST_F(Text, ErrorMarksAreNoComments) {
  for (const std::string mark :
       {"########", "#NV", "#N/A", "#VALUE!", "#DIV/0!", "#NAME?", "#ЗНАЧ!"}) {
    for (const std::string& bytes :
         {mark + "\nab12\n", "ab12\n " + mark + "\n", "id,key\na," + mark}) {
      Refuses(bytes, {"error mark"});
      EXPECT_NE(Items(bytes).status().message().find(mark), std::string::npos);
    }
  }
  Gives("00ff\n#00fe\n### Part 2\n#Look!\n#\nab12\n", "00ff ab12");
  EXPECT_TRUE(notes.ends_with("skipped 4 comment lines, starting at line 2")) << notes;
}

TEST_F(Text, ARowWithTheColumnsIsNoComment) {
  name = "data.csv";
  Refuses("00ff\n#1,zz\n", {"line 2", "#1,zz"});
  options = {.id_column = "1", .key_column = "2"};
  Refuses("#1,zz\n#2,00ff\n", {"line 1", "#1,zz"});
  Refuses("# 1,zz\nb,00ff\n", {"line 1", "# 1,zz"});
  Refuses("#1,00ff\n#2,zz\n", {"line 2", "zz"});
  Gives("# name,hash\n#1,00ff\n", "#1=00ff");
  options = {};
  spec.value_bits = 2;
  Refuses("00ff,01\n#1,zz\n", {"line 2", "#1,zz"});
  Gives("00ff,01\n# so far, so good\n", "00ff>01");
}

TEST_F(Text, AChosenJsonFieldIsInSomeRow) {
  const std::string rows = "{\"key\":\"00ff\"}\n{\"key\":\"ab12\",\"Name\":\"b\"}\n";
  options = {.id_column = "name"};
  Gives(rows, "00ff b=ab12");
  Refuses("\n{\"key\":\"0\"}\n" + rows, {"line 2"});
  options = {.id_column = "nme"};
  Refuses(rows, {"no row has the field \"nme\"", "--id-column"});
  options = {.value_column = "vall"};
  spec.value_bits = 2;
  purpose = Purpose::kComplete;
  Refuses(rows, {"\"vall\"", "--value-column"});
}

TEST(Quoted, KeepsPrintableUtf8AndEscapesTheRest) {
  EXPECT_EQ(Quoted("é猫😀 \"a\"\n"), R"("é猫😀 \"a\"\n")");
  for (const char* hidden :
       {"\x1b", "\x7f", "\xc2\x9b", "\xd8\x9c", "\xe2\x80\x8f", "\xe2\x80\xa8", "\xc3", "\x80",
        "\xc0\xaf", "\xe0\x83\xa9", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    std::string escaped;
    for (const char c : std::string_view(hidden)) {
      escaped += absl::StrFormat("\\x%02x", static_cast<uint8_t>(c));
    }
    EXPECT_EQ(Quoted(std::string(hidden) + "é"), "\"" + escaped + "é\"");
  }
  EXPECT_EQ(Quoted(std::string{'\xe2', '\x80', '\xae'}), R"("\xe2\x80\xae")");
  const std::string most(70, 'x');
  EXPECT_EQ(Quoted(most + "é"), "\"" + most + "é\"");
  EXPECT_EQ(Quoted(most + "猫"), "\"" + most + "...\"");
}

TEST_F(Text, ABadFirstRowIsNoTitleOrHeader) {
  for (const std::string bad : {"00f", "00fg", "oops", "1.23E+18", "#N/A", "#VALUE!"}) {
    Refuses(bad + "\nab12\n", {"data.txt, line 1, column 1", bad});
    Refuses("key\n" + bad + "\nab12\n", {"line 2, column 1", bad});
  }
  options = {.id_column = "1", .key_column = "2"};
  for (const std::string bad : {"00f", "00fg", "ff0", "1.23E+18", "N/A", "", "fg00ff00ff"}) {
    Refuses("x," + bad + "\ny,ab12\n", {"line 1, column 2", bad});
  }
  Refuses("name,hash\nx,oops\ny,ab12\n", {"line 2, column 2", "oops"});
}

TEST_F(Text, RefusalsNameThePlaceAndTheRemedy) {
  Refuses("00ff\r\n\r\n1234567\r\n", {"line 3, column 1 (key)", "--notation int"});
  Refuses("Title\nname,hash\nx,00ff\n", {"line 2", "--key-column"});
  Refuses("00ff,x,y\n", {"line 1", "--key-column 1"});
  Refuses("x,00ff\n", {"line 1", "--key-column 2"});
  Refuses("00ff cat.jpg\n", {"line 1, column 2", "--id-column"});
  Refuses("key,value\n00ff,01\n", {"line 2, column 2", "no value bits"});
  Refuses("id,key\na,\n", {"line 2, column 2", "expected a key"});
  Refuses("key,payload\n00ff,a,b\n", {"line 2, column 3", "in quotes"});
  Refuses("key,payload\n00ff,\"a\nb\"\nab12,\"c\n", {"line 4", "not closed"});
  Refuses("key,payload\n00ff,\"a\"b\n", {"line 2, column 2", "quote"});
  Refuses("key,Key\n00ff,00ff\n", {"two columns"});
  Refuses(std::string("0\0"
                      "0\0f\0f\0\n\0",
                      10),
          {"not UTF-8", "--encoding"});
  Refuses(std::string(17 << 20, '0'), {"line 1", "longer than 16 MiB"});
}

TEST_F(Text, RefusesWhatTheServerWould) {
  Refuses("00ff\n????????00000000\n", {"line 2", "--unknown wildcard"});
  Refuses("id,key\n\xe9,00ff\n", {"line 2", "UTF-8", "--encoding"});
  Refuses("tags,key\n\xe9,00ff\n", {"line 2", "UTF-8", "--encoding"});
  const std::string longest(kMaxIdBytes, 'x');
  Gives("id,key\n" + longest + ",00ff\n", longest + "=00ff");
  Refuses("id,key\n" + longest + "x,00ff\n", {"has 256 bytes", "an id has 1 to 255"});
  Refuses("tags,key\n" + longest + "x,00ff\n", {"has 256 bytes", "a tag has 1 to 255"});
  Refuses("key,payload\n00ff," + std::string(kMaxPayloadBytes + 1, 'x'), {"limit is 1048576"});
  std::string tags;
  for (size_t i = 0; i <= kMaxTags; ++i) tags += std::to_string(i) + ";";
  Refuses("key,tags\n00ff," + tags, {"(tags): there are 65, and the limit is 64"});
  spec.unknown = Unknown::kWildcard;
  Gives("????????00000000\n", "????????00000000");
}

TEST_F(Text, OneIdMayRepeatOnlyWithTheSameContent) {
  std::string rows = "id,key,payload,tags\n";
  for (int i = 0; i < 5000; ++i) rows += std::to_string(i) + ",00ff,p,t;u\n";
  EXPECT_EQ(Items(rows + "7,0x00FF,p,u;t;u\n").value().size(), 5001);
  for (const char* row : {"7,00fe,p,t;u", "7,00ff,q,t;u", "7,00ff,p,t", "7,00ff,,p;t;u"}) {
    Refuses(rows + row, {"line 5002, column 1 (id)", "\"7\""});
  }
}

TEST_F(Text, MangledColumnsAreRefused) {
  spec.key_bits = 8;
  Refuses("10110001\n10\n", {"line 2", "leading zeros"});
  Refuses("10\n10110001\n", {"line 1", "leading zeros"});
  Gives("10\nb1\n", "10 b1");
  spec.key_bits = 3;
  Refuses("1 -1 1\n1 0 1\n", {"line 2", "unknown bit as ?"});
  spec.key_bits = 64;
  options.notation = Notation::kInt;
  Refuses("5\n1234567890123450000\n-8765432109876540000\n", {"line 2", "spreadsheet"});
  Gives("1000000000000000000\n-1\n", "0de0b6b3a7640000 ffffffffffffffff");
  std::string exact = "1234567890123450000\n";
  for (int i = 1; i < 10; ++i) exact += "123456789012345678" + std::to_string(i) + "\n";
  EXPECT_TRUE(Items(exact).ok());
}

TEST_F(Text, BitsAfter0bAreNotMixedUpWithHex) {
  Gives("0b11111111\n0b1010101100010010\n0b0\n", "00ff ab12 0000");
  Gives("0b10\nab12\n", "0b10 ab12");
  Refuses("0b11111111\n0b10\n", {"line 2", "--notation bits"});
  Refuses("0b10\n0b11111111\n", {"line 1", "--notation bits"});
  options.notation = Notation::kBits;
  Gives("0b11111111\n0b10\n", "00ff 0002");
}

TEST_F(Text, FpsHasTheLowestBitOfEachByteFirst) {
  Gives("#FPS1\n#num_bits=16\n#type=any\n0300\tmol a\r\n80fE\tb\t7.5\n", "mol a=c000 b=017f");
  EXPECT_TRUE(notes.ends_with("leaving out the fields after the id")) << notes;
  Refuses("#FPS1\n#num_bits=15\n0300\ta\n", {"line 2", "#num_bits=15", "16 bits"});
  Refuses("#FPS1\n0300\ta\n#FPS1\n#num_bits=8\n", {"line 4", "#num_bits=8"});
  Refuses("#FPS1\n030000\ta\n", {"line 2", "4 hex digits"});
  Refuses("#FPS1\n0300\n", {"line 2", "a tab and an id"});
  name = "no-header.fps";
  Gives("0300\ta\n", "a=c000");

  spec.key_bits = 166;
  const std::string zeros(38, '0');
  Pattern expected(166);
  for (const uint32_t bit : {0, 160, 165}) expected.Set(bit, Bit::kOne);
  EXPECT_EQ(Items("#num_bits=166\n01" + zeros + "21\ta\n").value()[0].key, expected);
  Refuses("01" + zeros + "40\ta\n", {"past bit 166"});
}

TEST_F(Text, FpsIsReadAsATableOnlyWhenTheUserSaysSo) {
  const std::string file = "#FPS1\n#num_bits=16\n0300\ta\n";
  for (const char* file_name : {"data.fps", "data.tsv", "data"}) {
    name = file_name;
    options = {.key_column = "1"};
    Refuses(file, {"--key-column", "--format lines", "upgrade step"});
    options = {.id_column = "2"};
    Refuses(file, {"--id-column", "--format lines", "upgrade step"});
    options.format = Format::kLines;
    Gives(file, "a=0300");
  }
}

TEST_F(Text, JsonLines) {
  Gives(
      "\xef\xbb\xbf{\"ID\":7,\"key\":\"00ff\",\"tags\":\"t\",\"payload\":{\"a\": 1}}\r\n\n"
      "{\"key\":\"ab12\",\"value\":null,\"other\":1,\"payload_base64\":\"/"
      "w==\",\"tags\":[\"b\",1]}",
      "7=00ff({\"a\": 1})#t ab12(\xff)#1#b");
  Refuses("{\"key\":\"00ff\"}\n{\"key\":\"00ff\",}", {"line 2", "JSON object"});
  Refuses("{\"key\":\"00ff\"}\n{\"hash\":\"00ff\"}", {"line 2, field \"key\"", "--key-column"});
  Refuses("{\"key\":1234}", {"--notation int"});
  Refuses("{\"key\":\"00ff\",\"KEY\":\"ab12\"}", {"twice"});
  Refuses("{\"key\":\"00ff\",\"tags\":[\"\"]}", {"has 0 bytes, but a tag has 1 to 255"});
  options = {.notation = Notation::kInt, .key_column = "hash"};
  spec.key_bits = 64;
  Gives("{\"hash\":18446744073709551615}\n{\"hash\":-2}", "ffffffffffffffff fffffffffffffffe");
  Refuses("{\"hash\":1.2e18}", {"all its digits"});
  spec = {.key_bits = 3, .unknown = Unknown::kMissing};
  Gives("{\"hash\":[1,null,-1]}\n{\"hash\":[-1.0,1.0,1.0]}", "1?0 011");
  Gives("{\"hash\":[true,false,true]}", "101");
  Refuses("{\"hash\":[1,0,1]}\n{\"hash\":[1,2,1]}", {"line 2", "expected 3 bits"});
}

TEST_F(Text, ExportReadsBackExactly) {
  spec = {.key_bits = 70, .value_bits = 6, .unknown = Unknown::kWildcard};
  std::mt19937 random(1);
  const std::vector<std::string> pieces = {"a",        " ",    "\"",   "\\",   "\n",
                                           "\r",       {'\0'}, "\x1b", "\x7f", "\xc2\x9b",
                                           "\xc2\xa0", "é",    "😀",    ","};
  const auto text = [&] {
    std::string joined;
    for (size_t n = 1 + random() % 5; n > 0; --n) joined += pieces[random() % pieces.size()];
    return joined;
  };
  std::vector<Item> items;
  std::string lines;
  for (int i = 0; i < 500; ++i) {
    Item& item =
        items.emplace_back(Item{text() + std::to_string(i) + text(), Pattern(70), Pattern(6)});
    for (int n = 0; n < 9; ++n)
      item.key.Set(random() % 70, static_cast<Bit>(random() % (2 + i % 2)));
    item.value.Set(random() % 6, Bit::kOne);
    if (i % 3 == 0) item.payload = text();
    for (int n = 0; n < i % 5 - 2; ++n) item.payload += static_cast<char>(random());
    if (i % 4 == 0) item.tags = {"1" + text(), "2" + text()};
    AppendJsonLine(item, i % 7 < 3 ? Notation::kHex : Notation::kBits, &lines);
  }
  EXPECT_EQ(Items(lines).value(), items);
  for (const char* control : {"\x1b", "\x7f", "\xc2\x9b"})
    EXPECT_EQ(lines.find(control), std::string::npos);
}

}  // namespace
}  // namespace engram::files
