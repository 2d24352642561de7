// chemfp's FPS format: header lines that start with #, and then a fingerprint a line, as its bytes
// in hex, a tab and an id. The first bit is the lowest of the first byte.

#include <algorithm>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "engram/digits.h"
#include "engram/status.h"
#include "files/sources/source.h"

namespace engram::files {
namespace {

class FpsSource final : public Source {
 public:
  FpsSource(Input* input, ReadContext* context)
      : input_(*input),
        context_(*context),
        width_(context->spec.key_bits),
        words_(WordsFor(width_)) {}

  absl::Status Next(Item* item) override {
    std::string_view line;
    do {
      ENGRAM_RETURN_IF_ERROR(input_.ReadLine(&line));
      line = Trim(line);
      if (line.starts_with('#')) ENGRAM_RETURN_IF_ERROR(CheckHeader(line));
    } while (line.empty() || line.starts_with('#'));
    const size_t tab = line.find('\t');
    if (tab == std::string_view::npos) {
      return Placed(kId,
                    Invalid("expected hex digits, a tab and an id, but found %s", Quoted(line)));
    }
    const size_t end = std::min(line.find('\t', tab + 1), line.size());
    if (end < line.size() && context_.purpose == Purpose::kStore && !std::exchange(noted_, true)) {
      context_.Note(absl::StrFormat("%s: leaving out the fields after the id", input_.name()));
    }
    item->id = Trim(line.substr(tab + 1, end - tab - 1));
    item->value = Pattern();
    item->payload.clear();
    item->tags.clear();
    return Placed(kKey, ParseKey(Trim(line.substr(0, tab)), &item->key));
  }

  uint64_t position() const override { return input_.line_number(); }

  std::string Place(uint64_t line, Field /*field*/) const override {
    return absl::StrFormat("%s, line %d", input_.name(), line);
  }

  // An answer in hex would look like the file's, and have the other bit order.
  std::optional<Notation> notation() const override { return Notation::kBits; }

 private:
  absl::Status CheckHeader(std::string_view line) const {
    const size_t equals = std::min(line.find('='), line.size() - 1);
    uint32_t bits = 0;
    if (Trim(line.substr(0, equals)) != "#num_bits" ||
        (absl::SimpleAtoi(std::string(line.substr(equals + 1)), &bits) && bits == width_)) {
      return absl::OkStatus();
    }
    return Placed(kKey, Invalid("has %s, but the memory's keys have %d bits (create a memory whose "
                                "--key-bits is the file's)",
                                Quoted(line), width_));
  }

  absl::Status ParseKey(std::string_view hex, Pattern* key) {
    const size_t bytes = BytesFor(width_);
    if (hex.size() != 2 * bytes || !digits::ReadHex(hex, words_.data())) {
      return Invalid("expected %d hex digits for %d bits, but found %s", 2 * bytes, width_,
                     Quoted(hex));
    }
    for (uint64_t& word : words_) word = digits::ReverseBitsInBytes(word);
    if ((words_.back() & ~WordMask(width_, words_.size() - 1)) != 0) {
      return Invalid("%s has a bit set past bit %d", Quoted(hex), width_);
    }
    *key = Pattern::FromWords(width_, words_.data());
    return absl::OkStatus();
  }

  Input& input_;
  const ReadContext& context_;
  const uint32_t width_;
  std::vector<uint64_t> words_;
  bool noted_ = false;
};

}  // namespace

std::unique_ptr<Source> NewFpsSource(Input* input, ReadContext* context) {
  return std::make_unique<FpsSource>(input, context);
}

}  // namespace engram::files
