#ifndef ENGRAM_TESTS_FUZZ_REQUEST_MAKER_H_
#define ENGRAM_TESTS_FUZZ_REQUEST_MAKER_H_

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "engram/v1/engram.pb.h"
#include "fuzz/support.h"

namespace engram::fuzz {

// Turns choices into a request that suits a memory. The choices give its shape, and seed its bulk.
class RequestMaker {
 public:
  RequestMaker(Choices& in, MemorySpec spec);

  // All but `memory`. A request that has no other field, or is not listed, is left as it is.
  void Fill(v1::CreateMemoryRequest& request);
  void Fill(v1::GetMemoryRequest& request) { request.set_measure(in_.ConsumeBool()); }
  void Fill(v1::StoreRequest& request);
  void Fill(v1::RecallRequest& request);
  void Fill(v1::CompleteRequest& request);
  void Fill(v1::GroupsRequest& request) { FillCriterion(*request.mutable_options()); }
  void Fill(v1::GetItemsRequest& request);
  void Fill(v1::DeleteItemsRequest& request);
  void Fill(v1::ListItemsRequest& request);
  void Fill(v1::ExportItemsRequest& request) { request.set_form(AnyForm()); }
  void Fill(google::protobuf::Message& /*request*/) {}

  // Clears one field, at any depth, or gives it an awkward value that the transport would pass.
  void Spoil(google::protobuf::Message& message);

 private:
  using Patterns = google::protobuf::RepeatedPtrField<v1::Pattern>;

  v1::Form AnyForm() { return static_cast<v1::Form>(Below(in_, 4)); }
  std::string AnyId() { return std::to_string(random_() % (count_ * 4)); }
  Measure AnyMeasure() { return static_cast<Measure>(1 + Below(in_, 4)); }
  // Twelfths are quotients that scores often are.
  double AnyScore() { return Below(in_, 13) / 12.0; }
  Pattern AnyPattern(uint32_t width, bool unknown);
  void FillCues(uint32_t width, Patterns& plain, v1::PackedPatterns& packed);
  void FillCriterion(v1::QueryOptions& options);
  template <typename Request>
  void FillQuery(Request& request);

  Choices& in_;
  MemorySpec spec_;
  size_t count_;  // of items, cues or ids
  std::mt19937_64 random_;
};

}  // namespace engram::fuzz

#endif  // ENGRAM_TESTS_FUZZ_REQUEST_MAKER_H_
