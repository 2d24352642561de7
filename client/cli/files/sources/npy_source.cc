// NumPy's .npy format: a header that is a Python dict, and then the array's bytes.

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "engram/status.h"
#include "files/sources/source.h"

namespace engram::files {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kMaxHeaderBytes = 65536;
// An array in Fortran order has no whole row until its last column, so it is held in RAM.
constexpr uint64_t kMaxFortranBytes = uint64_t{1} << 30;

struct Array {
  char kind = 0;  // 'b', 'i', 'u' or 'f'
  size_t item_bytes = 0;
  bool big_endian = false;
  bool fortran_order = false;  // the first axis varies fastest
  std::vector<uint64_t> shape;
  uint64_t elements = 1;

  bool integer() const { return kind == 'i' || kind == 'u'; }
  bool is(char of_kind, size_t bytes) const { return kind == of_kind && item_bytes == bytes; }
};

// What follows `'name':` in the header.
std::string_view Entry(std::string_view header, std::string_view name) {
  const size_t colon = header.find(':', header.find(name));
  return colon == kNowhere ? "" : Trim(header.substr(colon + 1));
}

absl::StatusOr<Array> ParseHeader(std::string_view header) {
  const std::string_view type = Entry(header, "'descr'").substr(0, 5);  // such as '<i8'
  const std::string_view shape = Entry(header, "'shape'");
  if (type.size() < 5 || !shape.starts_with('(')) return Invalid("has a damaged NumPy header");
  Array array{.kind = type[2],
              .item_bytes = static_cast<size_t>(type[3] - '0'),
              .big_endian = type[1] == '>'};
  const bool known_kind =
      array.integer() || (array.kind == 'f' && array.item_bytes > 1) || array.kind == 'b';
  if (type[0] != '\'' || type[4] != '\'' || !known_kind || !std::has_single_bit(array.item_bytes) ||
      array.item_bytes > 8) {
    return Invalid("expected an array of bools, integers or floats, but its dtype starts %s",
                   Quoted(type));
  }
  const std::string sizes(shape.substr(1, shape.find(')') - 1));
  for (const absl::string_view text : absl::StrSplit(sizes, ',', absl::SkipWhitespace())) {
    uint64_t size = 0;
    if (!absl::SimpleAtoi(text, &size) ||
        __builtin_mul_overflow(array.elements, size, &array.elements)) {
      return Invalid("has a damaged NumPy header");
    }
    array.shape.push_back(size);
  }
  const auto axes =
      std::count_if(array.shape.begin(), array.shape.end(), [](uint64_t size) { return size > 1; });
  array.fortran_order =
      Entry(header, "'fortran_order'").starts_with("True") && axes > 1 && array.elements > 0;
  if (array.fortran_order && array.elements > kMaxFortranBytes / array.item_bytes) {
    return Invalid("is in Fortran order and over %d GiB; save numpy.ascontiguousarray(a)",
                   kMaxFortranBytes >> 30);
  }
  return array;
}

// Where an array in Fortran order keeps each of the first `count` elements of C order, in bytes.
std::vector<size_t> FortranOffsets(const Array& array, size_t count) {
  std::vector<size_t> offsets = {0};
  size_t stride = array.elements * array.item_bytes;
  for (size_t axis = array.shape.size(); offsets.size() < count;) {
    stride /= array.shape[--axis];
    const size_t inner = offsets.size();
    for (size_t i = inner; i < inner * array.shape[axis]; ++i) {
      offsets.push_back(offsets[i - inner] + stride);
    }
  }
  return offsets;
}

template <typename T>
T Swapped(T x) {
  return static_cast<T>(__builtin_bswap64(x) >> (64 - 8 * sizeof(T)));
}

// Writes a character per element: '0', '1', '-' for -1, '?' for NaN, and 'x' for anything else.
template <typename T>
void Classify(const Array& array, const char* data, size_t count, char* out) {
  constexpr T kAll = static_cast<T>(~T{0});
  constexpr int kFractionBits = sizeof(T) == 8 ? 52 : sizeof(T) == 4 ? 23 : sizeof(T) == 2 ? 10 : 0;
  constexpr T kInfinity = kAll >> 1 >> kFractionBits << kFractionBits;
  const bool real = array.kind == 'f';
  const T one = real ? kInfinity >> 1 & kInfinity : 1;
  const T minus_one = real ? one | ~(kAll >> 1) : array.kind == 'i' ? kAll : one;
  const T magnitude = real ? kAll >> 1 : kAll;
  const T greatest = real ? kInfinity : kAll;
  const bool big_endian = array.big_endian;
  for (size_t i = 0; i < count; ++i) {
    T x = 0;
    std::memcpy(&x, data + i * sizeof(T), sizeof(T));
    if (sizeof(T) > 1 && big_endian) x = Swapped(x);
    const T size = x & magnitude;
    // Arithmetic, since a branch on random bits is mispredicted half of the time.
    out[i] = static_cast<char>('x' + (size == 0) * ('0' - 'x') + (x == one) * ('1' - 'x') +
                               ((x == minus_one) & (x != one)) * ('-' - 'x') +
                               (size > greatest) * ('?' - 'x'));
  }
}

class NpySource final : public Source {
 public:
  NpySource(Input* input, ReadContext* context) : input_(*input), context_(*context) {}

