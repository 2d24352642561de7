#include "engram/wire.h"

#include <gtest/gtest.h>

#include "engram/options.h"

namespace engram {
namespace {

TEST(Wire, EveryQueryOptionHasARowAndSurvivesTheWire) {
  const QueryOptions options{3, 0,    {"a", "b"},     Tie::kKeep, 0.0, true, true, Update::kSync,
                             7, true, Measure::kDice, 0.0,        0,   2};
  v1::QueryOptions message;
  wire::Write(options, &message);
  std::vector<const google::protobuf::FieldDescriptor*> written;
  v1::QueryOptions::GetReflection()->ListFields(message, &written);
  EXPECT_EQ(written.size(), v1::QueryOptions::descriptor()->field_count());

  const QueryOptions read = wire::Read(message).value();
  for (const QueryOption& option : kQueryOptions) {
    std::visit([&](auto member) { EXPECT_TRUE(read.*member == options.*member) << option.name; },
               option.member);
  }
}

TEST(Wire, AnEnumValueOfANewerVersionIsReadButNotAccepted) {
  for (const int number : {9, 257}) {
    v1::Memory memory;
    memory.mutable_spec()->set_model(static_cast<v1::Model>(number));
    EXPECT_EQ(Name(wire::Read(memory).spec.model), "unspecified");
    EXPECT_EQ(wire::CheckKnown(memory).message(),
              "model: " + std::to_string(number) + " is not a known value");
  }
}

}  // namespace
}  // namespace engram