  absl::Status Next(Item* item) override {
    if (row_elements_ == 0) ENGRAM_RETURN_IF_ERROR(Begin());
    const size_t row_bytes = row_elements_ * array_.item_bytes;
    const bool done = row_ * row_elements_ == array_.elements;
    std::string_view bytes;
    if (done) {
      ENGRAM_RETURN_IF_ERROR(input_.Peek(held_bytes_ + 1, &bytes));
      if (bytes.size() > held_bytes_) {
        return Invalid("%s: goes on after its array; save one array in a file", input_.name());
      }
      return End();
    }
    ENGRAM_RETURN_IF_ERROR(input_.Peek(std::max(row_bytes, held_bytes_), &bytes));
    if (bytes.size() < std::max(row_bytes, held_bytes_)) {
      return Invalid("%s: is cut short, after %d of %d rows", input_.name(), row_,
                     array_.elements / row_elements_);
    }
    if (array_.fortran_order) {
      bytes = GatherRow(bytes.data());
    } else {
      input_.Skip(row_bytes);
    }
    ++row_;
    item->id.clear();
    item->payload.clear();
    item->tags.clear();
    const uint32_t key_bits = context_.spec.key_bits;
    const size_t key_bytes = Elements(layout_, key_bits) * array_.item_bytes;
    ENGRAM_RETURN_IF_ERROR(
        Placed(kKey, Decode(bytes.data(), key_bits, &context_.keys, &item->key)));
    if (key_bytes < row_bytes) {
      return Placed(kValue, Decode(bytes.data() + key_bytes, context_.spec.value_bits,
                                   &context_.values, &item->value));
    }
    if (!item->value.empty()) item->value = Pattern();
    return absl::OkStatus();
  }

  uint64_t position() const override { return row_; }

  std::string Place(uint64_t row, Field field) const override {
    return absl::StrFormat("%s, row %d (%s)", input_.name(), row, kFieldNames[field]);
  }

  std::optional<Notation> notation() const override {
    if (layout_ != Layout::kNumbers) {
      return layout_ == Layout::kBits ? Notation::kBits : Notation::kHex;
    }
    return array_.kind == 'i' ? Notation::kSignedInt : Notation::kInt;
  }

  std::optional<Shape> shape() const override { return shape_; }

 private:
  enum class Layout : uint8_t { kBits, kPacked, kNumbers };
  using Digits = std::array<char, 20>;

  static size_t Elements(Layout layout, uint32_t width) {
    if (layout == Layout::kNumbers) return width == 0 ? 0 : 1;
    return layout == Layout::kPacked ? BytesFor(width) : width;
  }

  // Consumes nothing until it has all that it needs, so that it can be called again.
  absl::Status Begin() {
    constexpr size_t kLongestStart = 12;  // magic, version and the header's length
    std::string_view bytes;
    ENGRAM_RETURN_IF_ERROR(input_.Peek(kLongestStart, &bytes));
    if (bytes.size() < kLongestStart || !bytes.starts_with("\x93NUMPY")) {
      return Invalid("%s: is not a NumPy array; write it with numpy.save", input_.name());
    }
    const size_t start = bytes[6] == 1 ? 10 : 12;
    uint32_t length = 0;
    std::memcpy(&length, bytes.data() + 8, start - 8);
    if (length <= kMaxHeaderBytes) ENGRAM_RETURN_IF_ERROR(input_.Peek(start + length, &bytes));
    if (length > kMaxHeaderBytes || bytes.size() < start + length) {
      return Invalid("%s: has a damaged NumPy header", input_.name());
    }
    absl::StatusOr<Array> array = ParseHeader(bytes.substr(start, length));
    if (!array.ok()) return At(input_.name(), array.status());
    array_ = *std::move(array);

    // An array of as many integers as a row has bits is one row only if they all are bits.
    bool may_be_bits = true;
    if (array_.integer() && array_.elements <= context_.spec.key_bits + context_.spec.value_bits) {
      const size_t data = start + length;
      ENGRAM_RETURN_IF_ERROR(input_.Peek(data + array_.elements * array_.item_bytes, &bytes));
      ClassifyAll(bytes.data() + data,
                  std::min<size_t>(array_.elements, (bytes.size() - data) / array_.item_bytes));
      may_be_bits = chars_.find('x') == kNowhere;
    }
    ENGRAM_RETURN_IF_ERROR(ChooseLayout(may_be_bits));
    const Notation asked = context_.options.notation;
    packed_as_is_ = layout_ == Layout::kPacked && asked != Notation::kInt8Offset &&
                    array_.is(asked == Notation::kInt8 ? 'i' : 'u', 1);
    if (array_.fortran_order) {
      offsets_ = FortranOffsets(array_, row_elements_);
      held_bytes_ = array_.elements * array_.item_bytes;
    }
    input_.Skip(start + length);
    return absl::OkStatus();
  }

  std::string_view GatherRow(const char* data) {
    const size_t size = array_.item_bytes;
    gathered_.resize(offsets_.size() * size);
    for (size_t i = 0; i < offsets_.size(); ++i) {
      std::memcpy(&gathered_[i * size], data + offsets_[i] + row_ * size, size);
    }
    return gathered_;
  }

  bool AskedForNumbers() const { return IsDecimal(context_.options.notation); }

  bool MayBeNumbers() const {
    return array_.integer() && std::max(context_.spec.key_bits, context_.spec.value_bits) <= 64 &&
           (AskedForNumbers() || array_.item_bytes * 8 == context_.spec.key_bits);
  }

  // Takes the layout if rows of `elements` hold a key and what value the purpose allows.
  bool Fits(Layout layout, uint64_t elements) {
    const size_t key = Elements(layout, context_.spec.key_bits);
    if (elements != key + Elements(layout, context_.spec.value_bits) &&
        (elements != key || context_.purpose == Purpose::kStore)) {
      return false;
    }
    layout_ = layout;
    row_elements_ = elements;
    return true;
  }

  absl::Status ChooseLayout(bool may_be_bits) {
    const std::vector<uint64_t>& shape = array_.shape;
    uint64_t row = 1;
    for (size_t axis = 1; axis < shape.size(); ++axis) row *= shape[axis];
    const bool flat = shape.size() == 1;
    const bool bytes = array_.is('u', 1);
    const auto packed = [&] {
      return Fits(Layout::kPacked, row) || (flat && Fits(Layout::kPacked, array_.elements));
    };
    if (AskedForNumbers() && MayBeNumbers() && Fits(Layout::kNumbers, row)) return {};
    if (IsByteList(context_.options.notation) && array_.integer() && packed()) return {};
    const bool many = !flat && (Fits(Layout::kBits, row) || (bytes && Fits(Layout::kPacked, row)));
    if (many || (may_be_bits && Fits(Layout::kBits, array_.elements))) {
      if (layout_ == Layout::kBits && shape.size() == (many ? 3U : 2U) &&
          row_elements_ == context_.spec.key_bits) {
        shape_ = {static_cast<uint32_t>(shape.back()),
                  static_cast<uint32_t>(shape[shape.size() - 2])};
      }
      return absl::OkStatus();
    }
    if (MayBeNumbers() && Fits(Layout::kNumbers, row)) return absl::OkStatus();
    if (flat && bytes && Fits(Layout::kPacked, array_.elements)) return absl::OkStatus();
    if (array_.is('i', 1) && context_.spec.key_bits > 8 && packed()) {
      return Invalid(
          "%s: has int8 bytes (use --notation int8 if they are in two's complement, or "
          "--notation int8-offset if 128 was taken from each, as in sentence-transformers)",
          input_.name());
    }
    if (array_.integer() && row > 1 && Fits(Layout::kPacked, row)) return absl::OkStatus();
    // Reading it as bits will say which element is none.
    if (!flat && Fits(Layout::kBits, array_.elements)) return absl::OkStatus();
    const MemorySpec& spec = context_.spec;
    return Invalid(
        "%s: expected rows of %d bits or of %d packed uint8%s, but the array has shape (%s) and "
        "dtype %c%d%s",
        input_.name(), spec.key_bits + spec.value_bits,
        BytesFor(spec.key_bits) + BytesFor(spec.value_bits),
        spec.hetero() ? ", the key and then the value" : "", absl::StrJoin(shape, ", "),
        array_.kind, array_.item_bytes,
        array_.integer() && row == 1 && spec.key_bits <= 64 ? " (for integers, use --notation int)"
                                                            : "");
  }

  void ClassifyAll(const char* data, size_t count) {
    chars_.resize(count);
    const auto classify = array_.item_bytes == 1   ? Classify<uint8_t>
                          : array_.item_bytes == 2 ? Classify<uint16_t>
                          : array_.item_bytes == 4 ? Classify<uint32_t>
                                                   : Classify<uint64_t>;
    classify(array_, data, count, chars_.data());
  }

  absl::Status Decode(const char* data, uint32_t width, PatternColumn* column, Pattern* pattern) {
    if (layout_ != Layout::kBits && !packed_as_is_)
      return DecodeNumbers(data, width, column, pattern);
    ENGRAM_ASSIGN_OR_RETURN(*pattern, packed_as_is_
                                          ? Pattern::FromBytes(width, {data, BytesFor(width)})
                                          : FromBits(data, width));
    return absl::OkStatus();
  }

  absl::Status DecodeNumbers(const char* data, uint32_t width, PatternColumn* column,
                             Pattern* pattern) {
    if (layout_ == Layout::kPacked && array_.is('i', 1) &&
        context_.options.notation == Notation::kInt8Offset) {
      for (char& byte : chars_.assign(data, BytesFor(width))) byte ^= '\x80';
      ENGRAM_ASSIGN_OR_RETURN(*pattern, Pattern::FromBytes(width, chars_));
      return absl::OkStatus();
    }
    // Other numbers go the way of those in a text file, and so meet the same checks.
    Digits digits;
    if (layout_ == Layout::kNumbers) {
      return column->ParseAs(Notation::kInt, InDecimal(data, &digits), row_, pattern);
    }
    chars_.assign(1, '[');
    for (size_t i = 0; i < BytesFor(width); ++i) {
      chars_.append(InDecimal(data + i * array_.item_bytes, &digits)) += ',';
    }
    chars_.back() = ']';
    return column->ParseList(chars_, row_, pattern);
  }

  absl::StatusOr<Pattern> FromBits(const char* data, uint32_t width) {
    ClassifyAll(data, width);
    if (const size_t at = chars_.find('x'); at != kNowhere) {
      return Invalid("column %d is not 0, 1, -1 or NaN; for the signs of an array, save `a > 0`",
                     at + 1);
    }
    has_zero_ = has_zero_ || chars_.find('0') != kNowhere;
    has_minus_one_ = has_minus_one_ || chars_.find('-') != kNowhere;
    if (has_zero_ && has_minus_one_) {
      return Invalid("the array has both -1 and 0; save `a > 0`, or floats with NaN for unknown");
    }
    if (has_minus_one_) {
      for (char& c : chars_) c = c == '-' ? '0' : c;
    }
    return ParsePattern(chars_, width, Notation::kBits);
  }

  std::string_view InDecimal(const char* data, Digits* digits) const {
    const size_t spare = 64 - 8 * array_.item_bytes;
    uint64_t x = 0;
    std::memcpy(&x, data, array_.item_bytes);
    x = array_.big_endian ? Swapped(x) : x << spare;
    Digits& text = *digits;
    const std::to_chars_result end =
        array_.kind == 'i'
            ? std::to_chars(text.begin(), text.end(), static_cast<int64_t>(x) >> spare)
            : std::to_chars(text.begin(), text.end(), x >> spare);
    return {text.data(), end.ptr};
  }

  Input& input_;
  ReadContext& context_;
  Array array_;
  Layout layout_ = Layout::kBits;
  bool packed_as_is_ = false;  // the array holds the very bytes of the patterns
  size_t row_elements_ = 0;    // 0 until the header is read
  std::optional<Shape> shape_;
  uint64_t row_ = 0;
  std::string chars_;
  // For Fortran order: the array's size, where the first row's elements are, and the last row.
  size_t held_bytes_ = 0;
  std::vector<size_t> offsets_;
  std::string gathered_;
  bool has_zero_ = false;
  bool has_minus_one_ = false;
};

}  // namespace

std::unique_ptr<Source> NewNpySource(Input* input, ReadContext* context) {
  return std::make_unique<NpySource>(input, context);
}

}  // namespace engram::files
